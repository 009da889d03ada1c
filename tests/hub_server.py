"""A stand-in for the Hub on loopback: just enough of its API for the real client to upload and download."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

COMMIT = "c" * 40
TOKEN = "hf_stand_in_token"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.private = {}, {}, set()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body=b"", status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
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
            return self.reply({"errors": [], "warnings": []})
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
