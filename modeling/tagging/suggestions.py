"""Tags for documents, as the records that `keygen2vec tag` prints."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import UserError


def suggest_tags(
    model: Any, batches: Iterable[dict[str, list]], *, top_k: int = 5, threshold: float = 0.0, explain: bool = False
) -> Iterator[dict[str, Any]]:
    """{"id", "tags": [{"tag", "score"}]} for each document. `explain` adds the "words" that each tag attended to."""
    for batch in batches:
        suggested = model.generate_keywords(batch["text"], top_k, threshold=threshold)
        records = [[{"tag": tag, "score": float(f"{score:.4g}")} for tag, score in tags] for tags in suggested]
        if explain:
            attended = model.attended_words(batch["text"], [[tag for tag, _ in tags] for tags in suggested])
            for tags, words_of_tags in zip(records, attended, strict=True):
                for record, words in zip(tags, words_of_tags, strict=True):
                    record["words"] = [{"word": word, "weight": round(weight, 2)} for word, weight in words]
        yield from ({"id": name, "tags": tags} for name, tags in zip(batch["id"], records, strict=True))


def threshold_for(model: Any, precision: float) -> float:
    """The lowest score above which at least this share of the suggestions for held-out documents were right."""
    measured = model.config.tag_thresholds
    if not measured:
        raise UserError("Too few documents were held out to measure this model's precision. Use --threshold.")
    enough = [row["threshold"] for row in measured if row["precision"] >= precision]
    if not enough:
        best = max(row["precision"] for row in measured)
        raise UserError(
            f"No threshold reached a precision of {precision} on held-out documents. The best is {best:.2f}."
        )
    return min(enough)


def describe_threshold(model: Any, threshold: float) -> str:
    """What was measured at this threshold, or at the nearest one below it."""
    below = [row for row in model.config.tag_thresholds if row["threshold"] <= threshold]
    if not below:
        return f"The precision at a threshold of {threshold} was not measured for this model."
    row = max(below, key=lambda row: row["threshold"])
    return (
        f"On held-out documents, {row['precision']:.0%} of the suggestions that scored {row['threshold']} or more "
        f"were right, and they found {row['recall']:.0%} of the tags."
    )
