"""The routes. Those that run the model are batched, and those that only touch the index run in threads."""

from base64 import b64encode
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from pydantic_core import to_json

from ..data.document import Document
from ..errors import UserError
from ..search.filters import Filter
from ..search.hits import Hit
from ..search.writing import Changes
from ..topics.records import ClusterAssignment
from . import schemas
from .schemas import Results
from .service import Service

DOCUMENT = "/documents/{id:path}"


def model_routes(service: Service) -> APIRouter:
    router, batched = APIRouter(), service.batcher.run

    @router.post("/v1/embeddings", response_model=schemas.Embeddings)
    async def embeddings(request: schemas.EmbeddingsRequest) -> Response:
        """Unit vectors, in the shape of OpenAI's API."""
        if request.dimensions not in (None, service.width):
            raise UserError(f"This model's vectors have {service.width} dimensions. Leave `dimensions` out.")
        found = await batched(service.embed, [request.input] if isinstance(request.input, str) else request.input)
        packed, tokens = request.encoding_format == "base64", sum(count for _, count in found)
        vectors = (b64encode(row.astype("<f4").tobytes()).decode() if packed else row.tolist() for row, _ in found)
        answer = {
            "object": "list",
            "data": [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)],
            "model": request.model or "keygen2vec",
            "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
        }
        return Response(to_json(answer), media_type="application/json")  # checking each float would double the cost

    @router.get("/v1/models")
    async def models() -> schemas.Models:
        """The names that `/v1/embeddings` takes as its `model`."""
        return schemas.Models(data=[schemas.Model(id="topic")])

    @router.post("/tags", response_model=Results[list[schemas.Tag]])
    async def tags(request: schemas.TagsRequest) -> Any:
        """For each text, its tags, best first."""
        options = request.top_k, request.threshold, request.precision
        return {"results": await batched(service.tags, request.texts, *options)}

    @router.post("/topics", response_model=Results[ClusterAssignment])
    async def topics(request: schemas.TextsRequest) -> Any:
        """For each text, its group among the saved topics."""
        return {"results": await batched(service.assigner.assign, request.texts)}

    @router.post("/triage", response_model=Results[schemas.Triage])
    async def triage(request: schemas.TagsRequest) -> Any:
        """For each new ticket: its tags, its likely duplicates and its topic."""
        options = request.top_k, request.threshold, request.precision
        return {"results": list(map(asdict, await batched(service.triage, request.texts, *options, may_block=True)))}

    return router


def index_routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/match", response_model=Results[list[Hit]])
    def match(request: schemas.MatchRequest) -> Any:
        """For each text, the documents that it may duplicate, best first."""
        return {"results": service.matches(request.texts, request.top_k, _filter(request))}

    @router.post("/search", response_model=Results[Hit])
    def search(request: schemas.SearchRequest) -> Any:
        """The best documents for words, codes and "quoted phrases"."""
        return {"results": service.index.search(request.query, top_k=request.top_k, only=_filter(request))}

    @router.get(DOCUMENT)
    def get_document(id: str) -> Document:
        if (document := service.index.get(id)) is None:
            raise HTTPException(404, "The index has no document with this id.")
        return document

    @router.put(DOCUMENT, response_model=Changes)
    def put_document(id: str, request: schemas.DocumentRequest) -> Any:
        """Add or update a document. It is on the disk before the answer is sent."""
        given = request.model_dump(exclude_unset=True)
        if "closed" in given:
            given["closed"] = request.closed or ""
        if not request.date and service.index.get(id) is None:
            given["date"] = "now"
        return asdict(service.index.put(id, **given))

    @router.delete(DOCUMENT)
    def delete_document(id: str) -> dict[str, int]:
        if not service.index.remove([id], missing_ok=True):
            raise HTTPException(404, "The index has no document with this id.")
        return {"removed": 1}

    return router


def _filter(request: schemas.Filters) -> Filter | None:
    only = Filter(request.tags or (), request.since, request.until, request.columns, request.without)
    return None if only == Filter() else only
