import shutil
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from keygen2vec import UserError, load_model
from keygen2vec.models.text_model import TextModel
from keygen2vec.models.text_reader import TextReader
from keygen2vec.text.coverage import report_unread, reporting_unread
from keygen2vec.text.words import word_spans

THAI = "กระดาษมีปัญหา"


def reader_of(*pieces):
    """A SentencePiece tokenizer, which knows no word boundary but the space."""
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in ("<unk>", "▁", *pieces)], 0))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    config = SimpleNamespace(max_tokens=32, pad_token_id=0, boilerplate=None)
    return TextReader(backend, {"unk_token": "<unk>"}, config)


def test_unreadable_texts_are_empty_or_mostly_unknown(trained_model):
    unreadable, readable = ["", " ?! ", "😀 😀", f"{THAI}!!", f"{THAI} oven"], ["dough", "dough 😀 😀", "007"]
    assert load_model(trained_model).unreadable(unreadable + readable).tolist() == [True] * 5 + [False] * 3


def test_unknown_and_cut_text_is_reported(trained_model, caplog):
    texts = ["oven " * 60, "ก" * 60, "oven " * 15, "oven " * 10]  # 400 characters; 30 words are read
    report_unread(load_model(trained_model), texts)
    assert caplog.messages == [
        "The model has no tokens for 15% of the characters, and cannot read 25% of the texts at all.",
        "Only the first 32 tokens of a text are read: 25% of the texts are longer, and 30% of all the text is cut off.",
    ]


def test_a_stream_is_reported_by_all_of_its_batches(trained_model, caplog):
    batches = [SimpleNamespace(texts=["oven"] * 1500), SimpleNamespace(texts=[THAI] * 1500)]
    assert list(reporting_unread(load_model(trained_model), batches, "reading")) == batches
    assert 45 <= int(caplog.text.split("cannot read ")[1][:2]) <= 55


@pytest.mark.parametrize(("words", "warned"), [(["▁because"], True), (["▁because", "▁nicht"], False)])
def test_an_english_model_says_when_texts_are_in_another_language(words, warned, caplog):
    text = "der drucker funktioniert seit gestern nicht mehr"
    reader = reader_of(*words, *set(text + "because"))
    model = Mock(
        TextModel, reader=reader, config=reader, unreadable=lambda t: reader.unreadable(t, reader.token_ids(t))
    )
    report_unread(model, [text])
    assert ("knows only English, and 100% of the texts are not in English (de)" in caplog.text) == warned


def test_tokens_join_into_real_words():
    reader = reader_of("กระ", "ดาษ", "มี", "ปัญหา", "▁Druck", "er", ":", "▁华为", "手机")
    text = f"{THAI} Drucker: 华为手机"
    assert reader.token_words(text, word_spans) == [
        ("กระดาษ", [0, 1, 2]),
        ("มี", [3]),
        ("ปัญหา", [4]),
        ("Drucker", [5, 6]),
        ("华为", [8]),
        ("手机", [9]),
    ]
    assert [word for word, _ in reader.token_words(text, None)][-4:] == ["ปัญหา", "Drucker", "华为", "手机"]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("tokenizer.json", '{"version": "1.0", "trunc', "is damaged"),
        ("tokenizer.json", "{}", "is damaged"),
        ("tokenizer.json", None, "is missing"),
        ("tokenizer.json", reader_of("a").backend.to_str(), "is another model's"),
        ("tokenizer_config.json", "", "is damaged"),
    ],
    ids=["cut", "empty", "missing", "swapped", "settings"],
)
def test_a_damaged_tokenizer_is_named(trained_model, tmp_path, file, content, cause):
    path = shutil.copytree(trained_model, tmp_path / "model") / file
    path.unlink() if content is None else path.write_text(content, encoding="utf-8")
    with pytest.raises(UserError) as refusal:
        load_model(path.parent)
    assert f"{path} {cause}" in str(refusal.value)
