"""How well the audit finds tags that were planted.

python benchmarks/tag_audit.py DATA...

Each DATA has a train split with tags. A `fast` model is trained on a sample of it after the tags are spoilt, so that,
as in real use, the model has learnt from the very mistakes that must be found.
"""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from keygen2vec import audit_tags, load_documents, train
from keygen2vec.tagging.audit import DEFAULT_THRESHOLD

SPOILT_SHARE = 0.1
THRESHOLDS = (0.2, DEFAULT_THRESHOLD, 0.6)


def spoil(documents: dict[str, list]) -> set[tuple[str, str]]:
    """A tenth of the documents gain a tag from elsewhere."""
    chance = random.Random(1)
    uses = [tag for tags in documents["keywords"] for tag in tags]
    planted = set()
    for name, tags in zip(documents["id"], documents["keywords"], strict=True):
        draw, stranger = chance.random(), chance.choice(uses)
        if draw < SPOILT_SHARE and stranger.casefold() not in map(str.casefold, tags):
            tags.append(stranger)
            planted.add((name, stranger.casefold()))
    return planted


def measure(data: Path, rows: int) -> None:
    sample = load_documents(data, split="train").shuffle(seed=5)[:rows]
    planted = spoil(sample)
    with TemporaryDirectory() as folder:
        model = train(sample, folder, preset="fast")
    findings = audit_tags(model, sample, threshold=min(THRESHOLDS))
    for threshold in THRESHOLDS:
        flagged = {(found.id, found.tag.casefold()) for found in findings if found.score >= threshold}
        both = len(flagged & planted)
        print(
            f"{data.name}, threshold {threshold}: {len(planted)} planted, {len(flagged)} flagged, "
            f"precision {both / max(1, len(flagged)):.2f}, recall {both / len(planted):.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=10_000)
    args = parser.parse_args()
    for data in args.data:
        measure(data, args.rows)


if __name__ == "__main__":
    main()
