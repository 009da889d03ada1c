"""Hub data sets, through the real client and a stand-in server on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

import pytest
from huggingface_hub import HfFileSystem, constants

from keygen2vec import UserError
from keygen2vec.data import iter_documents, list_splits, load_documents
from keygen2vec.data.hub import _config_files

COMMIT = "a" * 40
LABELS = [{"name": "keywords", "sequence": {"class_label": {"names": {"0": "tea", "1": "coffee"}}}}]
REPOS = {
    "someone/plain": ({}, {"train.csv": b"id;text;tags\n007;first;3.10\n", "test.csv": b"text\nsecond\n"}),
    "someone/configured": (
        {
            "configs": [
                {"config_name": "en", "data_files": [{"split": "dev", "path": "en/*"}]},
                {"config_name": "de", "data_files": "de/*"},
            ],
            "dataset_info": [{"config_name": "en", "features": LABELS}],
        },
        {"en/a.jsonl": b'{"text": "english", "keywords": [1, 0]}', "de/a.jsonl": b'{"text": "deutsch"}'},
    ),
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        steps = unquote(urlparse(self.path).path).removeprefix("/api").split("/")
        repo, action = "/".join(steps[2:4]), steps[4:5]
        if repo not in REPOS:
            return self.reply(b"{}", 404, {"X-Error-Code": "RepoNotFound"})
        card, files = REPOS[repo]
        if action == ["resolve"]:
            content = files["/".join(steps[6:])]
            return self.reply(content, 200, {"ETag": hashlib.sha1(content).hexdigest(), "X-Repo-Commit": COMMIT})
        answer = {"id": repo, "sha": COMMIT, "cardData": card, "siblings": [{"rfilename": name} for name in files]}
        if action in (["tree"], ["paths-info"]):
            asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()).get("paths", files)
            answer = [{"type": "file", "path": name, "size": len(files[name]), "oid": COMMIT} for name in asked]
        self.reply(json.dumps(answer).encode(), 200, {})

    do_HEAD = do_POST = do_GET

    def reply(self, content, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *message):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.paths = []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    settings = {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    yield server
    HfFileSystem.clear_instance_cache()
    server.shutdown()
    server.server_close()


def test_cells_stay_text_and_other_splits_are_not_downloaded(hub):
    assert list_splits("someone/plain") == ["train", "test"]
    assert load_documents("someone/plain", split="train").to_dict() == {
        "id": ["007"],
        "text": ["first"],
        "keywords": [["3.10"]],
    }
    assert not any("test.csv" in path for path in hub.paths)


def test_streaming_stores_nothing(hub, tmp_path):
    assert [batch["text"] for batch in iter_documents("someone/plain")] == [["first", "second"]]
    assert not list(tmp_path.iterdir())


def test_the_card_gives_configurations_splits_and_label_names(hub):
    assert load_documents("someone/configured:en", split="validation")["keywords"][:] == [["coffee", "tea"]]
    assert load_documents("someone/configured:de", split="train")["text"][:] == ["deutsch"]
    with pytest.raises(UserError, match="configurations: en, de. Choose one, as in someone/configured:en"):
        load_documents("someone/configured")


def test_an_unknown_id_may_be_a_mistyped_path(hub):
    with pytest.raises(UserError, match="not a file or folder here, nor a data set on the Hub"):
        load_documents("someone/absent")


@pytest.mark.parametrize(
    ("pattern", "files"),
    [
        ("*.csv", ["train.csv"]),
        ("./train.csv", ["train.csv"]),
        ("**/train.csv", ["train.csv", "old/train.csv"]),
        ("d/*", ["d/pretrain.csv"]),
    ],
)
def test_a_cards_patterns_pick_the_files_that_datasets_picks(pattern, files):
    paths = ["train.csv", "old/train.csv", ".copies/train.csv", "d/pretrain.csv", "d/dataset_info.json"]
    assert _config_files({"data_files": pattern}, paths) == {"train": files}


def test_a_card_may_declare_both_validation_and_dev():
    declared = [{"split": name, "path": f"{name}.csv"} for name in ("validation", "dev")]
    found = _config_files({"data_files": declared}, ["validation.csv", "dev.csv"])
    assert found == {"validation": ["validation.csv"], "dev": ["dev.csv"]}
