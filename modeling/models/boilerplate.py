"""Taking markup, forms, signatures and quoted replies out of a text. It needs only the standard library."""

import re
from collections.abc import Container
from dataclasses import asdict, astuple, dataclass, field
from hashlib import blake2b
from itertools import dropwhile
from operator import or_
from typing import Any

from .markup import is_one_plain_line, without_embedded_files, without_html, without_light_markup

READ_CHARACTERS = 100_000  # of a text, so that a pasted log costs little
NOTICE_START = 200  # characters, by which a notice is known
FEWEST_OWN_BYTES = 16  # a shorter note above a mail only hands it on
FEWEST_NOTE_BYTES = 8  # beside words such as "FYI" and "see below"

# A bare ">" also quotes error messages in Markdown, so only a quote that a mail program introduced counts.
QUOTED_REPLY = re.compile(
    r"\n(?=[^\n]{0,200}(?:@|\d:\d\d|\d{4}|wrote|schrieb|écrit|escribió))[^\n]{1,200}[:：]\s{1,8}(?<=\n)>.*(?:\n>.*)*"
)
_ORIGINAL_MESSAGE = re.compile(r"\n(?:-{3,9} ?[^\W\d][\w '’]{3,40}-{3,9}|_{10,80})\s{1,8}\w{2,12} ?[:：] ?\S(?s:.*)")
# Outlook's "From: ..., Sent: ..., To: ..., Subject: ...", in any language: a sender, a time, and more such fields.
_MAIL_HEADERS = re.compile(
    r"\n\*?\w{2,12} ?[:：][^\n@]{0,100}@.{1,100}\n\*?[\w ]{2,12}[:：].{0,60}\d:\d\d.{0,20}"
    r"(?:\n\*?\w{1,12} ?[:：].*){2}(?s:.*)"
)
_SENDER = re.compile(
    r"^\*?(?:from|von|de|da|van|från|fra|od|от|发件人|差出人) ?[:：].*|^\*?\w+ ?[:：].*@.*", re.I | re.M
)
_WROTE = re.compile(r"@|wrote|schrieb|écrit|escribió|\d:\d\d.*\d{4}|\d{4}.*\d:\d\d")
_REPLY_TITLE = re.compile(r"\s*(?:re|aw|sv|antw|odp|回复|答复) ?[:：]", re.IGNORECASE)
_FORWARD = re.compile(
    r"^(?:fwd?|wg|tr|rv) ?:|forward(?:ed|ing)|\bfyi\b|see below|weitergeleitet|transféré|reenviad|encaminhad|inoltrat"
    r"|doorgestuurd|пересыл|пересланн|转发|転送|전달",
    re.IGNORECASE | re.MULTILINE,
)
# The envelope of a forwarded mail: a banner, and a block of fields of which only the subject says anything.
_SUBJECT = re.compile(
    r"\n[>* ]*(?:subject|betreff|objet|asunto|assunto|oggetto|onderwerp|ämne|temat|тема|主题|件名|제목)"
    r"\** ?[:：][* ]*",
    re.IGNORECASE,
)
_ADDRESSING = re.compile(
    r"[>* ]*(?:from|to|cc|reply-to|date|sent|von|an|datum|gesendet|de|à|envoyé|para|fecha|enviad[oa](?: el| em)?|da|a"
    r"|data|inviato|van|aan|verzonden|от|кому|дата|отправлено"
    r"|发件人|收件人|发送时间|日期|差出人|宛先|送信日時)\** ?[:：].*"
    r"|[> ]*(?:-{3,}[^-]{5,40}-{3,}|_{10,}|begin forwarded message:)?\s*",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？])")


def folded_line(line: str) -> str:
    """A line without the case, spacing and quote marks in which its copies differ."""
    return " ".join(line.lstrip("> \t").casefold().split())


def hash_line(line: str) -> str:
    return blake2b(folded_line(line).encode(errors="replace"), digest_size=8).hexdigest()


def outline(line: str) -> str:
    """A line's shape: "Ann Lee, 42" gives "a__ l__, 00". A pattern finds the line by it, and nobody can read it."""
    return re.sub(r"\d", "0", re.sub(r"(?<=\w)\w", "_", " ".join(line.lstrip("> \t").lower().split())))


def cut_after_full_stops(line: str) -> list[str]:
    """Pieces that join to make `line` again."""
    return _SENTENCE_END.split(line)


def opening_lines(text: str) -> str:
    """The part of a text that is read, with its HTML turned to lines."""
    return without_html(without_embedded_files(text)[:READ_CHARACTERS])


def appended_mail(text: str) -> tuple[int, str] | None:
    """Where an earlier mail begins that is appended whole, as Outlook does, and the line that names its sender."""
    found = [_ORIGINAL_MESSAGE.search(text), _MAIL_HEADERS.search(text) if "@" in text else None]
    for start in sorted(match.start() for match in found if match):
        if sender := _SENDER.search("\n".join(text[start:].lstrip().split("\n", 3)[:3])):
            return start, sender[0]
    return None


def without_replies(text: str, usual_senders: Container[str]) -> str:
    """`text` less the earlier mail that it answers. Mail that it forwards is its content, and stays.

    Outlook appends both alike, so a reply is known by its title, or by a sender whom many quote: the help desk.
    """
    own = _without_quotes(text) if "\n>" in text else text
    if mail := appended_mail(own):
        note, sender = own[: mail[0]], mail[1]
        has_own_words = len(note.strip().encode(errors="replace")) >= FEWEST_OWN_BYTES
        if _REPLY_TITLE.match(text) or (has_own_words and hash_line(sender) in usual_senders):
            own = own if _FORWARD.search(own[: mail[0] + 50]) else note
    return own if own.strip() else text


def _without_quotes(text: str) -> str:
    forward = _FORWARD.search(text)

    def unless_content(quote: re.Match[str]) -> str:
        introduction = quote[0].partition("\n>")[0]
        is_forwarded = forward and forward.start() < quote.start() + len(introduction)
        return "" if _WROTE.search(introduction) and not is_forwarded else quote[0]

    return QUOTED_REPLY.sub(unless_content, text)


def without_envelope(text: str) -> str:
    """`text` with a forwarded mail's subject and body, but not its addresses and date, which all mail has alike.

    A note that only hands the mail on goes too, so that the subject becomes the title.
    """
    subject = _SUBJECT.search(text)
    if subject is None:
        return text
    above, (title, *below) = text[: subject.start()].splitlines(), text[subject.end() :].split("\n")
    note = list(dropwhile(_ADDRESSING.fullmatch, reversed(above)))[::-1]
    if not any(map(str.strip, above[len(note) :])):
        return text
    own_words = _FORWARD.sub("", " ".join(note)).strip(" ,.:")
    if _FORWARD.search(" ".join(note)) and len(own_words.encode(errors="replace")) < FEWEST_NOTE_BYTES:
        note = []
    return "\n".join([*note, title, *dropwhile(_ADDRESSING.fullmatch, below)])


def without_any_mail(text: str) -> str:
    """`text` less all earlier mail, forwarded or answered, as a model with no `markup` reads it."""
    own = _ORIGINAL_MESSAGE.sub("", QUOTED_REPLY.sub("", text) if "\n>" in text else text)
    own = _MAIL_HEADERS.sub("", own) if "@" in own else own
    return own if own.strip() else text


@dataclass(frozen=True)
class Boilerplate:
    """What to take out of texts before a model reads them. `find_boilerplate` learns it from a corpus.

    Args:
        hashes: of the lines to drop. The lines themselves are not kept, so that a shared model does not show them.
        quoted_replies: whether to drop the earlier mail that a reply quotes.
        within_lines: whether to drop single sentences too, for exports that have lost their line breaks.
        markup: whether to read a text as a person sees it: without its markup, and with the mail that it forwards.
        notices: the length and the hash of each notice that opens texts on the line of their own words, by the hash
            of its start.
        outlines: of the lines to drop, for exports, whose tokenizer cannot hash a line.
    """

    hashes: frozenset[str] = frozenset()
    quoted_replies: bool = False
    within_lines: bool = False
    markup: bool = False
    notices: dict[str, tuple[int, str]] = field(default_factory=dict, hash=False)
    outlines: frozenset[str] = frozenset()

    @classmethod
    def from_dict(cls, saved: dict[str, Any] | None) -> "Boilerplate":
        saved = saved or {}
        notices = {start: tuple(notice) for start, notice in saved.get("notices", {}).items()}
        sets = {name: frozenset(saved.get(name, ())) for name in ("hashes", "outlines")}
        fields: dict[str, Any] = saved | sets | {"notices": notices}
        return cls(**fields)

    def to_dict(self) -> dict[str, Any]:
        notices = {start: list(notice) for start, notice in self.notices.items()}
        return asdict(self) | {"hashes": sorted(self.hashes), "notices": notices, "outlines": sorted(self.outlines)}

    @property
    def drops_lines(self) -> bool:
        """Whether anything was learnt from a corpus."""
        return bool(self.hashes or self.quoted_replies or self.notices)

    def __bool__(self) -> bool:
        return self.markup or self.drops_lines

    def __or__(self, other: "Boilerplate") -> "Boilerplate":
        return Boilerplate(*map(or_, astuple(self), astuple(other)))

    def strip(self, text: str) -> str:
        """The first `READ_CHARACTERS` of `text`, without its boilerplate. One that holds nothing else keeps it."""
        if not self.markup:
            return self._own_lines(text[:READ_CHARACTERS]) if self.drops_lines else text
        if is_one_plain_line(text):
            return self._own_lines(text[:READ_CHARACTERS])
        # Forms are known by their lines as typed, in which headings still show.
        seen = without_light_markup(without_envelope(self._own_lines(opening_lines(text))))
        return seen if seen.strip() else text[:READ_CHARACTERS]

    def strip_all(self, texts: list[str]) -> list[str]:
        """`strip` for each, with a quick way past titles."""
        if self.notices or self.within_lines or not self.markup:
            return list(map(self.strip, texts)) if self else texts
        return [text[:READ_CHARACTERS] if is_one_plain_line(text) else self.strip(text) for text in texts]

    def _own_lines(self, text: str) -> str:
        if self.notices and (notice := self.notices.get(hash_line(text[:NOTICE_START]))):
            length, digest = notice
            if hash_line(text[:length]) == digest and text[length:].strip():
                text = text[length:]
        if not (self.hashes or self.quoted_replies) or ("\n" not in text and not self.within_lines):
            return text
        if self.quoted_replies:
            text = without_replies(text, self.hashes) if self.markup else without_any_mail(text)
        lines = [line for line in text.split("\n") if line.strip()]
        kept = self._unknown(lines)
        if self.within_lines:
            kept = [rest for line in kept if (rest := "".join(self._unknown(cut_after_full_stops(line)))).strip()]
        return "\n".join(kept) if kept and kept != lines else text

    def _unknown(self, pieces: list[str]) -> list[str]:
        return [piece for piece in pieces if hash_line(piece) not in self.hashes]
