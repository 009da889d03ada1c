"""What was understood of a source, and what looks wrong, before anything is trained."""

import re
from array import array
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import option
from ..models.boilerplate import Boilerplate
from ..text.boilerplate import SAMPLE_TEXTS, find_recurring_lines
from ..text.languages import choose_backbone, foreign_shares
from ..text.sampling import TextSample
from .columns import DEFAULT_COLUMNS, ROLES, Columns
from .corpus import Corpus
from .fields import propose_fields
from .limits import FEWEST_DOCUMENTS
from .loader import Cells, Loader
from .other_columns import as_table
from .sources import Source
from .tags import merge_cases

EXAMPLES = 5
FEW_DOCUMENTS = 200
FIELD_SAMPLE = 5000

_GARBLED = re.compile("Ã[\x80-\xbf]|â€|\ufffd")  # UTF-8 that was once read as Windows-1252, or lost
_LIST_DEBRIS = re.compile(r"""^[\[{'"<]|[\]}">]$""")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_PLACEHOLDERS = {"nan", "none", "null", "n/a", "na", "-", "#n/a"}


class Misreading:
    """Signs that a source was misread or badly exported, of which `inspect` and `train` both warn."""

    def __init__(self) -> None:
        self.several_tags = self.garbled = 0
        self.spellings: Counter[str] = Counter()

    def add(self, text: str, keywords: list[str]) -> None:
        self.spellings.update(keywords)
        self.several_tags += len(keywords) > 1
        self.garbled += not text.isascii() and bool(_GARBLED.search(text))

    def warnings(self) -> Iterator[str]:
        if self.garbled:
            yield f"Texts with garbled characters, such as Ã© for é: {self.garbled:,}. Check how they were exported."
        if self.spellings:
            yield from self._tag_warnings(merge_cases(self.spellings))

    def _tag_warnings(self, tags: Counter[str]) -> Iterator[str]:
        once = sum(count == 1 for count in tags.values())
        if not self.several_tags and (joined := _joined_tags(tags, once)):
            yield (
                f'Each cell was read as one tag, such as "{joined[1]}". '
                f"If {'spaces separate' if joined[0] == ' ' else joined[0] + ' separates'} the tags, "
                f"add {option('tag_separator', joined[0])}."
            )
        elif once > tags.total() / 2 and tags.total() >= 20:
            yield f"Most tags are on one row only ({once:,} of {len(tags):,}), and little can be learnt from those."
        if all(map(_NUMBER.fullmatch, tags)):
            yield "Every tag is a number. If these are codes, their names would give better tags and group names."
        if debris := next((tag for tag in tags if _LIST_DEBRIS.search(tag)), None):
            yield f'The tag "{debris}" looks like part of a broken list. Check its cell.'
        if empty := next((tag for tag in tags if tag.casefold() in _PLACEHOLDERS), None):
            yield f'"{empty}" is read as a tag (rows: {tags[empty]:,}). If it means none, empty those cells.'


def _joined_tags(tags: Counter[str], once: int) -> tuple[str, str] | None:
    """A likely separator, and a tag that holds it. The names of classes have capitals, and few words in common."""
    for separator in ("::", "/", "+", " "):
        joined = [tag for tag in tags if separator in tag.strip(separator)]
        if len(joined) > len(tags) / 2:
            parts = {part for tag in tags for part in tag.split(separator)}
            is_lower_case = separator == " " and all(tag == tag.lower() for tag in joined)
            return (separator, joined[0]) if is_lower_case or len(parts) <= len(tags) or once > len(tags) / 2 else None
    return None


class _Tally:
    """A sample of texts, and counts that grow with the number of tags, and by 24 bytes and its dates for each row."""

    def __init__(self) -> None:
        self.rows = self.without_text = self.without_keywords = 0
        self.signs = Misreading()
        self.topics: Counter[str] = Counter()
        self.ids, self.texts, self.lengths = array("q"), array("q"), array("q")
        self.dates: list[str] = []
        self.closed: list[str] = []
        self.sample = TextSample(SAMPLE_TEXTS)
        self.last: deque[Cells] = deque(maxlen=FIELD_SAMPLE)
        self.tagged: list[dict[str, Any]] = []
        self.untagged: list[dict[str, Any]] = []

    def add(self, row: Cells) -> None:
        id, text, keywords = row.id, row.text, row.keywords
        self.dates += [row.date] if row.date else []
        self.closed += [row.closed] if row.closed else []
        self.rows += 1
        self.last.append(row._replace(text=""))
        self.ids.append(hash(id))
        self.signs.add(text, keywords)
        self.topics[row.topic] += 1
        if not text:
            self.without_text += 1
            return
        self.without_keywords += not keywords
        self.texts.append(hash(text))
        self.sample.add([text])
        self.lengths.append(len(text))
        if len(examples := self.tagged if keywords else self.untagged) < EXAMPLES:
            examples.append({"id": id, "text": text, "keywords": keywords})

    def last_labels(self) -> Corpus:
        blank, other = [""] * len(self.last), as_table([row.other for row in self.last])
        return Corpus(blank, blank, [row.keywords for row in self.last], other=other)


def inspect_documents(
    source: Source, columns: Columns = DEFAULT_COLUMNS, *, split: str | None = None
) -> dict[str, Any]:
    """Describe a source in plain types. Of its `rows`, training takes `used` and leaves `skipped`.

    It also counts those `without_text`, `without_keywords`, and the `pull_requests`. It has the `columns` and what each
    role is `read_from`; `keywords` and `topics` with their counts; `dates`, `median_characters`, `boilerplate`,
    `languages`, `examples` and `warnings`.

    Args:
        source, columns, split: as for `load_documents`.
    """
    loader = Loader(source, columns, split, "optional", "optional", other_columns=True, stream=True)
    tally = _Tally()
    for row in loader.rows():
        tally.add(row)
    skipped = tally.without_text
    dates = loader.parse_dates("date", tally.dates, beside=tally.closed)
    closed = loader.parse_dates("closed", tally.closed, beside=tally.dates)
    roles = {role: loader.column(role) for role in ROLES if role != "date" or dates is not None}
    roles["closed"] = None if closed is None else roles["closed"]
    report = {
        "rows": tally.rows,
        "used": tally.rows - skipped,
        "skipped": skipped,
        "without_text": tally.without_text,
        "without_keywords": tally.without_keywords,
        "pull_requests": loader.pull_requests,
        "columns": list(loader.found),
        "read_from": roles | {"text": list(roles["text"] or ())},
        "median_characters": int(np.median(tally.lengths)) if tally.lengths else 0,
        "keywords": dict(merge_cases(tally.signs.spellings)),
        "topics": {topic: count for topic, count in tally.topics.most_common() if topic},
        "fields": propose_fields(tally.last_labels()),
        "dates": None if dates is None else {"first": str(np.nanmin(dates)), "last": str(np.nanmax(dates))},
    }
    report |= _describe_texts(tally.sample.texts, (tally.tagged + tally.untagged)[:EXAMPLES])
    return report | {
        "warnings": [*_row_warnings(report, tally), *tally.signs.warnings(), *_tag_warnings(report, loader)]
    }


def _describe_texts(sample: list[str], examples: list[dict[str, Any]]) -> dict[str, Any]:
    """The boilerplate that training would leave out, and the languages of the rest."""
    found = find_recurring_lines(sample, fewest_texts=FEWEST_DOCUMENTS)
    strip = found.boilerplate.strip
    own = list(map(strip, sample))
    seen = sum(map(len, map(Boilerplate(markup=True).strip, sample)))
    foreign = foreign_shares(own)
    backbone, reason = choose_backbone(foreign)
    is_changed = found.boilerplate.drops_lines or own != sample
    return {
        "boilerplate": {
            "lines": found.shares | found.openings,
            "quoted_replies": found.quoting_share,
            "share": max(0.0, 1 - sum(map(len, own)) / seen) if seen else 0.0,
        },
        "languages": {"besides_english": foreign, "backbone": backbone, "reason": reason},
        "examples": [
            example | {"without_boilerplate": strip(example["text"])} if is_changed else example for example in examples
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
        yield f"Rows with no tags: {tally.without_keywords:,}. They teach the model to group and search."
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


def _tag_warnings(report: dict[str, Any], loader: Loader) -> Iterator[str]:
    tags: dict[str, int] = report["keywords"]
    if not tags:
        lack = "No row has any tags" if report["read_from"]["keywords"] else "There is no column of tags"
        cure = f"A model will group and search, but not tag, unless you name one with {option('keywords')}."
        yield f"{lack}. {cure}{loader.indicator_hint()}"
        return
    commonest, most = next(iter(tags.items()))
    if len(tags) == 1:
        yield f'The only tag is "{commonest}", so there is nothing to tell documents apart by.'
    elif (tagged := report["used"] - report["without_keywords"]) >= 20 and most > tagged / 2 and len(tags) > 3:
        yield f'"{commonest}" is on most rows ({most:,}), so it says little about their topics.'
