"""What was understood of a source, and what looks wrong, before anything is trained."""

from array import array
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import option
from ..text.boilerplate import SAMPLE_TEXTS, find_recurring_lines
from ..text.languages import choose_backbone, foreign_shares
from ..text.sampling import TextSample
from .columns import ROLES, Columns
from .documents import DEFAULT_COLUMNS
from .loader import Loader
from .misreading import Misreading
from .sources import Source
from .tags import merge_cases

EXAMPLES = 5
FEW_DOCUMENTS = 200


class _Tally:
    """A sample of texts, and counts that grow with the number of tags, and by 24 bytes and a date for each row."""

    def __init__(self) -> None:
        self.rows = self.without_text = self.without_keywords = 0
        self.signs = Misreading()
        self.topics: Counter[str] = Counter()
        self.ids, self.texts, self.lengths = array("q"), array("q"), array("q")
        self.dates: list[str] = []
        self.sample = TextSample(SAMPLE_TEXTS)
        self.tagged: list[dict[str, Any]] = []
        self.untagged: list[dict[str, Any]] = []

    def add(self, id: str, text: str, keywords: list[str], topic: str, date: str) -> None:
        self.dates += [date] if date else []
        self.rows += 1
        self.ids.append(hash(id))
        self.signs.add(text, keywords)
        self.topics[topic] += 1
        if not text:
            self.without_text += 1
            return
        self.without_keywords += not keywords
        self.texts.append(hash(text))
        self.sample.add([text])
        self.lengths.append(len(text))
        if len(examples := self.tagged if keywords else self.untagged) < EXAMPLES:
            examples.append({"id": id, "text": text, "keywords": keywords})


def inspect_documents(
    source: Source, columns: Columns = DEFAULT_COLUMNS, *, split: str | None = None
) -> dict[str, Any]:
    """Describe a source in plain types. Of its `rows`, training takes `used` and leaves `skipped`.

    Args:
        source, columns, split: as for `load_documents`.
    """
    reader = Loader(source, columns, split, "optional", "optional", stream=True)
    tally = _Tally()
    for batch in reader.batches():
        for cells in zip(*(batch[role] for role in ("id", "text", "keywords", "topic", "date")), strict=True):
            tally.add(*cells)
    skipped = tally.without_text + tally.without_keywords
    dates = reader.parse_dates("date", tally.dates)
    roles = {role: reader.column(role) for role in ROLES if role != "date" or dates is not None}
    report = {
        "rows": tally.rows,
        "used": tally.rows - skipped,
        "skipped": skipped,
        "without_text": tally.without_text,
        "without_keywords": tally.without_keywords,
        "columns": list(reader.found),
        "read_from": roles | {"text": list(roles["text"] or ())},
        "median_characters": int(np.median(tally.lengths)) if tally.lengths else 0,
        "keywords": dict(merge_cases(tally.signs.spellings)),
        "topics": {topic: count for topic, count in tally.topics.most_common() if topic},
        "dates": None if dates is None else {"first": str(np.nanmin(dates)), "last": str(np.nanmax(dates))},
    }
    report |= _describe_texts(tally.sample.texts, (tally.tagged + tally.untagged)[:EXAMPLES])
    return report | {
        "warnings": [*_row_warnings(report, tally), *tally.signs.warnings(), *_tag_warnings(report, reader)]
    }


def _describe_texts(sample: list[str], examples: list[dict[str, Any]]) -> dict[str, Any]:
    """The boilerplate that training would leave out, and the languages of the rest."""
    found = find_recurring_lines(sample)
    strip = found.boilerplate.strip
    own = list(map(strip, sample))
    foreign = foreign_shares(own)
    backbone, reason = choose_backbone(foreign)
    return {
        "boilerplate": {
            "lines": found.shares | found.openings,
            "quoted_replies": found.quoting_share,
            "share": 1 - sum(map(len, own)) / sum(map(len, sample)) if sample else 0.0,
        },
        "languages": {"besides_english": foreign, "backbone": backbone, "reason": reason},
        "examples": [
            example | {"without_boilerplate": strip(example["text"])} if found.boilerplate.drops_lines else example
            for example in examples
        ],
    }


def _repeats(hashes: "array[int]") -> int:
    return len(hashes) - len(np.unique(hashes))


def _row_warnings(report: dict[str, Any], tally: _Tally) -> Iterator[str]:
    if tally.without_text == tally.rows:
        yield f"No row has any text. Name the text's column with {option('text')}."
    elif tally.without_text:
        yield f"Rows with no text: {tally.without_text:,}. Training skips them."
    if tally.without_keywords and report["keywords"]:
        yield f"Rows with no tags: {tally.without_keywords:,}. Training skips them; the other commands use them."
    if 0 < report["used"] < FEW_DOCUMENTS:
        yield f"Few rows can be trained on ({report['used']:,}). Expect rough results below a few hundred."
    if repeats := _repeats(tally.texts):
        yield f"Rows that repeat an earlier text: {repeats:,}."
    if repeats := _repeats(tally.ids):
        yield f"Rows that repeat an earlier id: {repeats:,}. Name a column of unique ids with {option('id')}."
    spellings: dict[str, str] = {}
    for topic in report["topics"]:
        if (usual := spellings.setdefault(topic.casefold().rstrip("."), topic)) != topic:
            yield f'The topics "{usual}" and "{topic}" are scored as two. Spell each topic one way.'
            break


def _tag_warnings(report: dict[str, Any], reader: Loader) -> Iterator[str]:
    tags: dict[str, int] = report["keywords"]
    if not tags:
        lack = "No row has any tags" if report["read_from"]["keywords"] else "There is no column of tags"
        cure = f"To train, name one with {option('keywords')}, or add {option('extract_keywords', True)}."
        yield f"{lack}. {cure}{reader.indicator_hint()}"
        return
    commonest, most = next(iter(tags.items()))
    if len(tags) == 1:
        yield f'The only tag is "{commonest}", so there is nothing to tell documents apart by.'
    elif most > report["used"] / 2 and report["used"] >= 20 and len(tags) > 3:
        yield f'"{commonest}" is on most rows ({most:,}), so it says little about their topics.'
