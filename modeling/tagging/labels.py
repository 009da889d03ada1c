"""A review of the tags themselves: spellings, synonyms, implications, dead tags, and tags that text cannot predict."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields, replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
from scipy import sparse

from ..data import Columns
from ..data.columns import column_key
from ..data.corpus import Corpus, DataSource, Documents
from ..data.parts import NoRows
from ..data.tag_changes import change_tags, read_decisions, read_tag_changes
from ..data.writers import claim_table, write_table
from ..errors import UserError, option
from ..models.markup import visible_text
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..utils.outputs import staged_file
from .predictability import tag_predictability
from .similar_tags import TagSpace, spelling_variants, synonyms
from .tag_matrix import ages, count_uses, tag_matrix, tagged_documents
from .trust import bounds

logger = logging.getLogger(__name__)

PROBLEMS = {
    "variant": "Spelling variants",
    "synonym": "Likely synonyms",
    "implies": "Tags that imply another",
    "dead": "Dead tags",
    "unpredictable": "Tags that text cannot predict",
    "rare": "Tags used once",
}
IMPLIED_SHARE, IMPLIED_BOUND = 0.95, 0.77
QUIET_SHARE = 0.2  # of the documents, the newest, in which a dead tag has not occurred
MISSED_USES = 5  # that a dead tag would have had since, at its earlier rate


@dataclass(frozen=True)
class LabelFinding:
    """One row of the file that `train` takes as `tag_changes`.

    Args:
        tag: the tag.
        action: "rename" or "drop" where that is the likely cure, and "keep" where only a person can tell.
        to: the other tag of a variant, a synonym or an implication.
        problem: "variant", "synonym", "implies", "dead", "unpredictable" or "rare".
        documents: how many have the tag.
        reason: the evidence, in words.
    """

    tag: str
    action: str
    to: str
    problem: str
    documents: int
    reason: str


COLUMNS = [field.name for field in fields(LabelFinding)]


def review_labels(
    model: KeyGen2VecModel, documents: Documents, *, columns: Columns | None = None, split: str | None = None
) -> list[LabelFinding]:
    """What could be cleaner in the documents' set of tags, by kind of problem, the commonest tags first.

    Args:
        model: a model from `train`, whose vectors tell which tags are used alike.
        documents: any source that `load_documents` takes, with tags. Only dates can show a dead tag.
        columns: which columns to read, if not the usual ones or those that the model remembers.
        split: the split to read. None reads all.
    """
    corpus = tagged_documents(Corpus.of(documents, columns, split, model=model), model)
    if not len(corpus):
        raise UserError(f"No document has a text and tags to review. Name the tags' column with {option('keywords')}.")
    uses, vectors = count_uses(corpus.tags), model.encode_contexts(corpus.texts).cpu().numpy()
    findings = [
        LabelFinding(
            tag, "rename" if is_sure else "keep", usual, "variant", uses[tag], f"{why}; that has {uses[usual]:,}"
        )
        for tag, usual, is_sure, why in spelling_variants(TagSpace.of(model, corpus, vectors, list(uses)))
    ]
    # The rest is judged with the variants joined, so that a tag is not dead merely because its spelling changed.
    joined = read_tag_changes({found.tag: found.to for found in findings if found.action == "rename"})
    corpus = replace(corpus, tags=change_tags(corpus.tags, joined))
    uses, paired = count_uses(corpus.tags), {frozenset((found.tag, found.to)) for found in findings}
    tags = list(uses)
    tagged = tag_matrix(corpus.tags, tags)
    for tag, usual, why in synonyms(TagSpace.of(model, corpus, vectors, tags)):
        if (pair := frozenset((tag, usual))) not in paired:
            findings.append(LabelFinding(tag, "keep", usual, "synonym", uses[tag], why))
            paired.add(pair)
    findings += [found for found in _implications(tags, tagged) if frozenset((found.tag, found.to)) not in paired]
    findings += [*_dead(tags, tagged, corpus), *_unpredictable(tags, tagged, corpus)]
    named = {name for found in findings for name in (found.tag, found.to)}
    findings += [
        LabelFinding(tag, "keep", "", "rare", 1, "used once") for tag in tags if uses[tag] == 1 and tag not in named
    ]
    return sorted(findings, key=lambda found: (list(PROBLEMS).index(found.problem), -found.documents))


def save_tag_changes(findings: Iterable[LabelFinding], path: str | Path) -> None:
    """Write the file to edit and give to `train`. An earlier one keeps its rows and columns, and gains what is new.

    Args:
        findings: from `review_labels`.
        path: a .csv, .xlsx or .parquet file.
    """
    path = Path(path)
    with claim_tag_changes(path):
        if not _has_content(path):
            write_table(path, [_as_columns(list(findings), COLUMNS)])
        elif new := _not_listed(path, findings):
            (_add_to_workbook if path.suffix.lower() == ".xlsx" else _add_to_table)(path, new)


def claim_tag_changes(path: Path, inputs: Sequence[object] = ()) -> AbstractContextManager[None]:
    """The file is there to be edited, so an earlier one is only checked to be one that rows can be added to."""
    if not _has_content(path) or any(Path(str(source)).resolve() == path.resolve() for source in inputs):
        return claim_table(path, "tag changes", inputs=inputs)
    has_rows = bool(list(read_decisions(path)))
    at_risk = ""
    if path.suffix.lower() == ".xlsx":
        with ZipFile(path) as workbook:
            at_risk = "its charts or pictures" * any("drawings/drawing" in name for name in workbook.namelist())
    elif path.suffix.lower() != ".parquet":
        first_line = path.read_bytes().replace(b"\0", b"").splitlines()[0].lower()
        at_risk = "the lines above its header" * (b"action" not in first_line)
    if at_risk and not has_rows:  # it is some other file
        return claim_table(path, "tag changes", inputs=inputs)
    if at_risk:
        raise UserError(f"Adding to {path} would lose {at_risk}. Move those away, or give {option('out')} a new file.")
    return nullcontext()


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _not_listed(path: Path, findings: Iterable[LabelFinding]) -> list[LabelFinding]:
    """A tag that the file lists has been decided on, so it is not proposed again."""
    listed = {tag.casefold() for tag, _, _ in read_decisions(path)}
    return [found for found in findings if found.tag.casefold() not in listed]


def _as_columns(findings: list[LabelFinding], header: Iterable[str]) -> dict[str, list]:
    """The findings under those names of `header` that are ours."""
    ours = {name: column_key(name) for name in header if column_key(name) in COLUMNS}
    return {name: [getattr(found, key) for found in findings] for name, key in ours.items()}


def _add_to_table(path: Path, findings: list[LabelFinding]) -> None:
    try:
        earlier = DataSource(path, Columns(text=("tag",)), keywords="ignored", other_columns="all").load().other
    except NoRows:
        earlier = pa.table(dict.fromkeys(COLUMNS, pa.nulls(0)))
    lacking = [] if "to" in map(column_key, earlier.column_names) else ["to"]
    write_table(path, [earlier.to_pydict(), _as_columns(findings, earlier.column_names + lacking)])


def _add_to_workbook(path: Path, findings: list[LabelFinding]) -> None:
    """In place of writing it anew, which would lose other sheets, colours and comments."""
    from openpyxl import load_workbook

    workbook = load_workbook(path, rich_text=True)
    rows = ((sheet, row) for sheet in workbook for row in sheet.iter_rows())
    sheet, header = next(found for found in rows if {"tag", "action"} <= {column_key(str(c.value)) for c in found[1]})
    places = {column_key(str(cell.value)): cell.column for cell in header}
    if "to" not in places:
        places["to"] = sheet.cell(header[0].row, sheet.max_column + 1, "to").column
    first = sheet.max_row + 1
    for name, values in _as_columns(findings, places).items():
        for row, value in enumerate(values, first):
            cell = sheet.cell(row, places[name], value)
            cell.data_type = "s" if isinstance(value, str) else "n"  # never a formula
    with staged_file(path) as staged:
        workbook.save(staged)


def _implications(tags: list[str], tagged: sparse.csr_array) -> Iterator[LabelFinding]:
    uses, together = tagged.sum(0), (tagged.T @ tagged).tocoo()
    (first, second), both = together.coords, together.data
    lowest = bounds(both, uses[first])[0]
    # Every tag would imply one that nearly all documents have.
    telling = (first != second) & (uses[second] / tagged.shape[0] < lowest - 0.2)
    for place in np.flatnonzero(telling & (both >= IMPLIED_SHARE * uses[first]) & (lowest >= IMPLIED_BOUND)):
        count = int(uses[first[place]])
        reason = f"{both[place]:,.0f} of its {count:,} documents have both"
        yield LabelFinding(tags[first[place]], "keep", tags[second[place]], "implies", count, reason)


def _dead(tags: list[str], tagged: sparse.csr_array, corpus: Corpus) -> Iterator[LabelFinding]:
    if corpus.dates is None or len(dated := np.flatnonzero(~np.isnat(corpus.dates))) < len(corpus) / 2:
        logger.info(f"Only dates can show which tags are dead. Name their column with {option('date')}.")
        return
    newer, by_tag = ages(corpus.select(dated)), tagged[dated].tocsc()
    for tag, rows, count in zip(tags, np.split(by_tag.indices, by_tag.indptr[1:-1]), tagged.sum(0), strict=True):
        if len(rows) < 3 or (quiet := newer[rows].min()) < QUIET_SHARE * len(dated):
            continue
        if (len(rows) - 1) * quiet / (newer[rows].max() - quiet + 1) >= MISSED_USES:
            last = corpus.dates[dated[rows]].max().astype("datetime64[D]")
            yield LabelFinding(tag, "drop", "", "dead", int(count), f"last used on {last}, {quiet:,} documents ago")


def _unpredictable(tags: list[str], tagged: sparse.csr_array, corpus: Corpus) -> Iterator[LabelFinding]:
    predictability, uses = tag_predictability(list(map(visible_text, corpus.texts)), tagged), tagged.sum(0)
    for tag in np.flatnonzero(predictability.unpredictable):
        reason = f"area under the ROC curve {predictability.auc[tag]:.2f}, where chance gives 0.5"
        yield LabelFinding(tags[tag], "drop", "", "unpredictable", int(uses[tag]), reason)
