"""Named groups of documents: found anew, carried over from an earlier run, or taken as they were saved."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data import Columns
from ..data.corpus import Corpus, Documents
from ..errors import UserError, option
from ..models.modeling_multifacet import MultiFacetModel
from ..utils.protocols import Encoder
from .assigner import open_as_saved
from .changes import find_changes
from .clustering import Clustering
from .describing import Describer
from .edits import Edits, edits_beside, read_edits
from .prepared import Prepared, made_by, prepare, usable_rows
from .saved_clusters import Memory, read_clusters
from .shaping import Shape, shape_after, shape_anew
from .summaries import summarize_group
from .terms import is_excluded
from .tree import NONE, Placement, least_fit

logger = logging.getLogger(__name__)


def cluster_documents(
    model: Encoder,
    documents: Documents,
    *,
    clusters: int | None = None,
    seed: int = 0,
    follow: str | Path | None = None,
    edits: str | Path | None = None,
    exclude: Sequence[str] = (),
    recent_days: int | None = None,
    keep_boilerplate: bool = False,
    columns: Columns | None = None,
    split: str | None = None,
    facets: MultiFacetModel | None = None,
) -> Clustering:
    """Sort documents into named groups and sub-groups, and find what is rising if they have dates.

    Args:
        model: Either kind of model, or anything with `encode` and `fingerprint`.
        documents: Any source that `load_documents` takes, or a `Corpus`. Their order makes no difference.
        clusters: The number of groups. By default it comes from the data.
        seed: The seed of k-means.
        follow: The folder of an earlier run, whose groups keep their numbers and names. Its model may be another.
        edits: A YAML file that renames, merges and seeds groups. By default, the edits.yaml of the run followed.
        exclude: Tags and words to keep out of names, where `*` stands for anything. Later runs remember them.
        recent_days: How many of the latest days count as recent. By default a few lengths are tried.
        keep_boilerplate: Leave in the forms, signatures and quoted mail that recur in the documents.
        columns, split: As for `load_documents`.
        facets: A multi-facet model, which gives each group a `summary`.
    """
    saved = read_clusters(Path(follow)) if follow else None
    wishes = read_edits(Path(edits)) if edits else edits_beside(saved.path) if saved else Edits()
    memory = saved.memory if saved else Memory()
    if saved:
        wishes.check_numbers(len(saved.clusters), memory.next_subcluster)
    corpus = Corpus.of(documents, columns, split, model=model)
    _check_window(corpus, recent_days)
    rows = usable_rows(model, corpus)
    if clusters is not None and not 1 <= clusters <= len(rows):
        raise UserError(f"Cannot make {clusters:,} groups of {len(rows):,} documents. Ask for 1 to {len(rows):,}.")
    known = Memory().boilerplate if keep_boilerplate else memory.boilerplate
    prepared = prepare(model, corpus, rows, known, find_more=not keep_boilerplate)

    if saved:
        shape, placement, origins = shape_after(saved, model, prepared, wishes, clusters, seed % 2**32)
    else:
        shape, placement = shape_anew(model, prepared, wishes, clusters, seed % 2**32)
    if clusters and (made := len(np.unique(placement.groups))) != clusters:
        cause = "Seeds and merges leave no way" if wishes.rules.seed or shape.merged else "Too many documents are alike"
        logger.warning(f"{cause} to fill {clusters} groups. Made {made}.")

    excluded = tuple(dict.fromkeys([*memory.exclude, *([exclude] if isinstance(exclude, str) else exclude)]))
    _forget_excluded_names(shape, wishes, [*excluded, *wishes.rules.exclude])
    floor = memory.least_fit if saved and made_by(model, saved.model) else None  # a small batch must not move it
    memory = Memory(floor or least_fit(placement.fits), prepared.boilerplate, excluded, len(shape.tree.parents))
    clustering = _assemble(model, prepared, shape, placement, memory, wishes, recent_days, facets)
    if not saved:
        return clustering
    return replace(clustering, changes=list(find_changes(saved, clustering.clusters, placement, origins)))


def assign_documents(
    model: Encoder,
    documents: Documents,
    saved: str | Path,
    *,
    recent_days: int | None = None,
    columns: Columns | None = None,
    split: str | None = None,
    facets: MultiFacetModel | None = None,
) -> Clustering:
    """Put documents into saved groups, whose numbers, names and centres stay as they are.

    Args:
        model: The model that made the groups.
        documents: Any source that `load_documents` takes, or a `Corpus`.
        saved: The folder that a clustering was saved in, or its clusters.json.
        recent_days, columns, split, facets: As for `cluster_documents`.
    """
    shape, memory, wishes = open_as_saved(model, Path(saved))
    corpus = Corpus.of(documents, columns, split, model=model)
    _check_window(corpus, recent_days)
    prepared = prepare(model, corpus, usable_rows(model, corpus), memory.boilerplate, find_more=False)
    return _assemble(model, prepared, shape, shape.place(prepared), memory, wishes, recent_days, facets)


def _check_window(corpus: Corpus, recent_days: int | None) -> None:
    if recent_days is not None and recent_days < 1:
        raise UserError(f"{option('recent_days')} must be 1 or more, not {recent_days}.")
    if recent_days and corpus.dates is None:
        raise UserError(f"{option('recent_days')} needs dates. Name their column with {option('date')}.")


def _forget_excluded_names(shape: Shape, edits: Edits, exclude: Sequence[str]) -> None:
    """A name that was made from a term that is now excluded is made again. The user's own names stay."""
    patterns = [pattern.casefold() for pattern in exclude]
    for names, own in (
        (shape.names, {*edits.rules.rename, *shape.seeds}),
        (shape.subnames, edits.rules.rename_subgroups),
    ):
        for number in names.keys() - set(own):
            terms = names[number].split(", ")
            if any(is_excluded(part, patterns) for term in terms for part in (term, *term.split())):
                del names[number]


def _assemble(
    model: Encoder,
    documents: Prepared,
    shape: Shape,
    placement: Placement,
    memory: Memory,
    edits: Edits,
    recent_days: int | None,
    facets: MultiFacetModel | None,
) -> Clustering:
    describer = Describer(documents, placement, [*memory.exclude, *edits.rules.exclude])
    clusters = describer.clusters(shape)
    if facets is not None:
        clusters = [replace(group, summary=summarize_group(facets, describer.members(group.id))) for group in clusters]

    def by_input_row(values: np.ndarray, empty: float) -> np.ndarray:
        column = np.full(len(documents.corpus.texts), empty, dtype=values.dtype)
        column[documents.rows] = values
        return column

    return Clustering(
        clusters=clusters,
        labels=by_input_row(placement.groups, NONE),
        similarities=by_input_row(placement.similarities, 0),
        corpus=documents.corpus,
        vectors=documents.vectors[np.argsort(documents.rows)],
        model_fingerprint=model.fingerprint(),
        sublabels=by_input_row(placement.subgroups, NONE),
        second_labels=by_input_row(placement.seconds, NONE),
        outliers=by_input_row(memory.is_outlier(placement.fits), True),
        periods=describer.periods,
        rising=describer.rising(clusters, recent_days),
        workflow_tags=describer.terms.workflow_tags,
        memory=memory,
        edits=edits,
    )
