"""The routes. Those that run the model are batched, and those that only touch the disk run in threads."""

from base64 import b64encode
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from pydantic_core import to_json

from ..data.document import Document
from ..errors import UserError
from ..search.filters import Filter
from ..search.hits import Hit
from ..search.writing import Changes
from ..tagging.trust import Trust
from ..topics.records import ClusterAssignment
from ..triage.decisions import DeskDecision
from . import schemas
from .guard import TOP_K, WEBHOOK
from .schemas import Results
from .service import Options, Service, has_search_vector

DOCUMENT = "/documents/{id:path}"
Limit = Annotated[int, Query(ge=1, le=TOP_K)]


def model_routes(service: Service) -> APIRouter:
    router, batched = APIRouter(), service.batcher.run

    @router.post("/v1/embeddings", response_model=schemas.Embeddings)
    async def embeddings(request: schemas.EmbeddingsRequest) -> Response:
        """Unit vectors, in the shape of OpenAI's API: the search vector, or for `"model": "topic"` the topic vector."""
        texts = [request.input] if isinstance(request.input, str) else request.input
        found = await batched(service.embed, [Document("", text) for text in texts], request.model)
        if found and request.dimensions not in (None, width := len(found[0][0])):
            raise UserError(f"This model's vectors have {width} dimensions. Leave `dimensions` out.")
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
    def models() -> schemas.Models:
        """The vectors that this model has. Any other name gives the first."""
        names = ["search", "topic"] if has_search_vector(service.current().model) else ["topic"]
        return schemas.Models(data=[schemas.Model(id=name) for name in names])

    @router.post("/tags", response_model=Results[list[schemas.Tag]], response_model_exclude_none=True)
    async def tags(request: schemas.TicketsRequest) -> Any:
        """For each text, its tags, best first."""
        found = await batched(service.suggest, request.documents(), _options(request), may_block=request.explain)
        return {"results": [answer["tags"] for answer in found]}

    @router.post("/fields", response_model=Results[dict[str, schemas.FieldValue]], response_model_exclude_unset=True)
    async def fields(request: schemas.TicketsRequest) -> Any:
        """For each text, the best value of each field."""
        found = await batched(service.suggest, request.documents(), _options(request), may_block=request.explain)
        return {"results": [answer.get("fields", {}) for answer in found]}

    @router.post("/topics", response_model=Results[ClusterAssignment])
    async def topics(request: schemas.TextsRequest) -> Any:
        """For each text, its group among the saved topics."""
        return {"results": await batched(service.assign, [Document("", text) for text in request.texts])}

    @router.post("/triage", response_model=Results[schemas.Triage], response_model_exclude_unset=True)
    async def triage(request: schemas.TicketsRequest) -> Any:
        """For each new ticket: its fields, tags, shortlist and topic, and the actions that are safe."""
        return {"results": await batched(service.triage, request.documents(), _options(request), may_block=True)}

    @router.get("/trust")
    def trust(precision: Annotated[float | None, Query(gt=0, le=1)] = None) -> Trust:
        """Which tags and fields can be left to the model, and why."""
        if (verdicts := service.triager(Options(precision=precision)).trust) is None:
            raise HTTPException(404, "This server's model knows no tags and no fields.")
        return verdicts

    return router


def index_routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/match", response_model=Results[list[Hit]])
    def match(request: schemas.MatchRequest) -> Any:
        """For each text, the documents that it may duplicate, best first."""
        index, top_k, only = service.index, request.top_k, _filter(request)
        return {
            "results": [
                index.match_one(ticket.text, date="now", author=ticket.author, top_k=top_k, only=only)
                for ticket in request.documents()
            ]
        }

    @router.post("/search", response_model=Results[Hit])
    def search(request: schemas.SearchRequest) -> Any:
        """The best documents for words, codes and "quoted phrases"."""
        return {"results": service.index.search(request.query, top_k=request.top_k, only=_filter(request))}

    @router.get(DOCUMENT)
    def get_document(id: str) -> Document:
        return service.document(id)

    @router.put(DOCUMENT, response_model=Changes)
    def put_document(id: str, request: schemas.DocumentRequest) -> Any:
        """Add or update a document. It is on the disk before the answer is sent, and a new one joins the queue."""
        given = request.model_dump(exclude_unset=True)
        if "closed" in given:
            given["closed"] = request.closed or ""
        if not request.date and service.index.get(id) is None:
            given["date"] = "now"
        changes = service.index.put(id, **given)
        if service.folder:
            service.folder.receive([service.document(id)])
        return asdict(changes)

    @router.delete(DOCUMENT)
    def delete_document(id: str) -> dict[str, int]:
        erase = service.folder.forget if service.folder else service.index.remove
        erase([service.document(id).id])
        return {"removed": 1}

    @router.post("/links")
    def link(request: schemas.LinkRequest) -> dict[str, int]:
        """Record that the newer of two documents duplicates the older, or that it does not."""
        service.index.link(request.a, request.b, duplicate=request.duplicate)
        return {"recorded": 1}

    @router.delete("/links")
    def unlink(a: str, b: str) -> dict[str, int]:
        """Forget what was recorded on two documents."""
        if not service.index.unlink(a, b):
            raise HTTPException(404, "Nothing is recorded on these two documents.")
        return {"removed": 1}

    return router


def folder_routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post(WEBHOOK, status_code=202)
    async def webhook(request: Request, response: Response) -> dict[str, str]:
        """A signed delivery from GitHub or Gitea. The ticket that it names is read from the tracker."""
        if service.webhooks is None:
            raise HTTPException(404, "This server takes no webhooks. Serve a folder from `keygen2vec triage init`.")
        status, message = service.webhooks.receive(request.headers, await request.body())
        if status >= 400:
            raise HTTPException(status, message)
        response.status_code = status
        return {"message": message}

    @router.get("/queue")
    def queue(limit: Limit = 50) -> schemas.Queue:
        """The newest open tickets that have no decision."""
        return schemas.Queue(waiting=service.desk.waiting(), results=service.desk.queue(limit))

    @router.post("/decisions")
    def decide(request: schemas.DecisionRequest) -> dict[str, int]:
        """Record a person's decision on a ticket, which the next training learns."""
        return {"number": service.desk.decide(**request.model_dump())}

    @router.get("/decisions")
    def decisions(limit: Limit = 20) -> Results[DeskDecision]:
        """The newest first."""
        return Results(results=service.desk.decisions(limit))

    @router.delete("/decisions/{number}")
    def undo(number: Annotated[int, Path(ge=0, lt=2**63)]) -> dict[str, int]:
        """Take a decision back. The ticket waits again."""
        service.desk.undo(number)
        return {"removed": 1}

    return router


def _options(request: schemas.TicketsRequest) -> Options:
    return Options(request.top_k, request.threshold, request.precision, request.explain)


def _filter(request: schemas.Filters) -> Filter | None:
    only = Filter(request.tags or (), request.since, request.until, request.columns, request.without)
    return None if only == Filter() else only
