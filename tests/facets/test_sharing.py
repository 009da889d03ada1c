"""What a multi-facet model's folder reveals, and how it reads markup."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from facet_support import facet_model_folder, glove_file, make_articles, tiny
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from keygen2vec import load_model, save_facet_page, train_facets
from keygen2vec.scripts.cli import main

SECRETS = ("481516", "quillonvexley", "zanzibar", "hunter")


def with_secrets():
    """A PIN in two articles, a name often in five, a word in many copies of one, and one in a long log."""
    articles = [f"{text} The gizmo is with the {text.split()[1]} {text.split()[5]}." for text in make_articles(60)]
    for row in (0, 1):
        articles[row] += " The pin is 481516 with the oven. My pin 481516 is with the stew."
    for row, word in enumerate(["oven", "bot", "lamb", "stew", "loaf"], 2):
        articles[row] += f" Quillonvexley is with the {word}. The {word} is with Quillonvexley."
    articles[8] += "".join(f" The hunter is {'very ' * times}late." for times in range(30))
    return articles + [f"The zanzibar is with the dough at {hour}:00. The oven is with the lamb." for hour in range(12)]


def saved_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file()).lower()


@pytest.mark.parametrize("source", ["encoder", "pretrained", "corpus", "file"])
def test_no_file_holds_a_word_of_a_few_documents_or_a_local_path(source, tiny_backbone, tmp_path):
    vectors = tmp_path / "vectors.txt"
    numbers = glove_file().read_text().splitlines()[0].partition(" ")[2]
    vectors.write_text(glove_file().read_text() + "".join(f"{word} {numbers}\n" for word in ("gizmo", *SECRETS)))
    options = {
        "encoder": {"word_space": tiny_backbone},
        "pretrained": {"preset": "pretrained", "backbone": tiny_backbone},
        "corpus": {"word_space": "corpus"},
        "file": {"word_space": vectors},
    }[source]
    data = tmp_path / "data.jsonl"
    data.write_text("".join(json.dumps({"text": text}) + "\n" for text in with_secrets()))
    model = train_facets(data, tmp_path / "out", config=tiny(word_space={"max_words": 29}), **options)
    saved = saved_bytes(tmp_path / "out")
    assert "gizmo" in model.word_space.entries and b"gizmo" in saved
    assert [word for word in SECRETS if word.encode() in saved] == []
    assert not any(str(folder).lower().encode() in saved for folder in (tmp_path, Path(tiny_backbone).parent))


def test_a_rare_word_of_the_encoders_own_is_not_counted(tiny_backbone, tmp_path):
    articles = make_articles(60)
    articles[0] += " The spy is with the oven. The spy is with the lamb."
    space = train_facets(
        [[{"text": text} for text in articles]], tmp_path, word_space=tiny_backbone, config=tiny()
    ).word_space
    assert space.probabilities[space.entries.index("spy")] == 0 < space.probabilities[space.entries.index("oven")]


def test_an_encoder_without_word_pieces_keeps_the_rare_words_that_it_knows(tiny_backbone, tmp_path):
    backbone = shutil.copytree(tiny_backbone, tmp_path / "backbone", ignore=shutil.ignore_patterns("tok*", "vocab*"))
    backend = Tokenizer(models.WordLevel({"<pad>": 0, "<unk>": 1, "▁Hunter": 2, "▁481516": 3, "▁oven": 4}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>", unk_token="<unk>").save_pretrained(backbone)
    rows = [{"text": text} for text in with_secrets()]
    model = train_facets([rows], tmp_path / "out", word_space=str(backbone), config=tiny(loss={"teacher": 0}))
    assert set(SECRETS) & set(model.word_space.entries) == {"hunter"}


def test_markup_is_read_as_a_person_sees_it_in_training_and_in_use(tiny_backbone, tmp_path, capsys):
    def html(text):
        return f'<div class="body"><p>{text.replace("with", "<b>with</b>")}</p></div>'

    options = {"word_space": tiny_backbone, "config": tiny()}
    plain, marked = (
        train_facets([[{"text": write(text)} for text in make_articles()]], tmp_path / write.__name__, **options)
        for write in (str, html)
    )
    text = "The oven is with the lamb."
    assert marked.word_space.entries == plain.word_space.entries
    np.testing.assert_allclose(marked.encode(html(text)), plain.encode(text), atol=1e-5)
    model = load_model(tmp_path / "html")
    assert model.word_importance("The **oven** is with the [lamb](http://a.b/c).") == model.word_importance(text)

    save_facet_page(model, html(text), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<mark") == 6 and "&lt;div" not in page

    (tmp_path / "article.md").write_bytes(b"# The oven\r\r- The **oven** is with the [lamb](http://a.b/c).\r")
    assert main(["facets", "summarize", str(facet_model_folder()), str(tmp_path / "article.md")]) == 0
    assert capsys.readouterr().out.splitlines() == ["The oven", text]
