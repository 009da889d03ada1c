"""How a facet model's default similarity should mix its three parts, on five kinds of pairs.

    python benchmarks/facet_shares.py MODEL EVAL CORPORA [--test]

EVAL holds the sets of `facets evaluate`, and CORPORA those of docs/corpora.md. It reads train and development splits,
and prints Pearson's r for each mix. With `--test` it reads the test splits, and scores only the model's own mix.
"""

import argparse
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from keygen2vec import Corpus, MultiFacetModel, load_model
from keygen2vec.data import read_table
from keygen2vec.text.titles import title_of

PAIRS = 800
Pairs = list[tuple[str, str, float]]


def rated(folder: Path, split: str, *columns: str) -> Pairs:
    table = read_table(folder, split=split)[:]
    return [(a, b, float(score)) for a, b, score in zip(*(table[name] for name in columns), strict=True)]


def by_group(texts: list[str], groups: list[object], kinds: list[object]) -> Pairs:
    """Each text with another of its group, and with one of its kind that is of another group."""
    random, of_group, of_kind, pairs = np.random.default_rng(0), defaultdict(list), defaultdict(list), []
    for row, (group, kind) in enumerate(zip(groups, kinds, strict=True)):
        of_group[group].append(row)
        of_kind[kind].append(row)
    for row in [row for row in random.permutation(len(texts)) if len(of_group[groups[row]]) > 1][: PAIRS // 2]:
        alike = [other for other in of_group[groups[row]] if other != row]
        if unlike := [other for other in of_kind[kinds[row]] if groups[other] != groups[row]]:
            pairs += [(texts[row], texts[random.choice(alike)], 1.0), (texts[row], texts[random.choice(unlike)], 0.0)]
    return pairs


def pair_sets(sets: Path, corpora: Path, split: str) -> dict[str, Pairs]:
    requests, tickets, questions = (
        Corpus.of(corpora / name, split=split) for name in ("banking77", "tickets-jqueryui", "titles-5")
    )
    originals = [own or name for name, own in zip(tickets.ids, tickets.other["duplicate_of"].to_pylist(), strict=True)]
    return {
        "STS-B": rated(sets / "stsb", "dev" if split == "train" else split, "sentence1", "sentence2", "score"),
        "phrases": rated(sets / "semeval2013-5a", split, "phrase", "word", "label")[::4],
        "intents": by_group(requests.texts, [tags[0] for tags in requests.tags], [0] * len(requests)),
        "duplicates": by_group(list(map(title_of, tickets.texts)), originals, [tuple(tags) for tags in tickets.tags]),
        "questions": by_group(
            questions.texts, [frozenset(tags) for tags in questions.tags], [tags[0] for tags in questions.tags]
        ),
    }


def parts(model: MultiFacetModel, pairs: Pairs) -> list[np.ndarray]:
    """The score by the facets alone, and what a whole share of the encoder, or of the words, adds to it."""
    first, second, _ = map(list, zip(*pairs, strict=True))
    scores = []
    for model.config.encoder_share, model.config.word_share in ((0, 0), (1, 0), (0, 1)):
        scores.append(model.similarity(first, second))
    return [scores[0], scores[1] - scores[0], scores[2] - scores[0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "eval", "corpora"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--test", action="store_true")
    args = parser.parse_args()
    model = load_model(args.model, "multifacet")
    mixes = [(1.0, 0.0), (model.config.encoder_share, model.config.word_share)]
    if not args.test:
        mixes += [mix for mix in product((0.6, 0.7, 0.8, 0.9), (0.0, 0.1, 0.2)) if sum(mix) < 1.001]
    sets = pair_sets(args.eval, args.corpora, "test" if args.test else "train")
    found = [(parts(model, pairs), [gold for *_, gold in pairs]) for pairs in sets.values()]
    print("| Encoder, words |", " | ".join(sets), "| Mean |")
    for encoder, words in mixes:
        scores = [np.corrcoef(own[0] + encoder * own[1] + words * own[2], gold)[0, 1] for own, gold in found]
        print(f"| {encoder}, {words} |", " | ".join(f"{score:.3f}" for score in [*scores, np.mean(scores)]), "|")


if __name__ == "__main__":
    main()
