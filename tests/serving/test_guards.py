import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from keygen2vec import Document
from keygen2vec.scripts.cli import main
from keygen2vec.serving import guard
from keygen2vec.serving.batching import Batcher
from keygen2vec.serving.service import Service

ONE = {"texts": ["dough"]}


def test_a_key_guards_all_but_the_pages(service, serving):
    with serving(service, api_key="secret") as client:
        assert {client.get(path).status_code for path in ("/", "/health", "/docs", "/openapi.json")} == {200}
        for headers in ({}, {"authorization": "Bearer secre"}, {"authorization": "Bearer é".encode()}):
            assert client.post("/tags", json=ONE, headers=headers).status_code == 401
            assert client.delete("/documents/T-1", headers=headers).status_code == 401
        assert client.get("/documents/T-1", headers={"authorization": "Bearer secret"}).status_code == 200


def test_the_desks_cookie_opens_the_other_pages_and_nothing_else(service, serving):
    with serving(service, api_key="secret") as client:
        assert client.get("/desk/topics").status_code == 303 and client.get("/desk/setup").status_code == 401
        assert client.get("/desk/topics", headers={"cookie": "keygen2vec-pages=old"}).status_code == 303
        cookie = client.get("/desk/setup", headers={"authorization": "Bearer secret"}).headers["set-cookie"]
        headers = {"cookie": cookie.partition(";")[0]}
        assert "secret" not in cookie and "HttpOnly" in cookie
        assert 'href="../">Desk' in client.get("/desk/topics", headers=headers).text
        assert client.post("/desk/review", json={"id": "T-1"}, headers=headers).status_code == 401


def test_with_no_key_only_this_machines_names_are_answered(service, serving):
    with serving(service, hosts=("localhost", "127.0.0.1")) as client:
        assert client.post("/tags", json=ONE).status_code == 200
        assert client.post("/tags", json=ONE, headers={"host": "localhost.example:80"}).status_code == 403


def test_listening_beyond_loopback_needs_a_key_or_the_flag(capsys, monkeypatch):
    monkeypatch.setenv("KEYGEN2VEC_API_KEY", " ")
    assert main(["serve", "no-model", "--host", "0.0.0.0"]) == 2 and "--allow-no-key" in capsys.readouterr().err


def test_a_port_in_use_is_named(client, trained_model, capsys):
    assert main(["serve", str(trained_model), "--port", str(client.base_url.port)]) == 2
    assert "in use" in capsys.readouterr().err


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(client, monkeypatch):
    monkeypatch.setattr(guard, "BODY_BYTES", 1000)
    assert client.post("/tags", json={"texts": ["a" * 1000]}).status_code == 413
    assert client.post("/tags", content=iter([b" " * 600] * 2)).status_code == 413


def test_a_full_queue_refuses_at_once_and_recovers(service, serving, monkeypatch):
    entered, release, embed = threading.Event(), threading.Event(), service.embed
    monkeypatch.setattr(guard, "OPEN_REQUESTS", 1)
    service.batcher, service.embed = Batcher(), lambda *given: entered.set() or (release.wait(60) and embed(*given))
    with serving(service) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(client.post, "/v1/embeddings", json={"input": "a"})
        assert entered.wait(60)
        refused, health = client.post("/tags", json=ONE), client.get("/health")
        release.set()
        assert (refused.status_code, refused.headers["retry-after"], health.status_code) == (429, "1", 200)
        assert first.result().status_code == client.post("/tags", json=ONE).status_code == 200


@pytest.mark.parametrize("inline", [0, 1000])
def test_concurrent_requests_share_a_call_and_one_failure_stays_its_own(inline):
    calls = []

    def shout(documents, mark):
        calls.append(texts := [document.text for document in documents])
        return [text.upper() + mark for text in texts]

    async def send(*requests):
        batcher = Batcher(inline)
        runs = (batcher.run(shout, [Document("", text) for text in texts], mark) for texts, mark in requests)
        return await asyncio.gather(*runs, return_exceptions=True)

    assert asyncio.run(send((["a"], "!"), (["b"], "?"), (["c", "d"], "!"))) == [["A!"], ["B?"], ["C!", "D!"]]
    assert calls == [["a", "c", "d"], ["b"]]
    good, bad = asyncio.run(send((["a"], "!"), (["b"], 1)))
    assert good == ["A!"] and isinstance(bad, TypeError)
    good, bad = asyncio.run(send((["a"], "!"), ([[]], "!")))
    assert good == ["A!"] and isinstance(bad, AttributeError)


@pytest.mark.slow
def test_schemathesis_finds_no_failure_and_nothing_undocumented(folder, serving):
    with serving(Service(folder)) as client:
        check_every_route(client)


def check_every_route(client):
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    modes = schemathesis.GenerationMode

    @settings(max_examples=120, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(st.one_of(operation.as_strategy(modes.POSITIVE) for operation in operations))
    def check(case):
        checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
        case.call_and_validate(base_url=str(client.base_url), checks=checks)

    assert len(operations) == 20
    check()
