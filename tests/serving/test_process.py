"""The real command, stopped politely and not."""

import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from keygen2vec import Index

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")]


@contextmanager
def running(*arguments):
    command = [sys.executable, "-m", "keygen2vec", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if "Listening" in line)
            yield process, int(re.search(r"http://127\.0\.0\.1:(\d+)", line)[1])
        finally:
            process.kill()


def test_sigterm_finishes_what_was_accepted(trained_model):
    body = json.dumps({"texts": ["dough yeast"]}).encode()
    head = "POST /tags HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nExpect: 100-continue\r\n"
    with running(trained_model) as (process, port), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
        assert b"100 Continue" in connection.recv(100)
        process.send_signal(signal.SIGTERM)
        with pytest.raises(ConnectionError):
            while True:
                socket.create_connection(("127.0.0.1", port)).close()
        connection.sendall(body)
        assert b'"bread"' in connection.makefile("rb").read()
        assert process.wait(60) == 0


def test_an_acknowledged_put_survives_a_kill(trained_model, index):
    with running(trained_model, "--index", index) as (process, port):
        answer = httpx.put(f"http://127.0.0.1:{port}/documents/new", json={"text": "kiln"}, timeout=60, trust_env=False)
        process.kill()
        assert answer.status_code == 200 and "kiln" not in process.stderr.read()
    with Index(index) as reopened:
        assert reopened.search("kiln")[0].id == "new"
