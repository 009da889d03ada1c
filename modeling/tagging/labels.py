"""A review of the tags themselves: spellings, synonyms, implications, dead tags, and tags that text cannot predict."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from ..data import Columns
from ..data.corpus import Corpus, Documents
from ..data.tag_changes import change_tags, read_decisions, read_tag_changes
from ..data.writers import claim_table, write_table
from ..errors import UserError, option
from ..models.modeling_keygen2vec import KeyGen2VecModel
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
    corpus = tagged_documents(Corpus.of(documents, columns, split, model=model), model.config)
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
    """Write the file to edit and give to `train`. A tag that the file already lists keeps what was decided for it.

    Args:
        findings: from `review_labels`.
        path: a .csv, .xlsx or .parquet file.
    """
    with claim_table(Path(path), "tag changes"):
        earlier = list(read_decisions(path)) if Path(path).is_file() and Path(path).stat().st_size else []
        rows = list(map(asdict, _keeping(earlier, findings)))
        write_table(Path(path), [{name: [row[name] for row in rows] for name in COLUMNS}])


def _keeping(earlier: list[tuple[str, str, str]], findings: Iterable[LabelFinding]) -> Iterator[LabelFinding]:
    listed = {tag.casefold() for tag, _, _ in earlier}
    changed = [decision for decision in earlier if decision[1] not in ("keep", "")]
    for found in findings:
        if decision := next((own for own in changed if own[0].casefold() == found.tag.casefold()), None):
            changed.remove(decision)
            yield replace(found, action=decision[1], to=decision[2])
        else:
            yield replace(found, action="keep") if found.tag.casefold() in listed else found
    yield from (LabelFinding(*decision, "", 0, "kept from this file") for decision in changed)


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
    predictability, uses = tag_predictability(corpus.texts, tagged), tagged.sum(0)
    for tag in np.flatnonzero(predictability.unpredictable):
        reason = f"area under the ROC curve {predictability.auc[tag]:.2f}, where chance gives 0.5"
        yield LabelFinding(tags[tag], "drop", "", "unpredictable", int(uses[tag]), reason)
