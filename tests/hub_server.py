"""A stand-in for the Hub on loopback: just enough of its API for the real client to upload and download."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import yaml

COMMIT = "c" * 40
TOKEN = "hf_stand_in_token"
NAME = re.compile(r"(?:[\w-]+/)?[\w.-]+", re.ASCII)


def card_errors(card):
    """The checks that the Hub is reported to make on a card's metadata. It publishes no schema."""
    top = re.match(r"---\r?\n(.*?)\r?\n---", card, re.DOTALL)
    metadata = (top and yaml.safe_load(top[1])) or {}
    if not NAME.fullmatch(metadata.get("base_model", "unset")):
        yield f'"base_model" with value "{metadata["base_model"]}" is not valid. Use a model id'
    if metadata.get("license", "other") not in ("apache-2.0", "mit", "cc-by-4.0", "other"):
        yield '"license" must be one of [apache-2.0, mit, cc-by-4.0, other]'
    if len(metadata.get("short_description", "")) > 60:
        yield '"short_description" length must be less than or equal to 60 characters long'
    for model in metadata.get("model-index", []):
        for result in model["results"]:
            names = [model["name"], result["task"]["type"], *result["dataset"].values()]
            if not all(name and isinstance(name, str) for name in names):
                yield '"model-index" holds a name that must be a string, and is not allowed to be empty'
            elif not NAME.fullmatch(kind := result["dataset"]["type"]):
                yield f'"dataset.type" with value "{kind}" fails to match the required pattern'


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.private = {}, {}, set()
        self.refusals = {}  # a part of a path -> (status, message)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body=b"", status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), "X_Request_Id": "Root=1-stand-in", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_PUT(self):
        self.server.blobs[self.path.rsplit("/", 1)[1]] = self.body()
        self.reply()

    def do_POST(self):
        hub, path, body = self.server, urlparse(self.path).path, self.body()
        if path == "/api/validate-yaml":
            errors = [{"message": error} for error in card_errors(json.loads(body)["content"])]
            return self.reply({"errors": errors, "warnings": []}, 400 if errors else 200)
        for part, (status, message) in hub.refusals.items():
            if part in path:
                return self.reply({"error": message}, status, X_Error_Message=message)
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid credentials"}, 401)
        if path == "/api/repos/create":
            asked = json.loads(body)
            repo = f"{asked['organization']}/{asked['name']}"
            if repo not in hub.repos and (asked.get("private") or asked.get("visibility") == "private"):
                hub.private.add(repo)
            hub.repos.setdefault(repo, {})
            return self.reply({"url": f"{hub.url}/{'spaces/' * (asked.get('type') == 'space')}{repo}"})
        if "/preupload/" in path:
            names = [file["path"] for file in json.loads(body)["files"]]
            modes = {name: "lfs" if name.endswith(".safetensors") else "regular" for name in names}
            return self.reply(
                {"files": [{"path": n, "uploadMode": m, "shouldIgnore": False} for n, m in modes.items()]}
            )
        if path.endswith("/objects/batch"):
            wanted = json.loads(body)["objects"]
            return self.reply(
                {"objects": [o | {"actions": {"upload": {"href": f"{hub.url}/blob/{o['oid']}"}}} for o in wanted]}
            )
        repo = re.match(r"/api/\w+/(.+)/commit/", path)[1]
        for entry in map(json.loads, body.splitlines()):
            file = entry["value"]
            if entry["key"] in ("file", "lfsFile"):
                hub.repos[repo][file["path"]] = (
                    hub.blobs[file["oid"]] if "oid" in file else base64.b64decode(file["content"])
                )
        return self.reply({"commitOid": COMMIT, "commitUrl": f"{hub.url}/{repo}/commit/{COMMIT}"})

    def do_GET(self):
        route = re.match(r"(/api/\w+|/spaces)?/([^/]+/[^/]+)/?(\w*)/?[^/]*/?(.*)", unquote(urlparse(self.path).path))
        if not route or route[2] not in self.server.repos:
            return self.reply(status=404, X_Error_Code="RepoNotFound")
        _, repo, verb, name = route.groups()
        files = self.server.repos[repo]
        if verb in ("", "revision"):
            siblings = [{"rfilename": name} for name in files]
            return self.reply({"id": repo, "sha": COMMIT, "siblings": siblings, "private": repo in self.server.private})
        if verb == "tree" and not name:
            return self.reply([{"type": "file", "path": n, "size": len(c), "oid": _hash(c)} for n, c in files.items()])
        if name not in files:
            return self.reply(status=404, X_Error_Code="EntryNotFound", X_Repo_Commit=COMMIT)
        return self.reply(files[name], ETag=f'"{_hash(files[name])}"', X_Repo_Commit=COMMIT)

    do_HEAD = do_GET


def _hash(content):
    return hashlib.sha1(content).hexdigest()
