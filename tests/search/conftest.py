import random

import pytest
from vector_support import WordModel

from keygen2vec import build_index


@pytest.fixture
def index_of(tmp_path):
    """Builds an index of some documents, with an encoder that knows no words."""
    opened = []

    def build(documents, **options):
        opened.append(build_index(WordModel(), documents, tmp_path / f"index-{len(opened)}", **options))
        return opened[-1]

    yield build
    for index in opened:
        index.close()


@pytest.fixture(scope="session")
def tickets():
    """Makes dated tickets of random words, a day apart. Every fifth rewords the one three before it."""

    def make(count, seed=0):
        chance, rows = random.Random(seed), []
        vocabulary = ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(600)]
        for number in range(count):
            words, original = chance.sample(vocabulary, 16), None
            if number % 5 == 4:
                original = rows[number - 3]["id"]
                words = [
                    old if chance.random() < 0.7 else new
                    for old, new in zip(rows[-3]["text"].split(), words, strict=True)
                ]
            text = f"{' '.join(words[:4])}\n{' '.join(words[4:])}"
            rows.append(
                {
                    "id": f"T{seed}-{number}",
                    "text": text,
                    "date": 1_600_000_000 + 86_400 * number,
                    "duplicate_of": original,
                }
            )
        return rows

    return make
