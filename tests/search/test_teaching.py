"""Titles alone: the backbone teaches the static vectors."""

import random
from types import SimpleNamespace

import numpy as np
from support import make_documents

from keygen2vec import SearchIndex, load_model
from keygen2vec.utils.backbone import Backbone, BackboneUnavailable

WORDS = sorted({word for row in make_documents() for word in row["text"].split()})


def titles(count):
    chance = random.Random(0)
    return [{"text": " ".join(chance.sample(WORDS, 3))} for _ in range(count)]


def synonym_teacher(texts):
    """To this backbone, `thorn` is `pointer`."""
    words = [text.replace("thorn", "pointer").split() for text in texts]
    return np.array([[word in own for word in WORDS] for own in words], np.float32)


def test_titles_are_found_by_a_synonym_that_only_the_backbone_knows(trained_model, monkeypatch):
    model, documents = load_model(trained_model), [*titles(400), {"text": "pointer"}]

    def rank():
        return [hit.text for hit in SearchIndex(model, documents).search("thorn", top_k=401)].index("pointer")

    untaught = rank()
    monkeypatch.setattr(Backbone, "load", lambda name: SimpleNamespace(embed=synonym_teacher))
    model.config.backbone_name = "some/backbone"
    assert rank() < 45 < untaught  # only the titles that have the word itself come before it


def test_search_goes_on_without_the_backbone_and_tries_it_again_next_time(trained_model, monkeypatch, caplog):
    def refuse(name):
        raise BackboneUnavailable(name)

    monkeypatch.setattr(Backbone, "load", refuse)
    model = load_model(trained_model)
    model.config.backbone_name = "some/backbone"
    for _ in range(2):
        assert "thorn" in SearchIndex(model, titles(350)).search("thorn")[0].text
    assert caplog.text.count("cannot be fetched") == 2
