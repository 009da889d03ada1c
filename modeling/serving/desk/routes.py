"""The desk's page, the pages that it leads to, and what only its scripts ask for."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from ...data.document import Document
from ...data.fields import field_value
from ...tagging.report import render_tag_report, report_tags
from ...topics.result import PAGE_NAME
from ...triage.actions import is_named
from ...utils.pages import in_words, render, with_links
from ..guard import PASS_COOKIE, TOPICS_PAGE, TRUST_PAGE
from ..schemas import Body, Text
from ..service import Options, Service, fields_of
from .differences import read_side_by_side

# A page's own policy cannot forbid a frame, in which another site could steer a person's clicks.
HEADERS = {"Content-Security-Policy": "frame-ancestors 'none'", "Cache-Control": "no-store"}


class ReviewRequest(Body):
    """A stored ticket's id, or a pasted text."""

    id: Text | None = None
    text: Text = ""
    author: Text | None = None


class ReadRequest(Body):
    texts: list[Text] = Field(min_length=1, max_length=2)


def desk_routes(service: Service, page_pass: str) -> APIRouter:
    """`page_pass` is the cookie with which a link opens the other pages, since a link cannot send the key."""
    router = APIRouter(include_in_schema=False)
    desk = render("serving/desk/desk.html", chances=[in_words(percent / 100) for percent in range(101)])

    def linked(page: str, path: str) -> HTMLResponse:
        root = "./" if path == "/" else "../"  # relative, as a proxy may add a prefix
        names = {root + other[1:]: name for other, name in _pages(service).items()}
        return HTMLResponse(with_links(page, names, root + path[1:]), headers=HEADERS)

    @router.get("/")
    def home() -> HTMLResponse:
        return linked(desk, "/")

    @router.get(TOPICS_PAGE)
    def topics_page() -> HTMLResponse:
        if (path := _topics_file(service)) is None:
            raise HTTPException(404, "This server has no topics page. Start it with --topics.")
        return linked(path.read_text(encoding="utf-8"), TOPICS_PAGE)

    @router.get(TRUST_PAGE)
    def trust_page() -> HTMLResponse:
        if service.folder and service.folder.trust_page.is_file():
            return linked(service.folder.trust_page.read_text(encoding="utf-8"), TRUST_PAGE)
        return linked(render_tag_report(report_tags(service.tagger(Options()).model)), TRUST_PAGE)

    @router.get("/desk/setup")
    def setup(response: Response) -> dict[str, Any]:
        response.set_cookie(PASS_COOKIE, page_pass, path=None, httponly=True, samesite="strict")
        now, answers = service.current(), service.answers
        return {
            "index": "index" in answers,
            "queue": "queue" in answers,
            "tags": service.tagger(Options()).model.all_tags if "tags" in answers else [],
            "columns": now.index.other_columns if now.index is not None else [],
        }

    @router.post("/desk/review")
    def review(request: ReviewRequest) -> dict[str, Any]:
        """A ticket with the model's answer, beside what people have set on it."""
        ticket = service.document(request.id) if request.id else Document("", request.text, author=request.author)
        triager = service.triager(Options(explain=True))
        choices, verdicts = fields_of(triager.model), triager.trust.fields if triager.trust else []
        decisions = service.index.decisions() if ticket.id else []
        return {
            "ticket": ticket,
            "answer": triager([ticket])[0],
            "values": {name: field_value(ticket, name) for name in choices},
            "tags": [tag for tag in ticket.keywords if not is_named(tag, list(choices))],
            "links": [each._asdict() for each in decisions if ticket.id in (each.duplicate, each.original)],
            "choices": choices,
            "doubts": {each.field: each.reason for each in verdicts if each.safe == "no"},
        }

    @router.post("/desk/read")
    def read(request: ReadRequest) -> dict[str, Any]:
        return {"results": [reading._asdict() for reading in read_side_by_side(request.texts)]}

    return router


def _pages(service: Service) -> dict[str, str]:
    trust = service.trust
    others = {TOPICS_PAGE: _topics_file(service) and "Topics", TRUST_PAGE: trust and trust.documents and "Trust"}
    return {"/": "Desk"} | {path: str(name) for path, name in others.items() if name}


def _topics_file(service: Service) -> Path | None:
    path = Path(service.topics_path, PAGE_NAME) if service.topics_path else None
    return path if path and path.is_file() else None
