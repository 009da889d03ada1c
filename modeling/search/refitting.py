"""Fitting a whole new index in memory, and putting it in the place of one that others go on writing to."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from ..data.document import Document
from ..models.boilerplate import Boilerplate
from ..utils.outputs import claim_output, staged_folder
from ..utils.processes import ALONE, SharedWork
from ..utils.protocols import Encoder
from . import writing
from .features import BATCH_SIZE, Features, Featurizer, TitleEncoder
from .fitting import FEWEST_LINKS, MOST_DUPLICATES, examples_of, fit
from .ranking import default_ranker
from .retrieval import IndexState, Snapshot
from .session import Session, tidy
from .static_vectors import TokenTable
from .store import FILE_NAME, KIND, MARK_FILE, PARTS_FOLDER, Origin, Store, check_format, write_mark
from .timeline import Filing

logger = logging.getLogger(__name__)

WAIT = 600.0  # seconds, for another writer. A build's work is too dear to give up sooner.
NEW_SETTINGS: dict[str, Any] = {
    "columns": {},
    "date_order": None,
    "duplicate_of": "",
    "fitted_links": 0,
    "fitted_to": [],
    "transformer": None,
}
EMPTY_SETTINGS = {"count": 0, "other_columns": [], "graph": None, "graph_end": 0, "holds_removed": False}


class Baseline(NamedTuple):
    """What a folder held when work on its new index began: its stamps, its decisions and, for a refit, its name."""

    stamps: dict[str, int]
    decisions: list[tuple[Any, ...]]
    build: str | None = None


_BASELINES: dict[Path, Baseline] = {}  # of the folders that this process has claimed, as a claim nests


@contextmanager
def claim_index(folder: Path, inputs: list[object]) -> Iterator[Baseline]:
    """Keep other builds out, and note what the folder holds: what is written to it from now on outlives the build."""
    own, target = tuple[str, ...](), folder.resolve()
    with suppress(OSError, ValueError, KeyError, TypeError):
        if json.loads((folder / MARK_FILE).read_bytes())["kind"] == KIND:
            own = (MARK_FILE, FILE_NAME, f"{FILE_NAME}-journal", PARTS_FOLDER)  # they change with each write
    with claim_output(folder, "index", folder=True, unchecked=own, inputs=inputs):
        if target in _BASELINES:
            yield _BASELINES[target]
            return
        baseline = Baseline({}, [])
        if own:
            check_format(folder)
        if (folder / FILE_NAME).exists():
            with closing(Store(folder, WAIT)) as store, store.transaction():
                baseline = Baseline(store.stamps(), store.decisions()) if store.settings() else baseline
        _BASELINES[target] = baseline
        try:
            yield baseline
        finally:
            del _BASELINES[target]


def fit_features(
    static: TokenTable, texts: Sequence[str], keep_boilerplate: bool, shared: SharedWork = ALONE
) -> tuple[Featurizer, Features, list[str]]:
    """A featurizer for `texts`, their features, and the texts as it reads them."""
    from ..text.boilerplate import find_boilerplate

    blank = Featurizer(static, Boilerplate(markup=True) if keep_boilerplate else find_boilerplate(texts))
    own = list(map(blank.read, texts))
    return *blank.fit(own, shared), own


def in_memory(
    documents: Sequence[Document],
    origins: Sequence[Origin],
    featurizer: Featurizer,
    features: Features,
    dense: Encoder | None,
    settings: dict[str, Any],
) -> Snapshot:
    store, ranker = Store(), default_ranker(featurizer.static.has_bodies, dense is not None)
    with store.transaction(writing=True):
        store.change_settings(**NEW_SETTINGS | {"build": uuid4().hex} | settings | EMPTY_SETTINGS)
        state = writing.save_state(store, IndexState("", featurizer, ranker, dense))
        writing.append(store, documents, origins, features)
    return Snapshot(store, state)


def with_links_learnt(new: Snapshot, decisions: list[tuple[Any, ...]]) -> Snapshot:
    """An index in memory, with its ranker moved toward what its links and these decisions teach."""
    store = new.store
    store.set_decisions(decisions)
    store.change_settings(fitted_links=store.link_count())
    if store.link_count() < FEWEST_LINKS or not (examples := examples_of(new)):
        return new
    start = default_ranker(new.state.featurizer.static.has_bodies, new.state.dense is not None)
    logger.info(f"Fitted the ranking to {len(new.history.duplicates):,} links and {len(decisions):,} decisions.")
    store.change_settings(fitted_to=store.ids(new.history.duplicates[-MOST_DUPLICATES:]))
    return Snapshot(store, writing.save_state(store, replace(new.state, ranker=fit(start, examples))))


def refit(session: Session) -> None:
    with session.reading() as old:
        rows = old.store.rows()
        baseline = Baseline(old.store.stamps(), old.store.decisions(), old.settings.get("build", ""))
        documents, origins = old.store.documents(rows), old.store.origins(rows)
        dense = old.store.features(rows).dense if old.state.dense and documents else None
    if not documents:
        return
    if len(documents) > BATCH_SIZE:
        logger.info(f"Fitting the index to all of its {len(documents):,} documents. It can be used meanwhile.")
    texts, settings = [document.text for document in documents], dict(old.settings, build=uuid4().hex)
    featurizer, features, _ = fit_features(old.state.featurizer.static, texts, old.settings["keep_boilerplate"])
    features = features if dense is None else replace(features, dense=dense)
    order = sorted(range(len(origins)), key=lambda place: origins[place].arrival)
    for arrival, place in enumerate(order, 1):  # later arrivals are numbered on from the last row
        origins[place] = origins[place]._replace(arrival=arrival)
    new = in_memory(documents, origins, featurizer, features, old.state.dense, settings)
    if settings["fitted_to"]:
        new = Snapshot(new.store, writing.save_state(new.store, replace(new.state, ranker=old.state.ranker)))
    publish(with_links_learnt(new, baseline.decisions), session.folder, baseline)


def publish(new: Snapshot, folder: Path, baseline: Baseline) -> None:
    """Put an index in memory into `folder` in one transaction, with what was written there since `baseline`."""
    graph, is_build = writing.grown_graph(new.store), baseline.build is None
    new.store.folder = folder
    with closing(new.store), closing(Store(folder, WAIT, create=is_build)) as live:
        with live.locked():
            with live.transaction():
                settings = live.settings()
                if not is_build and settings.get("build", "") != baseline.build:
                    return  # another run has built or refitted it meanwhile
                write_mark(folder)
                if graph is not None:
                    writing.save_graph(new.store, graph, new.store.last_row())
                if isinstance(new.state.dense, TitleEncoder) and is_build:
                    new.store.change_settings(transformer=_save(new.state.dense, folder))
                if settings:
                    _carry_over(live, baseline.stamps, new)
            new.store.copy_to(live)
        tidy(live)


def _carry_over(live: Store, before: dict[str, int], new: Snapshot) -> None:
    """Repeat in `new` the writes that `live` has taken."""
    stamps, store = live.stamps(), new.store
    rows = list(live.rows_of(name for name, stamp in stamps.items() if before.get(name) != stamp).values())
    written = sorted(zip(live.origins(rows), live.documents(rows), strict=True), key=lambda pair: pair[0].arrival)
    filings = [Filing(document, bool(origin.made_up), bool(origin.has_zone)) for origin, document in written]
    removed = store.rows_of(before.keys() - stamps.keys())
    with store.transaction(writing=True):
        store.set_decisions(live.decisions())
        writing.delete(store, list(removed.values()))
        plan = writing.Plan(store, filings, given=("keywords", "closed"))
        plan.apply(writing.Prepared(new.state).features(new.state, plan.texts))
        if removed:
            writing.erase_traces(new)
            store.change_settings(holds_removed=False)
    if removed:
        store.execute("VACUUM")


def _save(encoder: TitleEncoder, folder: Path) -> str:
    name = f"transformer-{uuid4().hex[:12]}"
    with staged_folder(folder / PARTS_FOLDER) as staging:
        encoder.save(staging / name)
    return name
