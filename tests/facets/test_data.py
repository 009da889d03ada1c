import gzip
import textwrap
from collections import Counter

import pytest
import torch
from datasets import Dataset
from facet_support import context_settings, glove_file
from support import write_jsonl

from keygen2vec import Columns, UserError
from keygen2vec.facets.examples import ContextCutter
from keygen2vec.facets.prose import as_sentences, iter_prose
from keygen2vec.facets.word_vectors import build_word_space, count_words, read_word_vectors
from keygen2vec.text.sentences import split_sentences

ENTRIES = ["the", "is", ".", "'", "t", "don", "##s", "oven", "lamb", "stew", "thorn", "petal", "bot", "café", "3", "5"]
SENTENCES = [
    "Dr. Watson of the U.S. Army met J. K. Rowling and Mr. Jones in London at 3.5 knots on Monday.",
    '"Is it true?" she asked.',
    'He said "No."',
    "It was No. 5 on the list of things that the Royal Society had ever seen!",
]


def load_prose(sources, **options):
    return as_sentences(iter_prose(sources, **options))


@pytest.fixture(scope="module")
def space():
    return build_word_space(ENTRIES, torch.eye(len(ENTRIES)), Counter(the=9998, oven=1, lamb=1), lowercase=True)


def cut(space, documents, seed=0, **options):
    examples = ContextCutter(space, context_settings(**options), seed=seed).cut(
        Dataset.from_dict({"sentences": documents})
    )
    spell = space.tokenizer.convert_ids_to_tokens
    return [(" ".join(spell(row["input_ids"][1:-1])), spell(row["context_ids"])) for row in examples]


@pytest.mark.parametrize("width", [1000, 45, 60, 72])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_sentences_split_alike_however_the_lines_are_wrapped(width, newline):
    assert split_sentences(newline.join(textwrap.wrap(" ".join(SENTENCES), width))) == SENTENCES


def test_headings_lower_case_text_and_chinese_split():
    assert split_sentences(f"History\n{SENTENCES[0]}\n\n* * *\n") == ["History", SENTENCES[0]]
    assert split_sentences("it rained . we left .") == ["it rained .", "we left ."]
    assert split_sentences("下雨了。我们走了。") == ["下雨了。", "我们走了。"]


def test_text_files_of_other_splits_are_not_read(tmp_path):
    for name in ("train/a.txt", "test/a.txt", "valid.txt", "A test flight.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    for split, names in [(None, ["train/a.txt"]), ("test+dev", ["test/a.txt", "valid.txt"])]:
        read = [text for batch in iter_prose([tmp_path], split=split) for text in batch.texts]
        assert read == ["A test flight.txt", *names]


def test_a_folder_gives_a_document_for_each_text_file_and_row(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffOne. Cafe\u0301.\r\n".encode())
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"Three."))
    (tmp_path / "README.md").write_text("About the data.")
    write_jsonl(tmp_path / "rows.jsonl", [{"body": "Four. Five."}, {"body": ""}])
    assert load_prose([tmp_path], columns=Columns(text="body"))[:]["sentences"] == [
        ["One.", "Café."],
        ["Three."],
        ["Four.", "Five."],
    ]


def test_a_test_split_is_read_only_when_asked_for(tmp_path):
    for split in ("train", "test"):
        write_jsonl(tmp_path / f"{split}.jsonl", [{"text": split}])
    assert load_prose([tmp_path])[:]["sentences"] == [["train"]]
    assert load_prose([tmp_path], split="test")[:]["sentences"] == [["test"]]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_refused_by_name(tmp_path, encoding):
    (tmp_path / "a.txt").write_text("Un café.", encoding=encoding)
    with pytest.raises(UserError, match="a.txt is not UTF-8"):
        load_prose([tmp_path / "a.txt"])


def test_a_sentence_predicts_its_neighbours_and_never_another_document(space):
    first = ["The oven is the lamb.", "The oven is the lamb.", "Bot.", "The stew is the stew.", "The bot is the ovens."]
    second = ["The thorn is the thorn.", "bot " * 50, "The petal is the petal."]
    assert cut(space, [first, second, ["The bot is the bot."]]) == [
        ("the oven is the lamb .", ["stew", "stew"]),
        ("the stew is the stew .", ["oven", "lamb", "bot"]),
        ("the bot is the oven ##s .", ["stew", "stew"]),
        ("the thorn is the thorn .", ["petal", "petal"]),
        ("the petal is the petal .", ["thorn", "thorn"]),
    ]
    assert [len(context) for _, context in cut(space, [first], max_targets=1)] == [1, 1, 1]


def test_a_phrase_predicts_five_tokens_each_side_within_its_sentence(space):
    sentences = ["Bot is the lamb stew is the the the oven thorn.", "Petal."]
    assert cut(space, [sentences], unit="phrase", max_tokens=5) == [
        ("bot", ["lamb", "stew"]),
        ("lamb stew", ["bot", "oven"]),
        ("oven thorn", ["stew"]),
    ]


def test_a_text_is_read_as_whole_words(space):
    (words,) = space.read(["The Ovens don't 3.5 Cafe\u0301 zzz"])
    assert words.spellings == ["The", "Ovens", "don't", "3.5", "Café", "zzz"]
    assert words.is_stop.tolist() == [True, False, True, False, False, True]
    assert words.vectors.norm(dim=1).tolist() == pytest.approx([1, 1, 1, 1, 1, 0])
    assert words.sif[:2].tolist() == pytest.approx([1e-4, 1], abs=1e-6)
    assert count_words([["The oven, the OVEN"]], lowercase=True)[0] == {"the": 2, "oven": 2, ",": 1}


def test_glove_and_word2vec_files_give_the_same_vectors(tmp_path):
    gensim = pytest.importorskip("gensim.models")
    table = gensim.KeyedVectors.load_word2vec_format(glove_file(), no_header=True)
    entries, vectors = read_word_vectors(glove_file(), {"oven": 5}, True, 100)
    assert entries[:2] == ["oven", "dough"] and vectors[0].tolist() == pytest.approx(table["oven"].tolist())
    for name in ("w.vec", "w.txt.gz", "w.bin"):
        table.save_word2vec_format(str(tmp_path / name), binary=name.endswith("bin"))
        found = read_word_vectors(tmp_path / name, {"oven": 5}, True, 100)
        assert found[0] == entries and torch.equal(found[1], vectors)


def test_a_cased_file_with_spaces_in_its_words(tmp_path):
    path = tmp_path / "v.txt"
    path.write_text("Apple 1 0\n. . . 5 5\napple 0 1\nParis 2 2\n")
    entries, vectors = read_word_vectors(path, {}, True, 10)
    assert dict(zip(entries, vectors.tolist(), strict=True)) == {"apple": [0, 1], "paris": [2, 2]}
    assert read_word_vectors(path, {}, False, 10)[0] == ["Apple", "apple", "Paris"]


@pytest.mark.parametrize("content", ["", "just some prose\n", "a 1 2 3\nb 1 2\n", "a 1 nan\n"])
def test_a_broken_vector_file_is_named(tmp_path, content):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(UserError, match="v.txt"):
        read_word_vectors(tmp_path / "v.txt", {}, True, 10)


def test_a_stray_quotation_mark_joins_no_sentences():
    sentences = ['The 6" screen broke.', "He said 'it is bad.", "We must go.", 'The 9" one works.']
    assert split_sentences(" ".join(sentences)) == sentences
