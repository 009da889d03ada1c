"""How many documents keep their group after the model is trained on, with a tenth more data.

python benchmarks/topics_follow.py DATA... [--rows 5000]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from keygen2vec import Clustering, cluster_documents, load_documents, train


def share_kept(old: Clustering, new: Clustering) -> float:
    """Of the old documents, which come first, those with the same number and name."""
    same_name = np.array([a.name == b.name for a, b in zip(old.clusters, new.clusters, strict=False)])
    labels = new.labels[: len(old.labels)]
    return float(np.mean((labels == old.labels) & same_name[np.minimum(labels, len(same_name) - 1)]))


def measure(data: str, rows: int, folder: Path) -> None:
    documents = load_documents(data, split="train")
    if "date" not in documents.column_names:
        documents = documents.shuffle(seed=0)
    later = documents.select(range(len(documents) - rows * 11 // 10, len(documents)))
    earlier = later.take(rows)
    old = cluster_documents(train(earlier, folder / "first", preset="fast"), earlier)
    old.save(folder / "old", draw_map=False)
    model = train(later, folder / "second", start_from=folder / "first")
    new = cluster_documents(model, later, follow=folder / "old")
    print(
        f"{data}: {share_kept(old, new):.1%} keep their group, "
        f"{np.mean(new.sublabels[:rows] == old.sublabels):.1%} their sub-group. Changes: {len(new.changes)}.",
        flush=True,
    )
    fresh = cluster_documents(model, later, clusters=len(old.clusters))
    print(f"  mean cosine to the centre: {new.similarities.mean():.3f}, and {fresh.similarities.mean():.3f} afresh")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--rows", type=int, default=5000)
    args = parser.parse_args()
    for data in args.data:
        with TemporaryDirectory() as folder:
            measure(data, args.rows, Path(folder))


if __name__ == "__main__":
    main()
