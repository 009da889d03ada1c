"""What the server has open: a model with an index and topics, or a triage folder, whose model may change."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from starlette.exceptions import HTTPException

from ..data.document import Document
from ..errors import UserError, option
from ..loading import load_model
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import TextModel
from ..search.index import Index
from ..tagging.suggestions import Tagger
from ..tagging.trust import Trust
from ..topics.pipeline import ClusterAssigner
from ..topics.records import ClusterAssignment
from ..triage.answer import Triager
from ..triage.desk import Desk
from ..triage.folder import TriageFolder, is_triage_folder
from ..triage.webhooks import Webhooks
from .batching import Batcher
from .guard import WRITER_SECONDS

STATIC_INLINE_CHARACTERS = 20_000  # a few milliseconds of a `fast` model
T = TypeVar("T")


class Options(NamedTuple):
    top_k: int = 5
    threshold: float = 0.0
    precision: float | None = None
    explain: bool = False


class Service:
    def __init__(
        self, model: str | Path, index: str | Path | None = None, topics: str | Path | None = None, apply: bool = False
    ) -> None:
        self.folder = TriageFolder(model) if is_triage_folder(model) else None
        if self.folder and (index or topics):
            raise UserError(f"{model} has its own index and topics. Drop {option('index')} and {option('topics')}.")
        if apply and not self.folder:
            raise UserError(f"{option('apply', True)} needs a folder from `keygen2vec triage init`, not a model.")
        self.webhooks = Webhooks(self.folder, apply=apply) if self.folder else None
        self._latest = self.folder.triager() if self.folder else _open(model, index, topics)
        self.topics_path = self.folder.topics_path if self.folder else topics and Path(topics).expanduser()
        # A folder's next model is loaded by the request that finds it, which must not hold up the event loop.
        is_quick = not self.folder and _is_static(self._latest.model)
        self.batcher = Batcher(STATIC_INLINE_CHARACTERS if is_quick else 0)
        self._made = lru_cache(32)(lambda make, triager, options: make(triager, options))

    def close(self) -> None:
        if self.webhooks is not None:
            self.webhooks.close()
        if self._latest.index is not None:
            self._latest.index.close()

    def current(self) -> Triager:
        """The model, index and topics of this moment."""
        try:
            triager = self.folder.triager() if self.folder else self._latest
        except UserError as error:  # in the folder's files, and so no fault of the request
            raise HTTPException(503, str(error)) from error
        if triager is not self._latest:
            self._latest = triager
            self._made.cache_clear()
        return triager

    @property
    def answers(self) -> list[str]:
        now = self._latest
        parts = {"tags": _can_tag(now.model), "fields": fields_of(now.model), "index": now.index is not None}
        parts |= {"topics": now.topics is not None, "queue": self.folder is not None}
        return ["embeddings", *(name for name, is_there in parts.items() if is_there)]

    @property
    def trust(self) -> Trust | None:
        return self._latest.trust

    @property
    def index(self) -> Index:
        if self._latest.index is None:
            raise HTTPException(404, "This server has no index. Start it with --index.")
        return self._latest.index

    @property
    def desk(self) -> Desk:
        if self.folder is None:
            raise HTTPException(404, "This server has no queue. Serve a folder from `keygen2vec triage init`.")
        return Desk(self.folder)

    def document(self, id: str) -> Document:
        if (document := self.index.get(id)) is None:
            raise HTTPException(404, "The index has no document with this id.")
        return document

    def tagger(self, options: Options) -> Tagger:
        if not (_can_tag(self._latest.model) or fields_of(self._latest.model)):
            raise HTTPException(404, "This server's model knows no tags and no fields.")
        return self._cached(_tagger, options)

    def triager(self, options: Options) -> Triager:
        return self._cached(_triager, options)

    def _cached(self, make: Callable[[Triager, Options], T], options: Options) -> T:
        """Judging the model's record takes longer than answering a ticket."""
        return self._made(make, self.current(), options)

    # These take a batch, and give a result for each document.

    def embed(self, documents: list[Document], name: str) -> list[tuple[np.ndarray, int]]:
        """A vector, and the number of tokens that were read."""
        model, texts = self.current().model, [document.text for document in documents]
        is_search = name != "topic" and has_search_vector(model)
        encoder = cast(KeyGen2VecModel, model)  # the other models' `encode` takes no task
        vectors = encoder.encode(texts, task="search") if is_search else encoder.encode(texts)
        return list(zip(vectors, map(len, model.tokenize(texts)), strict=True))

    def suggest(self, documents: list[Document], options: Options) -> list[dict[str, Any]]:
        return self.tagger(options).documents(documents)

    def assign(self, documents: list[Document]) -> list[ClusterAssignment]:
        if (topics := self.current().topics) is None:
            raise HTTPException(404, "This server has no topics. Start it with --topics.")
        return topics.assign([document.text for document in documents])

    def triage(self, documents: list[Document], options: Options) -> list[dict[str, Any]]:
        triager = self.triager(options)
        answers = [asdict(answer) | {"duplicates": answer.duplicates} for answer in triager(documents)]
        if options.precision is None or triager.trust is None:
            return answers
        return [answer | proven for answer, proven in zip(answers, self.suggest(documents, options), strict=True)]


def fields_of(model: TextModel) -> dict[str, list[str]]:
    return model.config.fields if isinstance(model, KeyGen2VecModel) else {}


def has_search_vector(model: TextModel) -> bool:
    return isinstance(model, KeyGen2VecModel) and model.has_search_vector


def _open(name: str | Path, index: str | Path | None, topics: str | Path | None) -> Triager:
    model = load_model(name)
    assigner = ClusterAssigner(model, topics) if topics else None
    return Triager(model, index=Index(index, wait=WRITER_SECONDS) if index else None, topics=assigner)


def _tagger(now: Triager, options: Options) -> Tagger:
    return Tagger(cast(KeyGen2VecModel, now.model), **options._asdict())


def _triager(now: Triager, options: Options) -> Triager:
    settings = options._asdict()
    policy = (
        now.policy if (precision := settings.pop("precision")) is None else replace(now.policy, precision=precision)
    )
    return Triager(now.model, index=now.index, topics=now.topics, policy=policy, **settings)


def _can_tag(model: TextModel) -> bool:
    return isinstance(model, KeyGen2VecModel) and model.can_tag


def _is_static(model: TextModel) -> bool:
    return isinstance(model, KeyGen2VecModel) and model.config.encoder == "static"
