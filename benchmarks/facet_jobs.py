"""What a multi-facet model adds to the main job: summaries of groups, and a second ranking of duplicates.

    python benchmarks/facet_jobs.py MODEL FACETS DATA [--split train] [--rows 6000] [--duplicate-of COLUMN]

Summaries come from half of the newest --rows documents, and are scored on the other half.
"""

import argparse
from collections import Counter
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from keygen2vec import ClusterAssigner, Corpus, MultiFacetModel, build_index, cluster_documents, load_model
from keygen2vec.search.links import Links
from keygen2vec.text.words import find_stop_words, split_words
from keygen2vec.topics.describing import SUMMARY_SENTENCES
from keygen2vec.utils.protocols import Encoder

CANDIDATES, QUERIES = 20, 300
WEIGHTS = (0.0, 0.1, 0.3, 1.0)


def title(text: str) -> str:
    return text.partition("\n")[0]


def score_summaries(model: Encoder, facets: MultiFacetModel, corpus: Corpus) -> None:
    seen, unseen = (corpus.select(np.arange(start, len(corpus.ids), 2)) for start in (0, 1))
    clustering = cluster_documents(model, seen, facets=facets)
    with TemporaryDirectory() as folder:
        clustering.save(folder, draw_map=False)
        groups = np.array([found.cluster for found in ClusterAssigner(model, folder).assign(unseen.texts)])
    words = [split_words(title(text)) for text in unseen.texts]
    stop_words = find_stop_words(Counter(word for own in words for word in own))
    tags_of = dict(zip(seen.ids, seen.tags, strict=True))
    for name, field in {"facets": "summary", "nearest the centre": "examples"}.items():
        scores = []
        for group in clustering.clusters:
            chosen, members = getattr(group, field)[:SUMMARY_SENTENCES], np.flatnonzero(groups == group.id)
            said = [word for line in chosen for word in split_words(title(line["text"]))]
            tags = {tag for line in chosen for tag in tags_of[line["id"]]}
            covered = [word in said for row in members for word in words[row] if word not in stop_words]
            tagged = [tag in tags for row in members for tag in unseen.tags[row]]
            scores += [(fmean(covered), fmean(tagged), len(said))] if covered and tagged else []
        by_words, by_tags, length = np.mean(scores, axis=0)
        print(f"{name}: covers {by_words:.3f} of the words and {by_tags:.3f} of the tags, in {length:.0f} words")


def score_reranking(model: Encoder, facets: MultiFacetModel, corpus: Corpus, column: str) -> None:
    documents = list(corpus)
    links = Links(documents, column)
    queries = [document for document in documents if document.id in links.linked][-QUERIES:]
    ranks: dict[float, list[float]] = {weight: [] for weight in WEIGHTS}
    with TemporaryDirectory() as folder, build_index(model, corpus, folder, duplicate_of="") as index:
        for query in queries:
            hits = index.match_one(query.text, date=query.date, id=query.id, top_k=CANDIDATES)
            likeness = facets.similarity([title(query.text)] * len(hits), [hit.preview for hit in hits])
            right = np.array([hit.id in links.partners(query.id) for hit in hits])
            for weight, found in ranks.items():
                order = np.argsort(-np.array([hit.score for hit in hits]) - weight * likeness)
                found.append(int(right[order].argmax()) + 1 if right.any() else np.inf)
    for weight, found in ranks.items():
        first, ten = (np.mean(np.array(found) <= depth) for depth in (1, 10))
        print(f"facets at weight {weight}: first {first:.3f}, in the top 10 {ten:.3f}, of {len(found)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "facets", "data"):
        parser.add_argument(name)
    parser.add_argument("--split", default="train")
    parser.add_argument("--rows", type=int, default=6000)
    parser.add_argument("--duplicate-of")
    args = parser.parse_args()
    model, facets = load_model(args.model), load_model(args.facets, "multifacet")
    corpus = Corpus.of(args.data, None, args.split)
    score_summaries(model, facets, corpus.select(np.arange(len(corpus.ids))[-args.rows :]))
    if args.duplicate_of:
        score_reranking(model, facets, corpus, args.duplicate_of)


if __name__ == "__main__":
    main()
