"""A small prose corpus with a known answer, and a multi-facet model trained on it once."""

import random
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from support import write_jsonl

from keygen2vec.facets.settings import ContextSettings
from keygen2vec.facets.trainer import train_facets

THEMES = {
    "cooking": "dough yeast loaf stew simmer broth oven lamb".split(),  # noqa: SIM905
    "code": "template pointer compiler neural gradient model agent bot".split(),  # noqa: SIM905
    "garden": "thorn petal prune mower blade engine shrub harvest".split(),  # noqa: SIM905
}
THEME_OF = {word: theme for theme, words in THEMES.items() for word in words}
STOPS = ["the", "is", "with", "."]
TINY = {
    "model": {"num_facets": 4, "hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2},
    "training": {"min_steps": 4, "max_steps": 4, "batch_size": 16, "mixed_precision": "no"},
}
_FOLDER = tempfile.TemporaryDirectory(prefix="keygen2vec-facets-")


def tiny(steps=4, **sections):
    config = {**TINY, "training": TINY["training"] | {"min_steps": steps, "max_steps": steps}}
    return config | {name: config.get(name, {}) | changes for name, changes in sections.items()}


def context_settings(**changes):
    usual = {"unit": "sentence", "max_tokens": 49, "max_targets": 30, "max_sentences": 0, "lone_sentences": False}
    return ContextSettings(**usual | changes)


def make_articles(count=30):
    chance = random.Random(0)
    return [
        " ".join("The {} is with the {} {}.".format(*chance.sample(words, 3)) for _ in range(6))
        for words in list(THEMES.values()) * (count // 3)
    ]


@cache
def prose_file():
    return write_jsonl(Path(_FOLDER.name, "prose.jsonl"), [{"text": text} for text in make_articles()])


@cache
def glove_file():
    """Each word has an axis of its own, and shares another with its theme."""
    words = [*THEME_OF, *STOPS]
    vectors = np.eye(len(words), len(words) + 3)
    for row, theme in enumerate(THEME_OF.values()):
        vectors[row, len(words) + list(THEMES).index(theme)] = 0.7
    path = Path(_FOLDER.name, "glove.txt")
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, vectors, strict=True)))
    return path


@cache
def facet_model_folder():
    out = Path(_FOLDER.name, "model")
    train_facets(prose_file(), out, word_space=glove_file(), config=tiny(120, training={"learning_rate": 0.01}))
    return out
