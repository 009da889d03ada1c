"""Is a planted topic found rising, and do shuffled dates raise an alarm?

python benchmarks/topics_rising.py MODEL DATA FOREIGN [--trials 10]

A trial takes 5,000 consecutive test documents of DATA, and plants 40 of one of FOREIGN's topics in their last 30 days,
without tags. Documents that have no dates are spread over a year at random. A planted topic counts as found if one of
the first three entries holds half of it, and is half made of it.
"""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np

from keygen2vec import Corpus, cluster_documents, load_documents, load_model

DOCUMENTS, PLANTED = 5000, 40
DAY = np.timedelta64(1, "D")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "data", "foreign"):
        parser.add_argument(name)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    model, corpus = load_model(args.model), Corpus.of(args.data, split=args.split)
    foreign = load_documents(args.foreign, split=args.split, topic="required")[:]
    rng = np.random.default_rng(0)
    if corpus.dates is None:
        dates = np.datetime64("2024-01-01", "s") + rng.integers(0, 365, len(corpus.ids)) * DAY
        corpus = replace(corpus.select(rng.permutation(len(dates))), dates=dates)
    topics = rng.permutation(sorted(topic for topic, size in Counter(foreign["topic"]).items() if size >= PLANTED))

    found = alarms = 0
    for trial, start in enumerate(np.linspace(0, len(corpus.ids) - DOCUMENTS, args.trials).astype(int)):
        own, topic = corpus.select(range(start, start + DOCUMENTS)), topics[trial % len(topics)]
        texts = [text for text, its in zip(foreign["text"], foreign["topic"], strict=True) if its == topic]
        ids = [f"planted-{number}" for number in range(PLANTED)]
        past = np.asarray(own.dates)
        dates = np.concatenate([past, past.max() - rng.integers(0, 30, PLANTED) * DAY])
        planted = [texts[row] for row in rng.permutation(len(texts))[:PLANTED]]
        mixed = Corpus(own.ids + ids, own.texts + planted, own.tags + [[]] * PLANTED, dates)

        entries = cluster_documents(model, mixed).rising[:3]
        held = [(len(set(entry.ids) & set(ids)), len(entry.ids)) for entry in entries]
        found += any(count >= max(PLANTED, size) / 2 for count, size in held)
        shuffled = cluster_documents(model, replace(mixed, dates=rng.permutation(dates))).rising
        alarms += bool(shuffled)
        print(f"{topic}: (planted, size) of the first entries {held}; {len(shuffled)} when shuffled", flush=True)
    print(f"Found in {found} of {args.trials} trials. Shuffled dates raised an alarm in {alarms}.")


if __name__ == "__main__":
    main()
