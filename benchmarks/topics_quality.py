"""How well the tree matches the true topics, beside k-means that is told their number, and beside BERTopic.

python benchmarks/topics_quality.py MODEL DATA [MODEL DATA ...] [--rows 10000] [--bertopic ENCODER]

Each DATA has a test split with topics. Every method groups the same sample of it.
"""

import argparse

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

from keygen2vec import cluster_documents, load_documents, load_model


def bertopic_labels(texts: list[str], encoder: str, count: int) -> dict[str, np.ndarray]:
    """With its defaults; with its outliers then given their nearest topics; and with k-means told the count."""
    from bertopic import BERTopic
    from sentence_transformers import SentenceTransformer
    from umap import UMAP

    vectors = SentenceTransformer(encoder).encode(texts)
    reducer = UMAP(15, 5, metric="cosine", min_dist=0.0, random_state=0)  # its default, with a seed
    model = BERTopic(umap_model=reducer, language=None)
    found, _ = model.fit_transform(texts, vectors)
    placed = model.reduce_outliers(texts, found, strategy="embeddings", embeddings=vectors) if -1 in found else found
    told = KMeans(count, n_init=10, random_state=0).fit_predict(reducer.embedding_)
    return {"BERTopic": np.array(found), "BERTopic, outliers placed": np.array(placed), "BERTopic, true count": told}


def measure(model: str, data: str, rows: int, encoder: str | None, split: str = "test") -> None:
    sample = load_documents(data, split=split, topic="required").shuffle(seed=0)[:rows]
    topics = sample.pop("topic")
    count = len(set(topics))
    clustering = cluster_documents(load_model(model), sample)
    grouped = clustering.labels >= 0
    told = np.full(len(topics), -1)
    told[grouped] = KMeans(count, n_init=10, max_iter=50, random_state=0).fit_predict(clustering.vectors)
    methods = {"groups": clustering.labels, "sub-groups": clustering.sublabels, "k-means, true count": told}
    if encoder:
        methods |= bertopic_labels(sample["text"], encoder, count)

    print(f"{data}: {len(topics):,} documents, {count} topics, {clustering.outliers.mean():.1%} outliers")
    for name, labels in methods.items():
        print(f"  {name}: {len(set(labels))} clusters, NMI {normalized_mutual_info_score(topics, labels):.3f}")
    subclusters = [sub for group in clustering.clusters for sub in group.subclusters]
    for level, own in (("groups", clustering.clusters), ("sub-groups", subclusters)):
        share = np.average([group.coverage or 0 for group in own], weights=[group.size for group in own])
        print(f"  documents that have a term of their name, {level}: {share:.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", metavar="MODEL DATA")
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--bertopic", metavar="ENCODER", help="run BERTopic too, on this Hub encoder")
    args = parser.parse_args()
    for model, data in zip(args.pairs[::2], args.pairs[1::2], strict=True):
        measure(model, data, args.rows, args.bertopic)


if __name__ == "__main__":
    main()
