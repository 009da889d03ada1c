"""A model of release 0.1 has no record of each tag, only one table of a few scores for all: `config.tag_thresholds`."""

from ..errors import UserError, option

ScoreTable = list[dict[str, float]]


def lowest_score(table: ScoreTable, precision: float) -> float:
    """The lowest score at which the held-out suggestions reached `precision`."""
    if not table:
        raise UserError(
            f"Too few documents were held out to measure this model's precision. Use {option('threshold')}."
        )
    enough = [row["threshold"] for row in table if row["precision"] >= precision]
    if not enough:
        best = max(row["precision"] for row in table)
        raise UserError(
            f"No threshold reached a precision of {precision} on held-out documents. The best is {best:.2f}."
        )
    return min(enough)


def describe_score(table: ScoreTable, threshold: float) -> str:
    for row in table:
        if row["threshold"] == threshold:
            return (
                f"On held-out documents, {row['precision']:.0%} of the tags that scored {threshold:g} or more were "
                f"right, and they were {row['recall']:.0%} of the tags that people gave."
            )
    return f"The precision at a threshold of {threshold:g} was not measured for this model."
