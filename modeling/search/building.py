"""Making an index: in a folder, or in memory for as long as a program runs."""

import threading
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..data.columns import Columns
from ..data.corpus import Corpus, Documents
from ..text.coverage import report_unread
from ..utils.cache import encode_cached
from ..utils.processes import is_main, shared_work
from ..utils.protocols import Encoder
from .features import DEFAULT_TRANSFORMER, TitleEncoder
from .filters import Filter
from .hits import Hit
from .index import Index
from .links import Links
from .query import Query
from .refitting import claim_index, fit_features, in_memory, publish, with_links_learnt
from .retrieval import Snapshot
from .static_vectors import TokenTable
from .store import Origin
from .timeline import Filing
from .writing import distinct_filings, filings_of


def build_index(
    model: Encoder,
    documents: Documents,
    out: str | Path,
    *,
    transformer: str | Path | bool = False,
    duplicate_of: str | None = None,
    keep_boilerplate: bool = False,
    columns: Columns | None = None,
    split: str | None = None,
) -> Index:
    """Store documents and the model's search vector in a folder that needs nothing else.

    Args:
        model: For one that has no search vector, one is trained on the documents.
        documents: Any source that `load_documents` takes. They need no tags.
        out: A new or empty folder, or an index, whose readers see the old one until the new one is whole.
            What is written to it during the build is kept.
        transformer: A Hub sentence encoder or its folder, to read the titles as a further signal. True is MiniLM.
        duplicate_of: The column with the id that each document duplicates, if it has none of the usual names.
            "" reads no links. With 20 or more, the weights and probabilities are fitted to them.
        keep_boilerplate: Whether the lines of forms, signatures and notices count in the ranking.
        columns: Which columns to read. The index remembers them.
        split: The split to read, or several, as in "train+test".
    """
    folder, columns = Path(out).expanduser(), (columns or Columns()).remembering(model)
    with shared_work(documents, folder, partial(claim_index, folder, [documents])) as shared:
        filings = distinct_filings(Corpus.of(documents, columns, split))
        stored = [filing.document for filing in filings]
        texts = [document.text for document in stored]
        if duplicate_of:
            Links(stored, duplicate_of)  # a wrong column should fail before the work
        report_unread(model, texts, cuts=False)
        dense = TitleEncoder(DEFAULT_TRANSFORMER if transformer is True else transformer) if transformer else None
        if dense:
            dense.encode([""])  # a wrong name should fail before the work
        featurizer, features, own = fit_features(TokenTable.of(model, texts), texts, keep_boilerplate, shared)
        features = features.with_dense(dense.vectors(own, shared)) if dense else features
        if is_main():
            settings = {
                "columns": columns.names(),
                "keep_boilerplate": keep_boilerplate,
                "date_order": columns.date_order,
                "duplicate_of": duplicate_of,
            }
            new = in_memory(stored, _origins(filings), featurizer, features, dense, settings)
            with claim_index(folder, [documents]) as baseline:
                publish(with_links_learnt(new, baseline.decisions), folder, baseline)
    return Index(folder)


def index_in_memory(model: Encoder, filings: list[Filing], keep_boilerplate: bool) -> Snapshot:
    """The index behind `SearchIndex` and `find_duplicates`. Its rows are the filings' places, from 1."""
    documents = [filing.document for filing in filings]
    texts = [document.text for document in documents]
    featurizer, features, own = fit_features(TokenTable.of(model, texts), texts, keep_boilerplate)
    # An encoder with no token vectors gives its knowledge through its own vectors.
    dense = None if featurizer.static.tokenizer else model
    features = features.with_dense(encode_cached(dense, own)) if dense else features
    return in_memory(documents, _origins(filings), featurizer, features, dense, {"keep_boilerplate": keep_boilerplate})


@dataclass(frozen=True, kw_only=True)
class SearchHit(Hit):
    """A `Hit` of `SearchIndex`, which has the model at hand.

    Args:
        score: The cosine of the model's vectors for it and for the query. The hits are not in this order.
        relevance: The ranking's figure, from about 0 to 1, by which the hits are ordered.
    """

    relevance: float


class SearchIndex:
    """An index in memory, which answers any number of queries. To keep it on the disk, see `build_index`.

    Args:
        model: A trained model, or any object with `encode` and `fingerprint`.
        documents: Texts, or any source that `load_documents` takes.
        keep_boilerplate: Whether the lines of forms, signatures and notices count in the ranking.
        columns: Which columns to read.
        split: The split to read, or several, as in "train+test".
    """

    def __init__(
        self,
        model: Encoder,
        documents: Documents,
        *,
        keep_boilerplate: bool = False,
        columns: Columns | None = None,
        split: str | None = None,
    ) -> None:
        corpus = Corpus.of(documents, columns, split, model=model)
        corpus = corpus.select(corpus.rows_with_text())
        report_unread(model, corpus.texts, cuts=False)
        self._model, self._lock = model, threading.Lock()
        self.snapshot = index_in_memory(model, filings_of(corpus), keep_boilerplate)

    def search(self, query: str, *, top_k: int = 10, only: Filter | None = None) -> list[SearchHit]:
        """The best documents, best first. `query`, `top_k` and `only` are as for `Index.search`."""
        parsed = Query.parse(query)
        with self._lock:
            hits = self.snapshot.search(parsed, top_k, only)
        vector, *others = self._model.encode([parsed.text, *(hit.text for hit in hits)])
        return [
            SearchHit(**vars(replace(hit, score=round(float(vector @ other), 4))), relevance=hit.score)
            for hit, other in zip(hits, others, strict=True)
        ]


def _origins(filings: list[Filing]) -> list[Origin]:
    return [Origin(arrival, filing.made_up, filing.has_zone) for arrival, filing in enumerate(filings, 1)]
