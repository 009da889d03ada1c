"""Finding the lines that recur across a corpus: issue forms, signatures and the notices of mail gateways."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from os.path import commonprefix

from ..models.boilerplate import (
    NOTICE_START,
    Boilerplate,
    appended_mail,
    cut_after_full_stops,
    folded_line,
    hash_line,
    opening_lines,
    outline,
    without_replies,
)
from .sampling import sample_texts

SAMPLE_TEXTS = 10_000
FEWEST_TEXTS = 5
SMALLEST_SHARE = 0.01
FEWEST_SIGNATURES = 3  # each sender has their own, so no share is asked of these
SIGNATURE_LINES = 8
CONTENT_BYTES = 12  # two or three words, in any script
NOTICE_SHARE = 0.25  # a lone sentence in fewer of the texts may be a common problem
NOTICE_BYTES = 40
NOTICE_SAMPLE = 500
FEWEST_OPENINGS = 3
LONGEST_OPENING = 10_000  # characters
STATEMENT_BYTES = range(CONTENT_BYTES, 100)

_HEADING = re.compile(r"(?:#+ |h\d\.|\*\*).*|.*[:：?？]")
_LABEL = re.compile(r"h\d\..*|.*[:：,，]")
_ANSWER = re.compile(r"[^\W_][^\s@/]*(?: [^\s@]+){0,3}(?<![:：,?？])")
_FIELD = re.compile(r"[-* ]*\w[\w ]{0,24}\**[:：]\** ?[^\W\d_][^\s@/.]*(?: [^\s@]+){0,3}")
_TITLE = re.compile(r"[^\W_]\S*(?: \S+){0,7}(?<![:：,，])")
_SIGN_OFF = re.compile(r"--|\D{2,30}[,，]")
_WHOLE_SENTENCES = re.compile(r".*(?:[.!?:\]]\s|[。！？])")
_TRACE = re.compile(
    r'\w(?:error|exception)\b|\bat [\w$.<>/]+ ?\(|^file ".*", line \d|^#?\d+ .*0x[0-9a-f]{6}|^caused by'
)


@dataclass(frozen=True)
class RecurringLines:
    """What `find_recurring_lines` found.

    Args:
        shares: each line, as first spelt, with the share of the distinct texts that hold it. The commonest is first.
        quoting_share: the share of the texts that quote earlier mail, or 0 if too few do.
        within_lines: whether some of `shares` are sentences that stand inside longer lines.
        openings: the notices that open a few texts on the line of their own words, with their shares.
    """

    shares: dict[str, float]
    quoting_share: float
    within_lines: bool
    openings: dict[str, float] = field(default_factory=dict)

    @property
    def boilerplate(self) -> Boilerplate:
        hashes = frozenset(map(hash_line, self.shares))
        notices = {hash_line(notice[:NOTICE_START]): (len(notice), hash_line(notice)) for notice in self.openings}
        outlines = frozenset(map(outline, self.shares))
        return Boilerplate(
            hashes, self.quoting_share > 0, self.within_lines, markup=True, notices=notices, outlines=outlines
        )

    def describe(self) -> str:
        """Such as "12 recurring lines and quoted replies"."""
        count = len(self.shares) + len(self.openings)
        lines = f"{count:,} recurring line{'s' * (count > 1)}"
        return " and ".join([lines] * bool(count) + ["quoted replies"] * bool(self.quoting_share))


def find_boilerplate(texts: Sequence[str]) -> Boilerplate:
    """Learn what recurs in `texts` and says nothing about any one of them.

    The result's `strip(text)` removes that, and a text's markup.
    """
    return find_recurring_lines(texts).boilerplate


def find_recurring_lines(texts: Sequence[str], fewest_texts: int = 0) -> RecurringLines:
    """The boilerplate of `texts` in readable form. Copies of a whole text count once, as they are duplicates.

    With `fewest_texts`, not even a signature is found unless that many texts hold it.
    """
    sample = list(dict.fromkeys(map(opening_lines, sample_texts(texts, SAMPLE_TEXTS))))
    quoted = Counter(mail[1].strip() for text in sample if "\n" in text and (mail := appended_mail(text)))
    senders = {
        line: count / len(sample) for line, count in quoted.items() if count >= max(_fewest(sample), fewest_texts)
    }
    usual_senders = set(map(hash_line, senders))
    found = count_lines(sample, [without_replies(text, usual_senders) for text in sample], _TRACE.search, fewest_texts)
    shares = found.shares | senders if found.quoting_share else found.shares
    return replace(
        found,
        shares=dict(sorted(shares.items(), key=lambda line: -line[1])),
        openings=_openings(texts, max(FEWEST_OPENINGS, fewest_texts)),
    )


def count_lines(
    sample: list[str], unquoted: list[str], is_trace: Callable[[str], object], fewest_texts: int = 0
) -> RecurringLines:
    """The recurring lines of distinct texts, given each without its quoted mail too. A rare trace is content."""
    fewest = _fewest(sample)
    quoting = sum(own != text for own, text in zip(unquoted, sample, strict=True))
    spellings: dict[str, str] = {}
    documents = list(
        dict.fromkeys(_folded_lines(text, spellings) for text in (unquoted if quoting >= fewest else sample))
    )
    counts = Counter(line for lines in documents for line in set(lines))
    signatures = Counter(line for lines in documents for line in set(_signature(lines, counts, fewest)))
    content = Counter(line for lines in documents for line in set(_content(lines, counts, len(documents), signatures)))
    recurring = {
        line: counts[line]
        for line in spellings
        if (counts[line] >= fewest or signatures[line] >= FEWEST_SIGNATURES)
        and counts[line] >= fewest_texts
        and content[line] <= counts[line] / 2
        and not (counts[line] < NOTICE_SHARE * len(documents) and is_trace(line))
    }
    notices = _notices(documents, recurring, spellings)
    shares = {spellings[line]: count / len(documents) for line, count in Counter(recurring | notices).most_common()}
    return RecurringLines(shares, quoting / len(sample) if quoting >= fewest else 0.0, bool(notices))


def _fewest(sample: Sequence[str]) -> float:
    return max(FEWEST_TEXTS, SMALLEST_SHARE * len(sample))


def _folded_lines(text: str, spellings: dict[str, str]) -> tuple[str, ...]:
    lines = [(folded, line) for line in text.split("\n") if (folded := folded_line(line))]
    for folded, line in lines:
        spellings.setdefault(folded, line.strip())
    return tuple(folded for folded, _ in lines)


def _signature(lines: Sequence[str], counts: Counter[str], fewest: float) -> Sequence[str]:
    """The lines after a common sign-off near the end, such as "Best regards,". Higher up, that is a greeting."""
    for place in range(len(lines) - 2, max(1, len(lines) - SIGNATURE_LINES - 2), -1):
        if counts[lines[place]] >= fewest and _SIGN_OFF.fullmatch(lines[place]):
            return lines[place + 1 :]
    return ()


def _content(lines: Sequence[str], counts: Counter[str], total: int, signatures: Counter[str]) -> Iterator[str]:
    """The lines that carry a text's meaning even if they recur: its rarest, its title, answers and lone statements."""
    wordy = (line for line in lines if _bytes(line) >= CONTENT_BYTES and line[-1] not in ",，")
    rarest = min(map(counts.__getitem__, wordy), default=total)
    rarest = min(map(counts.__getitem__, lines), default=0) if rarest > total / 2 else rarest
    for place, line in enumerate(lines):
        if counts[line] < FEWEST_SIGNATURES:
            continue
        is_title = place == 0 and counts[line] <= total / 2 and _TITLE.fullmatch(line)
        heading = lines[place - 1] if place else ""
        is_answer = counts[heading] >= counts[line] and _HEADING.fullmatch(heading) and _ANSWER.fullmatch(line)
        is_statement = not signatures[line] and _is_lone_statement(lines, place, counts, total)
        if counts[line] < 2 * rarest or is_title or is_answer or is_statement or _FIELD.fullmatch(line):
            yield line


def _is_lone_statement(lines: Sequence[str], place: int, counts: Counter[str], total: int) -> bool:
    """A line like "The disk is full." The lines of a form or a signature come with neighbours that are as common."""
    line, count = lines[place], counts[lines[place]]
    neighbours = (*lines[max(0, place - 1) : place], *lines[place + 1 : place + 2])
    return (
        count < NOTICE_SHARE * total
        and _bytes(line) in STATEMENT_BYTES
        and line[0].isalnum()
        and not _LABEL.fullmatch(line)
        and not any(0.9 < counts[neighbour] / count < 1.1 for neighbour in neighbours)
    )


def _notices(documents: list[tuple[str, ...]], recurring: dict[str, int], spellings: dict[str, str]) -> dict[str, int]:
    """The long sentences that very many texts hold inside their other lines, with their rough counts."""
    counts: Counter[str] = Counter()
    sample = documents[:: len(documents) // NOTICE_SAMPLE + 1]
    for lines in sample:
        divided = (cut_after_full_stops(spellings[line]) for line in lines if line not in recurring)
        long = (part for parts in divided if len(parts) > 1 for part in parts if _bytes(part) >= NOTICE_BYTES)
        counts.update(dict.fromkeys(_folded_lines("\n".join(long), spellings), 1))
    fewest = max(2 * FEWEST_TEXTS, NOTICE_SHARE * len(sample))
    return {sentence: count * len(documents) // len(sample) for sentence, count in counts.items() if count >= fewest}


def _openings(texts: Sequence[str], fewest: int) -> dict[str, float]:
    """The long notices with which a few first lines begin. All the texts are searched, as few need share one."""
    alike = defaultdict(set)
    for text in texts:
        if len(text) > NOTICE_START and "\n" not in text[:NOTICE_START]:
            line = opening_lines(text).partition("\n")[0]
            alike[hash_line(line[:NOTICE_START])].add(line[:LONGEST_OPENING])
    openings = {}
    for lines in alike.values():
        shared = _WHOLE_SENTENCES.match(commonprefix(list(lines))) if len(lines) >= fewest else None
        # One text that is the notice alone shows that it is a message, which the others repeat and add to.
        if shared and NOTICE_START <= shared.end() < min(map(len, lines)):
            openings[shared[0]] = len(lines) / len(texts)
    return openings


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
