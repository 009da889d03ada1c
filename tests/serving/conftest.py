import shutil
import threading
import time
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from support import make_documents, write_jsonl
from triage_support import TINY, as_filed, documents, tickets

from keygen2vec import TriageFolder, build_index, cluster_documents, init_triage, load_model
from keygen2vec.serving.app import create_app
from keygen2vec.serving.service import Service

CRASH = "Mower blade engine stalls with error 0x80070005 `<img src=x onerror=window.ran=1>`"


@pytest.fixture(scope="session")
def stored(trained_model, tmp_path_factory):
    """An index and topics of the test corpus, with one ticket that stands out."""
    folder, model = tmp_path_factory.mktemp("stored"), load_model(trained_model)
    rows = [*make_documents(90), {"id": "T-1", "text": CRASH, "keywords": ["machine"], "topic": "garden"}]
    build_index(model, rows, folder / "index").close()
    cluster_documents(model, rows, clusters=3).save(folder / "topics")
    return folder


@pytest.fixture
def index(stored, tmp_path):
    return shutil.copytree(stored / "index", tmp_path / "index")


@pytest.fixture
def service(trained_model, stored, index):
    return Service(trained_model, index, stored / "topics")


@pytest.fixture(scope="session")
def first_folder(tiny_backbone, tmp_path_factory):
    """A triage folder in which 258 to 260 wait. 260 is a copy of 253."""
    root = tmp_path_factory.mktemp("triage")
    export = write_jsonl(root / "tickets.jsonl", tickets(257))
    init_triage(export, root / "folder", fields=["area/*", "team", "priority"], backbone=tiny_backbone, **TINY)
    with TriageFolder(root / "folder") as folder:
        folder.receive(documents(as_filed(tickets(3, first=258))))
    return root / "folder"


@pytest.fixture
def folder(first_folder, tmp_path):
    return shutil.copytree(first_folder, tmp_path / "folder")


@contextmanager
def _serving(service, **guards):
    server = uvicorn.Server(uvicorn.Config(create_app(service, **guards), port=0, log_config=None, access_log=False))
    thread = threading.Thread(target=server.run)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    try:
        url = f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture
def serving():
    """`with serving(service) as client`: a real server on loopback, in a thread."""
    return _serving


@pytest.fixture
def client(service):
    with _serving(service) as client:
        yield client
