"""What a request must pass before a route sees it: the key or the host, the size, and a place in the queue."""

import asyncio
import logging
import traceback
from hmac import compare_digest

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

logger = logging.getLogger(__name__)

BODY_BYTES = 4_000_000
BODY_SECONDS = 30  # for a body to arrive
TEXTS, EMBEDDED_TEXTS = 256, 2048  # in one request; the second is OpenAI's
TOP_K = 100
OPEN_REQUESTS = 128  # running or waiting
WRITER_SECONDS = 60  # for another process to finish writing to the index

KEY_VARIABLE = "KEYGEN2VEC_API_KEY"
OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")  # they show nothing of the user's
WEBHOOK = "/webhook"  # its signature is its key
TOPICS_PAGE, TRUST_PAGE = PAGES = ("/desk/topics", "/desk/trust")
PASS_COOKIE = "keygen2vec-pages"


def failure(status: int, message: str) -> JSONResponse:
    kind = "invalid_request_error" if status < 500 else "server_error"
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
    error = {"message": message.encode(errors="replace").decode(), "type": kind, "param": None, "code": None}
    return JSONResponse({"error": error}, status, headers.get(status))


class Guard:
    """Middleware that refuses a request before its body is parsed.

    Args:
        app: the routes.
        api_key: what `Authorization: Bearer` must give, if anything.
        hosts: the only names that requests may be addressed to. Without a key, this keeps out a web page that has
            pointed its own name at this machine.
        page_pass: a cookie that opens the `PAGES`, and nothing else, in place of the key.
    """

    def __init__(self, app: ASGIApp, api_key: str | None, hosts: tuple[str, ...] | None, page_pass: str) -> None:
        self.app, self.hosts, self.open_requests = app, hosts, 0
        self.key, self.page_pass = api_key.encode() if api_key else None, page_pass.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["path"] in OPEN_PATHS and scope["method"] in ("GET", "HEAD")):
            return await self.app(scope, receive, send)
        if refusal := self._refusal(Request(scope)):
            return await refusal(scope, receive, send)
        self.open_requests += 1
        try:
            await self._pass_on(scope, receive, send)
        except Exception as error:  # its message may quote a user's text, so only its place is logged
            places = traceback.extract_tb(error.__traceback__)[-4:]
            logger.error("%s at %s", type(error).__name__, " > ".join(f"{p.filename}:{p.lineno}" for p in places))
            await failure(500, f"The server failed with {type(error).__name__}.")(scope, receive, send)
        finally:
            self.open_requests -= 1

    def _refusal(self, request: Request) -> Response | None:
        if request.scope["path"] != WEBHOOK and (refusal := self._refusal_of_sender(request)):
            return refusal
        if int(request.headers.get("content-length", "0")) > BODY_BYTES:
            return _too_large()
        if self.open_requests >= OPEN_REQUESTS:
            return failure(429, f"{OPEN_REQUESTS} requests are already waiting. Try again in a moment.")
        return None

    def _refusal_of_sender(self, request: Request) -> Response | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if self.key and not (scheme.lower() == "bearer" and compare_digest(token.encode("latin-1"), self.key)):
            if request.scope["path"] not in PAGES:
                return failure(401, "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`.")
            if not compare_digest(request.cookies.get(PASS_COOKIE, "").encode(), self.page_pass):
                return RedirectResponse("../", 303)  # the desk asks for the key
        host = request.headers.get("host", "").lower()
        if self.hosts and host not in self.hosts and host.rpartition(":")[0] not in self.hosts:
            return failure(403, f"With no key, this server answers only to {self.hosts[0]}. Set {KEY_VARIABLE}.")
        return None

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A body that comes in chunks states no length, so it is counted as it arrives."""
        body = bytearray()
        message: Message = {"more_body": True}
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while message.get("more_body") and len(body) <= BODY_BYTES:
                    message = await receive()
                    body += message.get("body", b"")
        except TimeoutError:
            return await failure(408, f"The body took over {BODY_SECONDS} seconds.")(scope, receive, send)
        if len(body) > BODY_BYTES:
            return await _too_large()(scope, receive, send)
        unread: list[Message] = [{**message, "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self.app(scope, replay, send)


def _too_large() -> JSONResponse:
    return failure(413, f"The body has over {BODY_BYTES:,} bytes. Send fewer or shorter texts.")
