"""The user's own columns, and which of them a page may hold.

A page is passed on, and no rule can tell every name from a word. So a column that nobody asked for gets in only if its
heading or its values show that it sorts documents and not people.
"""

import json
import logging
from typing import Any

import regex

from ..data.corpus import Corpus
from ..errors import UserError, option
from ..text.words import split_words

logger = logging.getLogger(__name__)

# A column is one to filter by if its values are few and short, and recur.
MOST_VALUES = 300
FEW_VALUES = 12
LONGEST_VALUE = 200
TEXTS_FOR_VOCABULARY = 2000

_PEOPLE = regex.compile(
    r"""author|assign|report|creat|owner|user|login|requester|submitter|customer|client|contact|agent|member
    |watch|voter|review|approv|sender|recipient|person|people|lead|manager|engineer|developer|tester|mail|phone
    |account|\b(by|to|cc)\b""",
    regex.VERBOSE,
)
_CATEGORIES = regex.compile(
    r"""\b(status|state|stage|resolution|reason|(issue)?type|kind|(sub)?categor(y|ies)|topic|area|priority|severity
    |urgency|impact|components?|module|product|project|repo(sitory)?|queue|department|(fix)?versions?|release
    |milestone|sprint|platform|os|sys|hardware|browser|device|environment|channel|language|locale|country|region
    |plan|tier|sentiment
    |typ|kategorie|priorität|komponente|produkt|statut|état|catégorie|priorité|composant|produit|estado|tipo|categor[ií]a
    |prioridade?|componente|produc?to|статус|тип|категория|приоритет|компонент)\b
    |状态|状態|类型|种类|種類|类别|优先级|優先度|模块|ステータス|カテゴリ|상태|유형|우선순위""",
    regex.VERBOSE,
)
_STATES = regex.compile(
    r"""true|false|yes|no|none|unknown|other|new|open|reopened|closed|pending|(re)?solved|done|fixed|to[ ]?do
    |in[ ]progress|on[ ]hold|bug|feature|question|task|incident|lowest|low|normal|medium|high|highest|urgent|minor
    |major|critical|blocker|good|bad|positive|neutral|negative""",
    regex.VERBOSE | regex.IGNORECASE,
)
_NUMBER = regex.compile(r"[pPvV]?\d{1,4}(\.\w{1,4}){0,3}")
_ADDRESS = regex.compile(r"(?<!\S)@\w|\w@\D|\[~|\+?\d(?:[ ()-]{0,2}\d){8}")  # a mention, e-mail address or phone number
_FULL_NAME = regex.compile(r"(\p{Lu}[\p{Ll}'’.-]+,? ){1,2}\p{Lu}[\p{L}'’.-]*\p{Ll}")


def column_values(corpus: Corpus, column: str) -> list[str]:
    """One of the user's columns as text, with "" for an empty cell."""
    if column not in corpus.other.column_names:
        others = ", ".join(corpus.other.column_names) or "none but the id, text and tags"
        raise UserError(f"There is no column {column!r} to break the groups down by. The documents have: {others}.")
    return list(map(_as_text, corpus.other[column].to_pylist()))


def _as_text(cell: Any) -> str:
    if isinstance(cell, list):
        return ", ".join(map(_as_text, cell))
    if isinstance(cell, dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell).strip()


def page_columns(corpus: Corpus, by: str | None) -> list[dict[str, Any]]:
    """The columns to filter by: `by`, and then the categories that name nobody, those with the fewest values first."""
    cells = {name: column_values(corpus, name) for name in corpus.other.column_names}
    people = {cell for name, own in cells.items() if _PEOPLE.search(_heading(name)) for cell in own}
    people = {person.casefold() for person in people.union(corpus.authors or ()) if not _is_plain(person)}
    vocabulary = {word for text in corpus.texts[:TEXTS_FOR_VOCABULARY] for word in split_words(text) if word in text}
    categories = [name for name, own in cells.items() if name != by and _is_category(own)]
    kept = [name for name in categories if _names_nobody(name, set(cells[name]) - {""}, people, vocabulary)]
    if left_out := [name for name in categories if name not in kept]:
        logger.info(f"Kept off the page, as they may name people: {', '.join(left_out)}. {option('by')} adds one.")
    columns = []
    for name in ([by] if by else []) + sorted(kept, key=lambda name: len(set(cells[name]))):
        codes = {value: code for code, value in enumerate(dict.fromkeys(cells[name]))}
        columns.append({"name": name, "values": list(codes), "codes": [codes[cell] for cell in cells[name]]})
    return columns


def _is_category(cells: list[str]) -> bool:
    values, filled = set(cells), sum(map(bool, cells))
    return 1 < len(values) <= min(MOST_VALUES, max(FEW_VALUES, filled / 3)) and max(map(len, values)) <= LONGEST_VALUE


def _names_nobody(name: str, values: set[str], people: set[str], vocabulary: set[str]) -> bool:
    """`people` fill the columns that do name people, and `vocabulary` is what the texts write in lower case."""
    if all(map(_STATES.fullmatch, values)):
        return True
    if _PEOPLE.search(_heading(name)):
        return False
    if all(map(_is_plain, values)):
        return True
    # An object, such as GitHub's milestone, may hold its creator.
    if any(value.casefold() in people or _ADDRESS.search(value) or '": ' in value for value in values):
        return False
    full_names = [value for value in values if _FULL_NAME.fullmatch(value) and not _is_plain(value)]
    strange = sum(vocabulary.isdisjoint(split_words(value)) for value in full_names)
    return bool(_CATEGORIES.search(_heading(name))) and strange < len(values) / 2


def _is_plain(value: str) -> bool:
    return bool(_STATES.fullmatch(value) or _NUMBER.fullmatch(value))


def _heading(name: str) -> str:
    """`closedBy` and `closed_by` are `closed by`."""
    return regex.sub(r"(?<=\p{Ll})(?=\p{Lu})|_", " ", name).casefold()
