"""From documents to groups: found anew, carried over from an earlier run, or taken as they were saved."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

import numpy as np

from ..data.columns import Columns
from ..data.corpus import Corpus, Documents
from ..errors import UserError, option
from ..models.boilerplate import Boilerplate
from ..models.modeling_multifacet import MultiFacetModel
from ..models.text_model import TextModel
from ..text.boilerplate import find_boilerplate
from ..text.coverage import report_unread
from ..utils.cache import encode_cached
from ..utils.protocols import Encoder
from .describing import Describer
from .following import EarlierRun, find_changes, followed_tree
from .named_tree import NamedTree, TreeSettings, first_tree
from .records import ClusterAssignment
from .result import Clustering
from .saved import RunState, read_clusters, read_start
from .terms import is_excluded
from .tree import NONE, least_fit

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
    saved, state = read_start(follow, edits)
    settings = TreeSettings(clusters, state.edits, seed % 2**32)
    corpus = Corpus.of(documents, columns, split, model=model)
    _check_window(corpus, recent_days)
    rows = _usable_rows(model, corpus)
    if clusters is not None and not 1 <= clusters <= len(rows):
        raise UserError(f"Cannot make {clusters:,} groups of {len(rows):,} documents. Ask for 1 to {len(rows):,}.")
    usable = corpus.select(rows)
    boilerplate = Boilerplate(markup=True) if keep_boilerplate else state.boilerplate | find_boilerplate(usable.texts)
    cleaned, vectors = _clean_and_encode(model, usable, boilerplate)

    earlier = saved and EarlierRun.of(saved, model, usable, boilerplate)
    if earlier:
        named, placement, origins = followed_tree(earlier, model, cleaned, vectors, settings)
    else:
        named, placement = first_tree(model, cleaned, vectors, settings)
    if clusters and (made := len(np.unique(placement.groups))) != clusters:
        cause = "Seeds and merges leave no way" if named.seeds or named.merged_into else "Too many documents are alike"
        logger.warning(f"{cause} to fill {clusters} groups. Made {made}.")

    state = replace(
        state,
        least_fit=(earlier and earlier.least_fit) or least_fit(placement.fits),
        boilerplate=boilerplate,
        exclude=tuple(dict.fromkeys([*state.exclude, *([exclude] if isinstance(exclude, str) else exclude)])),
        next_subcluster=len(named.tree.parents),
    )
    _forget_excluded_names(named, state)
    describer = Describer(cleaned, placement, state.kept_out_of_names)
    clustering = _assemble(model, corpus, rows, vectors, named, describer, state, recent_days, facets)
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
    named, state = _open_as_saved(model, Path(saved))
    corpus = Corpus.of(documents, columns, split, model=model)
    _check_window(corpus, recent_days)
    rows = _usable_rows(model, corpus)
    cleaned, vectors = _clean_and_encode(model, corpus.select(rows), state.boilerplate)
    describer = Describer(cleaned, named.place(cleaned, vectors), state.kept_out_of_names)
    return _assemble(model, corpus, rows, vectors, named, describer, state, recent_days, facets)


class ClusterAssigner:
    """Places texts in saved groups. It writes nothing and never changes, so threads may share one.

    Args:
        model: The model that made the groups.
        saved: The folder that a clustering was saved in, or its clusters.json.
    """

    def __init__(self, model: Encoder, saved: str | Path) -> None:
        self._model = model
        self._named, self._state = _open_as_saved(model, Path(saved))

    def assign(self, texts: Sequence[str]) -> list[ClusterAssignment]:
        """Where each text belongs, as `assign_documents` would find.

        Args:
            texts: The documents' texts.
        """
        if isinstance(texts, str):
            raise UserError("Got one string as the texts. Give a list of texts.")
        results = [ClusterAssignment()] * len(texts)
        rows = np.flatnonzero(~_unreadable(self._model, texts)).tolist()
        if not rows:
            return results
        named, cleaned = self._named, [self._state.boilerplate.strip(texts[row]) for row in rows]
        placed = named.place(Corpus(list(map(str, rows)), cleaned, [[] for _ in rows]), self._model.encode(cleaned))
        outliers = self._state.is_outlier(placed.fits)
        columns = (placed.groups, placed.similarities, placed.subgroups, placed.seconds, outliers)
        for row, group, cosine, sub, second, outlier in zip(rows, *(own.tolist() for own in columns), strict=True):
            results[row] = ClusterAssignment(
                group,
                named.names[group],
                cosine,
                sub,
                named.subnames[sub],
                second,
                named.names.get(second, ""),
                outlier,
            )
        return results


def _open_as_saved(model: Encoder, path: Path) -> tuple[NamedTree, RunState]:
    """A clustering that this model made, with the names and merges of its edits.yaml."""
    saved = read_clusters(path)
    if not saved.is_made_by(model):
        raise UserError(
            f"{saved.path} was made with another model, whose vectors differ. "
            f"To carry its groups over to this one, cluster with {option('follow', str(saved.path.parent))}."
        )
    named, state = NamedTree.of(saved), saved.state_to_carry()
    if named.tree.centres.shape[1] != model.encode([""]).shape[1]:
        raise UserError(f"{saved.path} is not a whole saved clustering (its centres are cut). Cluster anew.")
    names, subnames = dict(named.names), dict(named.subnames)
    named.edit(state.edits, saved.sizes())
    # Only a run that follows can name a group afresh.
    named.names = {group: name or names[group] for group, name in named.names.items()}
    named.subnames = {sub: named.subnames[sub] or name for sub, name in subnames.items()}
    if state.edits.rules.seed.keys() - {name for seed in named.seeds.values() for name in seed}:
        logger.warning(f"The new seeds in {state.edits.path} have no group until you cluster with {option('follow')}.")
    return named, state


def _check_window(corpus: Corpus, recent_days: int | None) -> None:
    if recent_days is not None and recent_days < 1:
        raise UserError(f"{option('recent_days')} must be 1 or more, not {recent_days}.")
    if recent_days and corpus.dates is None:
        raise UserError(f"{option('recent_days')} needs dates. Name their column with {option('date')}.")


def _usable_rows(model: Encoder, corpus: Corpus) -> np.ndarray:
    """The rows whose text the model can read, in the order of the texts' hashes.

    That order is the same for any order of the input, and random enough to sample by.
    """
    rows = corpus.rows_with_text()
    lost = _unreadable(model, [corpus.texts[row] for row in rows])
    if lost.all():
        raise UserError("The model can read none of these texts. Train one on them, or use one made for their script.")
    if lost.any():
        logger.warning(f"Left out {lost.sum():,} of {len(corpus.texts):,} documents, which the model cannot read.")
    rows = rows[~lost]
    digests = (blake2b(corpus.texts[row].encode(errors="replace"), digest_size=8).digest() for row in rows)
    keys = [
        np.array([",".join(corpus.tags[row]) for row in rows], dtype=object),
        np.frombuffer(b"".join(digests), ">u8"),
    ]
    return rows[np.lexsort(keys if corpus.dates is None else [corpus.dates[rows], *keys])]


def _unreadable(model: Encoder, texts: Sequence[str]) -> np.ndarray:
    """Whether each text is empty, or in a script that the model does not know."""
    lost = np.array([not text.strip() for text in texts], dtype=bool)
    foreign = [row for row, text in enumerate(texts) if not text.isascii()]  # spares tokenizing most texts twice
    if foreign and isinstance(model, TextModel):
        lost[foreign] = model.unreadable([texts[row] for row in foreign])
    return lost


def _clean_and_encode(model: Encoder, documents: Corpus, boilerplate: Boilerplate) -> tuple[Corpus, np.ndarray]:
    """The documents without their boilerplate, and their vectors."""
    cleaned = replace(documents, texts=list(map(boilerplate.strip, documents.texts)))
    report_unread(model, cleaned.texts)
    return cleaned, encode_cached(model, cleaned.texts)


def _forget_excluded_names(named: NamedTree, state: RunState) -> None:
    """A name that was made from a term that is now excluded is made again. The user's own names stay."""
    patterns, rules = [pattern.casefold() for pattern in state.kept_out_of_names], state.edits.rules
    for names, own in ((named.names, {*rules.rename, *named.seeds}), (named.subnames, set(rules.rename_subgroups))):
        for number in names.keys() - own:
            terms = names[number].split(", ")
            if any(is_excluded(part, patterns) for term in terms for part in (term, *term.split())):
                del names[number]


def _assemble(
    model: Encoder,
    corpus: Corpus,
    rows: np.ndarray,
    vectors: np.ndarray,
    named: NamedTree,
    describer: Describer,
    state: RunState,
    recent_days: int | None,
    facets: MultiFacetModel | None,
) -> Clustering:
    """Describe the groups, and put all back into the input's order. `rows` are those of the placed documents."""
    clusters, placement = describer.clusters(named), describer.placement
    if facets is not None:
        clusters = [replace(group, summary=describer.summary(facets, group.id)) for group in clusters]
    rising = describer.rising(model, clusters, vectors, recent_days)

    def by_input_row(values: np.ndarray, empty: float) -> np.ndarray:
        column = np.full(len(corpus), empty, dtype=values.dtype)
        column[rows] = values
        return column

    return Clustering(
        clusters=clusters,
        labels=by_input_row(placement.groups, NONE),
        similarities=by_input_row(placement.similarities, 0),
        corpus=corpus,
        vectors=vectors[np.argsort(rows)],
        model_fingerprint=model.fingerprint(),
        sublabels=by_input_row(placement.subgroups, NONE),
        second_labels=by_input_row(placement.seconds, NONE),
        outliers=by_input_row(state.is_outlier(placement.fits), True),
        periods=describer.periods,
        rising=[replace(topic, rows=rows[topic.rows].tolist()) for topic in rising],
        changes=[],
        workflow_tags=describer.terms.workflow_tags,
        state=state,
    )
