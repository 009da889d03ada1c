"""Finding the originals of a corpus's recorded duplicates. No method sees a link, and no query has tags."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from ..data.corpus import Corpus
from ..data.document import Document
from ..loading import load_model
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..search.building import build_index
from ..search.evaluation import DEEPEST_RANK, bm25_scorer, rank_of, summarize_ranks
from ..search.index import Index
from ..search.links import Links
from ..search.matching import Match
from ..search.ranking import Candidates
from ..search.timeline import Filing
from ..search.writing import distinct_filings
from ..text.terms import terms_of
from .baselines.method import Setup, peer_library
from .baselines.networks import Preset
from .baselines.sentence_encoders import Model2Vec, SentenceEncoder
from .corpora import Splits
from .scores import Result

DUPLICATES = "duplicates"  # the trials' variant
SEMHASH_NEIGHBOURS = 500

Scorer = Callable[[Document], np.ndarray]  # a score for each document


class Retriever(NamedTuple):
    make: Callable[[Splits, list[Document], Setup], Scorer]
    about: str


def measure_retrieval(method: str, corpus: Splits, setup: Setup) -> Result:
    """With dates, a duplicate searches the older documents. Without them, it searches all the others."""
    assert corpus.linked
    documents = [filing.document for filing in distinct_filings(corpus.linked)]
    links, scorer = Links(documents, corpus.duplicate_of), RETRIEVERS[method].make(corpus, documents, setup)
    ids = np.array([document.id for document in documents])
    dates, rows = np.array([document.date or "" for document in documents]), np.arange(len(documents))
    ranks: dict[str, list[float]] = {"dated": [], "undated": []}
    for row, query in enumerate(documents):
        if (corpus.queries is None or query.id in corpus.queries) and (partners := links.partners(query.id)):
            right, older = np.isin(ids, list(partners)), (dates < dates[row]) | ((dates == dates[row]) & (rows < row))
            if query.date and right[older].any():
                ranks["dated"].append(rank_of(scorer(query)[older], right[older]))
            if query.id in links.linked:
                ranks["undated"].append(
                    rank_of(scorer(Document(query.id, query.text))[rows != row], right[rows != row])
                )
    return {kind: summarize_ranks(found) | {"duplicates": len(found)} for kind, found in ranks.items() if found}


def _index(corpus: Splits, documents: list[Document], setup: Setup, *, transformer: bool) -> Scorer:
    """A query with no date gets an index of the bare texts, or it would meet the tracker as that stands today."""
    model, tickets = _trained("fast", corpus, setup), corpus.linked
    assert tickets

    @cache
    def index_of(is_dated: bool) -> Index:
        given = tickets if is_dated else Corpus(tickets.ids, tickets.texts, tickets.tags)
        folder = setup.folder.parent / "index" / str(is_dated)
        return build_index(model, given, folder, transformer=transformer and setup.backbone, duplicate_of="")

    def spread(match: Match, found: Candidates) -> np.ndarray:
        scores = np.full(len(documents), -np.inf)
        places = match.now.state.ranker.shortlist(found).places
        scores[found.rows[places] - 1] = -np.arange(len(places))
        return scores

    def scores(query: Document) -> np.ndarray:
        session = index_of(bool(query.date)).session
        return next(session.map_candidates(spread, [Filing(query, made_up=False)], DEEPEST_RANK))

    return scores


def _trained(preset: str, corpus: Splits, setup: Setup) -> KeyGen2VecModel:
    if setup.models and (setup.models / preset).exists():
        return load_model(setup.models / preset, "keygen2vec")
    method = Preset(setup, preset)
    method.fit(corpus.for_learning(untagged=True))
    return method.model


def _search_vector(corpus: Splits, documents: list[Document], setup: Setup, *, preset: str) -> Scorer:
    return _cosines(documents, partial(_trained(preset, corpus, setup).encode, task="search"))


def _untouched(corpus: Splits, documents: list[Document], setup: Setup) -> Scorer:
    method = SentenceEncoder(setup)
    method.fit(corpus.train)
    return _cosines(documents, method.encode)


def _cosines(documents: list[Document], encode: Callable[[list[str]], np.ndarray]) -> Scorer:
    vectors = encode([document.text for document in documents])
    row_of = {document.id: row for row, document in enumerate(documents)}
    return lambda query: vectors @ vectors[row_of[query.id]]


def _semhash(corpus: Splits, documents: list[Document], setup: Setup) -> Scorer:
    method = Model2Vec(setup)
    method.fit(corpus.train)
    records = [{"text": document.text or " ", "row": row} for row, document in enumerate(documents)]
    index = peer_library("semhash").SemHash.from_records(records, ["text"], method.model).index

    def scores(query: Document) -> np.ndarray:
        found, count = np.full(len(documents), -np.inf), min(SEMHASH_NEIGHBOURS, len(index.items))
        ((groups, cosines),) = index.query_top_k(method.encode([query.text]), count, vectors_are_in_index=False)
        for group, cosine in zip(groups, cosines, strict=True):
            found[[record["row"] for record in index.items[group]]] = cosine
        return found

    return scores


def _stemmer() -> Callable[[str], list[str]]:
    stem = cache(peer_library("gensim.parsing.porter").PorterStemmer().stem)
    return lambda text: list(map(stem, terms_of(text)))


def _bm25(corpus: Splits, documents: list[Document], setup: Setup) -> Scorer:
    scores = bm25_scorer([document.text for document in documents], _stemmer())
    return lambda query: scores(query.text)


def _tf_idf(corpus: Splits, documents: list[Document], setup: Setup) -> Scorer:
    vectorizer = TfidfVectorizer(analyzer=_stemmer(), sublinear_tf=True, dtype=np.float32)
    vectors = vectorizer.fit_transform(document.text for document in documents).T.tocsr()
    return lambda query: (vectorizer.transform([query.text]) @ vectors).toarray()[0]


RETRIEVERS = {
    "index": Retriever(partial(_index, transformer=False), "`index build` from a `fast` model"),
    "index-transformer": Retriever(partial(_index, transformer=True), "the same with `--transformer`"),
    "bm25": Retriever(_bm25, "BM25 on Porter stems"),
    "tfidf": Retriever(_tf_idf, "TF-IDF"),
    "semhash": Retriever(_semhash, "SemHash's nearest neighbours, by a model2vec of the backbone"),
    "minilm": Retriever(_untouched, "the backbone, untouched"),
    "fast": Retriever(partial(_search_vector, preset="fast"), "KeyGen2Vec, a static token table"),
    "best": Retriever(partial(_search_vector, preset="best"), "KeyGen2Vec, a fine-tuned backbone"),
}
