"""How well the number of groups is chosen, and how well the audit finds tags that were removed or planted.

python benchmarks/topics_and_audit.py DATA...

Each DATA has a train split with tags and topics. A `fast` model is trained on a sample of it after the tags are spoilt,
so that, as in real use, the model has learnt from the very mistakes that it must find.
"""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from datasets import Dataset
from sklearn.metrics import normalized_mutual_info_score

from keygen2vec import train
from keygen2vec.data import load_documents
from keygen2vec.tagging.audit import audit_tags
from keygen2vec.topics.clusters import cluster_documents

SPOILT_SHARE = 0.1


def spoil(documents: dict[str, list]) -> dict[str, set[tuple[str, str]]]:
    """A tenth of the documents lose a tag, if they have several. Another tenth gain one from elsewhere."""
    chance = random.Random(1)
    uses = [tag for tags in documents["keywords"] for tag in tags]
    changes: dict[str, set[tuple[str, str]]] = {"missing": set(), "wrong": set()}
    for name, tags in zip(documents["id"], documents["keywords"], strict=True):
        draw, stranger = chance.random(), chance.choice(uses)
        if draw < SPOILT_SHARE and len(tags) > 1:
            changes["missing"].add((name, tags.pop(chance.randrange(len(tags)))))
        elif draw > 1 - SPOILT_SHARE and stranger not in tags:
            tags.append(stranger)
            changes["wrong"].add((name, stranger))
    return changes


def measure(data: Path, rows: int) -> None:
    sample = load_documents(data, split="train", topic="required").shuffle(seed=5)[:rows]
    topics, changes = sample.pop("topic"), spoil(sample)
    with TemporaryDirectory() as folder:
        model = train(Dataset.from_dict(sample), folder, preset="fast")

    print(f"{data.name}, {len(topics):,} documents")
    for how, count in (("chosen", None), ("true", len(set(topics)))):
        clustering = cluster_documents(model, sample, clusters=count)
        nmi = normalized_mutual_info_score(topics, clustering.labels)
        print(f"  {how} number of groups: {len(clustering.clusters)}, NMI {nmi:.3f}")
    findings = audit_tags(model, sample)
    for problem, changed in changes.items():
        flagged = {(finding.id, finding.tag) for finding in findings if finding.problem == problem}
        print(f"  {problem}: {len(changed)} made, {len(flagged)} flagged, {len(flagged & changed)} of them made")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=10_000)
    args = parser.parse_args()
    for data in args.data:
        measure(data, args.rows)


if __name__ == "__main__":
    main()
