"""A stand-in for one repository of GitHub, on loopback. Tests play its people by calling its methods."""

import json
import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "ghs_onlyForTests"
REPOSITORY = "team/app"
BY_ID = "/repositories/7"  # how GitHub's links name a repository
LINK = "https://example.com/unused"
USER_LINKS = ("avatar", "events", "followers", "following", "gists", "html", "organizations", "received_events")


class Reply(NamedTuple):
    status: int
    body: Any = None
    headers: dict = {}


class Exchange(NamedTuple):
    method: str
    path: str
    query: dict
    body: Any
    reply: Reply
    is_fault: bool


class Fault(NamedTuple):
    """Answers the next request whose "METHOD path" matches. A `late` one lets the request take effect first."""

    pattern: str
    reply: Reply
    late: bool = False


def user(login):
    links = {f"{name}_url": LINK for name in (*USER_LINKS, "repos", "starred", "subscriptions")}
    return {
        "login": login,
        "id": 1,
        "node_id": "U",
        "url": LINK,
        "gravatar_id": "",
        "type": "User",
        "site_admin": False,
    } | links


def error(status, message, **headers):
    return Reply(status, {"message": message}, {name.replace("_", "-"): str(value) for name, value in headers.items()})


class GitHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = self.link_root = f"http://127.0.0.1:{self.server_port}"
        self.issues, self.labels, self.events, self.comments = {}, {}, {}, {}
        self.originals, self.gone = {}, {}  # by number: (repository, number), and a status
        self.faults, self.exchanges, self.tokens = [], [], []
        self.ahead, self._ids, self.lock = timedelta(), count(1000), threading.Lock()

    @property
    def clock(self):
        return datetime.now(UTC) + self.ahead

    @property
    def now(self):
        return f"{self.clock:%Y-%m-%dT%H:%M:%SZ}"

    @property
    def writes(self):
        return [each for each in self.exchanges if each.method != "GET" and each.path != "/graphql"]

    def let_pass(self, seconds):
        self.ahead += timedelta(seconds=seconds)

    def file(self, text, labels=(), date=None, author="someone", **others):
        """Gives its number."""
        number, (title, _, body) = max([0, *self.issues, *self.gone]) + 1, text.partition("\n")
        links = {f"{name}_url": LINK for name in ("comments", "events", "labels", "repository")}
        self.issues[number] = links | {
            **{"id": number, "node_id": f"I_{number}", "number": number, "url": LINK, "html_url": f"{LINK}/{number}"},
            **{"title": title, "body": body or None, "user": author and user(author), "comments": 0, "locked": False},
            **{"labels": list(map(self.label, labels)), "assignee": None, "milestone": None, "state": "open"},
            **{"created_at": date or self.now, "updated_at": date or self.now, "closed_at": None, **others},
        }
        self.events[number], self.comments[number] = [], []
        return number

    def file_pull_request(self, text):
        return self.file(text, pull_request=dict.fromkeys(["url", "html_url", "diff_url", "patch_url"], LINK))

    def label(self, name):
        blank = dict.fromkeys(["description", "archived_at", "archived_by"])
        new = {"id": next(self._ids), "node_id": "L", "url": LINK, "name": name, "color": "ffffff", "default": False}
        return self.labels.setdefault(name, new | blank)

    def labels_of(self, number):
        return {label["name"] for label in self.issues[number]["labels"]}

    def edit(self, number, **changes):
        self.issues[number].update(changes, updated_at=self.now)

    def close(self, number, duplicate_of=None, repository=REPOSITORY):
        self.edit(number, state="closed", closed_at=self.now, state_reason="duplicate" if duplicate_of else "completed")
        self.originals[number] = duplicate_of and {"number": duplicate_of, "repository": {"nameWithOwner": repository}}

    def set_label(self, number, name, on=True):
        if (name in self.labels_of(number)) != on:
            others = [label for label in self.issues[number]["labels"] if label["name"] != name]
            self.edit(number, labels=others + [self.label(name)] * on)
            event = {"event": "labeled" if on else "unlabeled", "label": {"name": name, "color": "ffffff"}}
            blank = dict.fromkeys(["commit_id", "commit_url", "performed_via_github_app"])
            self.events[number].append(self._record() | event | blank | {"actor": user("someone")})

    def comment(self, number, body):
        links = {"html_url": LINK, "issue_url": LINK}
        self.comments[number].append(
            self._record() | links | {"body": body, "user": user("someone"), "updated_at": self.now}
        )
        self.edit(number)
        return self.comments[number][-1]

    def delete(self, number, status=410):
        """One that was transferred has the status 301, or 404 if the token may not see where to."""
        del self.issues[number]
        self.gone[number] = status

    def answer(self, method, path, query, body, token):
        path = path.replace(BY_ID, f"/repos/{REPOSITORY}")
        fault = next((each for each in self.faults if re.search(each.pattern, f"{method} {path}")), None)
        if token not in (TOKEN, None) or (method != "GET" and not token):
            reply = error(401, f"Bad credentials: {token}")
        elif not fault or fault.late:
            reply = self._route(method, path, query, body)
        if fault:
            self.faults.remove(fault)
            reply = fault.reply
        self.tokens.append(token)
        self.exchanges.append(
            Exchange(
                method,
                path,
                query,
                body and json.loads(body),
                reply := _frozen(reply),
                bool(fault) or reply.status == 401,
            )
        )
        return reply

    def _record(self):
        return {"id": next(self._ids), "node_id": "N", "url": LINK, "created_at": self.now}

    def _route(self, method, path, query, body):
        body = body and json.loads(body)
        if path == "/graphql":
            return Reply(200, {"data": self._graphql(body["variables"])})
        parts = [
            int(part) if part.isdigit() else unquote(part)
            for part in path.removeprefix(f"/repos/{REPOSITORY}/").split("/")
        ]
        match method, *parts:
            case "GET", "issues":
                return self._page(path, query, self._listed(query))
            case "GET", "labels":
                return self._page(path, query, list(self.labels.values()))
            case _, "issues", "comments", id:
                number, comment = next(
                    (n, each) for n, all in self.comments.items() for each in all if each["id"] == id
                )
                if method == "DELETE":
                    self.comments[number].remove(comment)
                    return Reply(204)
                comment.update(body)
                return Reply(200, comment)
            case _, "issues", number, *_ if number not in self.issues:
                return error(self.gone.get(number, 404), "Gone", location=f"{self.url}/repositories/8/issues/1")
            case "GET", "issues", number:
                return Reply(200, self.issues[number])
            case "GET", "issues", number, "events" | "comments" as kind:
                return self._page(path, query, getattr(self, kind)[number])
            case "POST", "issues", number, "comments":
                return Reply(201, self.comment(number, body["body"]))
            case "POST", "issues", number, "labels":
                for name in body["labels"]:
                    self.set_label(number, name)
                return Reply(200, self.issues[number]["labels"])
            case "DELETE", "issues", number, "labels", name if str(name) in self.labels_of(number):
                self.set_label(number, str(name), on=False)
                return Reply(200, self.issues[number]["labels"])
        return error(404, "Not Found")

    def _listed(self, query):
        state, since = query.get("state", "open"), query.get("since", "")
        found = [
            each for each in self.issues.values() if state in ("all", each["state"]) and each["updated_at"] >= since
        ]
        return found if query.get("direction") == "asc" else found[::-1]

    def _page(self, path, query, items):
        """As on GitHub, the link has a cursor, and a page's number alone does not reach far."""
        if "page" in query and "after" not in query:
            return error(422, "Pagination with the page parameter is not supported for large datasets.")
        start = int(query.get("after", 0))
        end = start + min(int(query.get("per_page", 30)), 100)
        link = f"{self.link_root}{path.replace(f'/repos/{REPOSITORY}', BY_ID)}?{urlencode(query | {'after': end})}"
        return Reply(200, items[start:end], {"link": f'<{link}>; rel="next"'} if end < len(items) else {})

    def _graphql(self, variables):
        if "ids" not in variables:
            total = sum("pull_request" not in issue for issue in self.issues.values())
            return {"repository": {"issues": {"totalCount": total}}}
        assert len(variables["ids"]) <= 100
        numbers = [int(id.removeprefix("I_")) for id in variables["ids"]]
        return {"nodes": [{"number": number, "duplicateOf": self.originals.get(number)} for number in numbers]}


def _frozen(reply):
    return reply._replace(body=json.loads(json.dumps(reply.body)))


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0))) or None
        token = self.headers.get("authorization", "").removeprefix("Bearer ") or None
        with self.server.lock:
            reply = self.server.answer(self.command, url.path, dict(parse_qsl(url.query)), body, token)
        if reply.status:  # 0 hangs up
            content = b"" if reply.body is None else json.dumps(reply.body).encode()
            self.send_response_only(reply.status)
            own = {"date": format_datetime(self.server.clock, usegmt=True), "content-length": len(content)}
            for name, value in (own | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = respond


@contextmanager
def running_github():
    with GitHub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
