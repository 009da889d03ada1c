"""The application: routes, and how each kind of failure is answered."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from .. import __version__
from ..errors import UserError
from ..search.store import IndexBusy
from ..utils.outputs import CannotWrite
from . import schemas
from .desk.routes import desk_routes
from .guard import BODY_BYTES, OPEN_PATHS, OPEN_REQUESTS, WEBHOOK, Guard, failure
from .routes import folder_routes, index_routes, model_routes
from .service import Service

FAILURES = {
    400: "The request cannot be answered, for the cause that is given.",
    401: "The API key, or a webhook's signature, is missing or wrong.",
    403: "With no key, the request was not addressed to this machine.",
    404: "There is no such document, or the server lacks the index, topics, tags or queue.",
    413: f"The body has over {BODY_BYTES:,} bytes.",
    422: "The body is not of the right shape.",
    429: f"{OPEN_REQUESTS} requests are already waiting.",
    503: "Another process is writing to the index, or a file of the triage folder needs mending.",
    507: "The index cannot be written.",
}


def create_app(service: Service, api_key: str | None = None, hosts: tuple[str, ...] | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = FastAPI(title="KeyGen2Vec", version=__version__, lifespan=lifespan, redoc_url=None)
    page_pass = secrets.token_urlsafe()

    @app.get("/health")
    async def health() -> schemas.Health:
        return schemas.Health(status="ok", answers=service.answers)

    responses: Any = {code: {"model": schemas.Failure, "description": text} for code, text in FAILURES.items()}
    for router in (
        model_routes(service),
        index_routes(service),
        folder_routes(service),
        desk_routes(service, page_pass),
    ):
        app.include_router(router, responses=responses)
    for kind in (UserError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, api_key=api_key, hosts=hosts, page_pass=page_pass)
    if api_key:
        _document_the_key(app)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        if "json" not in request.headers.get("content-type", ""):
            return failure(422, "Send a JSON body, with `Content-Type: application/json`.")
        causes = (f"{'.'.join(map(str, fault['loc'][1:3])) or 'body'}: {fault['msg']}" for fault in error.errors()[:3])
        return failure(422, "; ".join(causes))
    if isinstance(error, HTTPException):
        response = failure(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    return failure(503 if isinstance(error, IndexBusy) else 507 if isinstance(error, CannotWrite) else 400, str(error))


def _document_the_key(app: FastAPI) -> None:
    """The guard checks it, before any body is read, so no route declares it."""
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path in schema["paths"].keys() - {*OPEN_PATHS, WEBHOOK}:
        for operation in schema["paths"][path].values():
            operation["security"] = [{"key": []}]
