"""What a tracker's own columns say: which document each one duplicates, whether it is open, and how it was resolved."""

import json
import logging
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from ..data.document import Document
from ..errors import UserError
from .values import cell_texts, check_column, plain

logger = logging.getLogger(__name__)

# The names that Jira, Bugzilla, GitHub, GitLab and Zendesk give these columns.
_LINK = re.compile(r"dup(e|licate)?[ _]?(of|id)|outward issue link \(duplicates?\)|(fields\.)?issuelinks")
_RESOLUTION = re.compile(r"(fields\.)?resolution(\.name)?|state_?reason")
_STATUS = re.compile(r"(bug_|fields\.)?(status|state)(\.name)?")
_CLOSED = frozenset({"closed", "resolved", "done", "solved", "verified"})


class Decision(NamedTuple):
    """A person's word on whether the document with the id `duplicate` duplicates `original`."""

    duplicate: str
    original: str
    confirmed: bool


class Links:
    """Groups of documents that their links join, directly or through others.

    Args:
        documents: Some of them must have a link.
        column: Its cells hold one id, or several. None reads the columns of the usual names.
        others: They may be linked to. Their own links only make the groups whole.
    """

    def __init__(self, documents: list[Document], column: str | None = None, others: Iterable[Document] = ()) -> None:
        column = column and check_column(column, list(documents[0].columns))
        everyone = {document.id: document for document in (*others, *documents)}
        own, where = {document.id for document in documents}, f'"{column}"' if column else "a column of links"
        self.linked: set[str] = set()  # those of `documents` whose cell has a link
        self.named: set[str] = set()  # both ends of those links
        self._groups, unknown = DisjointSet(), []
        for name, document in everyone.items():
            for target in (target for text in link_texts(document, column) for target in ids_in(text, everyone)):
                if target not in everyone:
                    unknown += [target] * (name in own)
                elif target != name:
                    self._join(name, target, name in own)
        example = f', such as "{unknown[0]}"' if unknown else ""
        if not self.linked:
            raise UserError(
                f"No cell of {where} holds the id of another document{example and f' (one is {unknown[0]})'}."
            )
        if unknown:
            logger.warning(f"Left out {len(unknown):,} links in {where} to ids that no document has{example}.")

    def partners(self, name: str) -> set[str]:
        """The other members of a document's group."""
        return self._groups.subset(name) - {name} if name in self._groups else set()

    def _join(self, name: str, target: str, is_own: bool) -> None:
        if is_own:
            self.linked.add(name)
            self.named |= {name, target}
        self._groups.add(name)
        self._groups.add(target)
        self._groups.merge(name, target)


def link_texts(document: Document, column: str | None) -> list[str]:
    """What a document's links say, as written. `column` is None for the usual names, and "" for none."""
    if column is None:
        cells = _cells(document, _LINK)
    else:
        cells = (cell for name, cell in document.columns.items() if column and plain(name) == plain(column))
    return [text for cell in cells for text in cell_texts(_outward_keys(cell)) if text]


def ids_in(text: str, known: Container[str]) -> list[str]:
    """The ids that a link names, as in "T-1, T-2", "#12" or the address of a ticket."""
    parts = [text] if text in known else filter(None, re.split(r"[,;\s]+", text))
    return [part if part in known else re.split("[/#=]", part)[-1].removesuffix(".0") for part in parts]


def resolution_of(document: Document) -> str | None:
    texts = (text for cell in _cells(document, _RESOLUTION) for text in cell_texts(cell))
    return next((text for text in texts if text.strip("-")), None)


def is_open_by_status(document: Document) -> bool | None:
    """For a document with no date of closing. None if no column says."""
    statuses = [plain(text) for cell in _cells(document, _STATUS) for text in cell_texts(cell) if text]
    return _CLOSED.isdisjoint(statuses) if statuses else None


def _cells(document: Document, names: re.Pattern[str]) -> Iterator[Any]:
    return (cell for name, cell in document.columns.items() if _is_named(name, names))


@cache
def _is_named(name: str, names: re.Pattern[str]) -> bool:
    return names.fullmatch(plain(name)) is not None


def _outward_keys(cell: Any) -> Any:
    """Of Jira's `issuelinks`, the issues that this one duplicates. Any other cell stays as it is."""
    if isinstance(cell, str) and cell.startswith("["):
        with suppress(ValueError):
            cell = json.loads(cell)
    if not (isinstance(cell, list) and any(isinstance(link, dict) for link in cell)):
        return cell
    links = (link for link in cell if isinstance(link, dict) and "duplicate" in str(link.get("type")).casefold())
    return [issue.get("key") for link in links if isinstance(issue := link.get("outwardIssue"), dict)]
