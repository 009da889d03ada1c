import logging
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import numpy as np
import openai
import pytest
from facet_support import facet_model_folder

from keygen2vec import Index, load_model, tag_texts
from keygen2vec.serving.service import Service

TEXTS = ["Why is my dough flat? yeast", "thorn petal prune", "café " * 99, ""]
CRASH = "mower blade engine stalls with error 0x80070005 `<img src=x onerror=window.ran=1>`"


@pytest.mark.parametrize("encoding", [openai.omit, "float"])  # left out, the client asks for base64
def test_the_openai_client_gets_the_models_vectors(service, serving, encoding):
    with serving(service, api_key="secret") as client:
        api, model = openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="secret"), service.current().model
        embeddings = api.embeddings
        assert [each.id for each in api.models.list()] == ["search", "topic"]
        for name, task in {"any": "search", "search": "search", "topic": "topic"}.items():
            answer = embeddings.create(input=TEXTS, model=name, encoding_format=encoding)
            np.testing.assert_allclose(
                [row.embedding for row in answer.data], model.encode(TEXTS, task=task), atol=1e-6
            )
        assert answer.usage.total_tokens == sum(map(len, model.tokenize(TEXTS)))
        assert len(embeddings.create(input=["a"] * 2048, model="any").data) == 2048
        assert len(embeddings.create(input="one text", model="any").data) == 1
        with pytest.raises(openai.BadRequestError, match="32 dimensions"):
            embeddings.create(input="a", model="any", dimensions=8)
        with pytest.raises(openai.AuthenticationError):
            openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="wrong").embeddings.create(input="a", model="any")


def test_tags_and_topics_are_those_of_the_functions(client, service):
    tags = client.post("/tags", json={"texts": TEXTS, "top_k": 2}).json()["results"]
    assert tags == tag_texts(service.current().model, TEXTS, top_k=2) and tags[0][0]["tag"] == "bread" and tags[3] == []
    topics = client.post("/topics", json={"texts": TEXTS}).json()["results"]
    assert (
        topics == list(map(asdict, service.current().topics.assign(TEXTS)))
        and topics[0]["cluster"] != topics[1]["cluster"]
    )


def test_one_call_triages_a_ticket(client):
    copy, blank = client.post("/triage", json={"texts": [CRASH, ""]}).json()["results"]
    assert copy["tags"][0]["tag"] == "machine" and copy["duplicates"][0]["id"] == "T-1" and copy["topic"]["name"]
    assert (blank["tags"], blank["duplicates"], blank["topic"]["cluster"]) == ([], [], -1)


def test_the_shortlist_is_given_though_nothing_is_likely(client):
    (answer,) = client.post("/triage", json={"texts": ["the blade of a compiler"], "authors": ["ada"]}).json()[
        "results"
    ]
    assert answer["duplicates"] == [] and len(answer["shortlist"]) == 5
    assert all(hit["relation"] and hit["text"] for hit in answer["shortlist"])


def test_a_link_is_recorded_and_forgotten(client, index):
    client.put("/documents/T-2", json={"text": CRASH})
    assert client.post("/links", json={"a": "T-2", "b": "T-1", "duplicate": False}).status_code == 200
    with Index(index) as reopened:
        assert reopened.decisions() == [("T-2", "T-1", False)]
    assert [client.delete("/links", params={"a": "T-1", "b": "T-2"}).status_code for _ in range(2)] == [200, 404]


def test_a_document_is_put_found_filtered_and_deleted(client, index):
    address, body = (
        "/documents/web/42%20é",
        {"text": "Kiln shows E0308", "keywords": ["kiln"], "columns": {"s": "open"}},
    )

    def found(**filters):
        return [hit["id"] for hit in client.post("/search", json={"query": "E0308", **filters}).json()["results"]]

    assert client.put(address, json=body | {"date": "2024-03-12T16:05:00+01:00"}).json()["added"] == 1
    assert client.put(address, json=body).json()["unchanged"] == 1
    assert client.get(address).json() == body | {
        "id": "web/42 é",
        "date": "2024-03-12T15:05:00Z",
        "author": None,
        "closed": None,
    }
    assert found()[0] == "web/42 é" and found(tags=["kiln"], columns={"s": "open"}) == ["web/42 é"]
    assert found(since="2025-01-01") == []
    assert client.post("/match", json={"texts": ["kiln shows E0308 again"]}).json()["results"][0][0]["id"] == "web/42 é"
    assert [client.delete(address).status_code for _ in range(2)] == [200, 404]
    with Index(index) as reopened:
        assert reopened.get("web/42 é") is None


def test_a_put_changes_only_what_it_gives_and_reads_dates_as_a_file_does(client):
    first = {"text": "kiln", "keywords": ["a"], "columns": {"s": "open"}, "author": "ada", "closed": "2024-04-01"}
    for date in (20240312, "45363", "12 März 2024"):
        client.put("/documents/k", json=first | {"date": date}).raise_for_status()
        assert client.get("/documents/k").json()["date"] == "2024-03-12T00:00:00Z"
    before = client.get("/documents/k").json()
    client.put("/documents/k", json={"text": "kiln cracks"})
    assert client.get("/documents/k").json() == before | {"text": "kiln cracks"}
    client.put("/documents/k", json={"closed": None, "keywords": []})
    assert client.get("/documents/k").json() == before | {"text": "kiln cracks", "closed": None, "keywords": []}
    assert client.put("/documents/k", json={"date": "03/04/2024"}).status_code == 400
    assert client.put("/documents/other", json={"keywords": ["a"]}).status_code == 400


def test_a_ticket_dated_in_a_zone_ahead_is_still_found(client):
    ahead = datetime.now(UTC) + timedelta(minutes=50)
    client.put("/documents/k", json={"text": "kiln cracks", "date": f"{ahead:%Y-%m-%d %H:%M}"})
    assert client.post("/triage", json={"texts": ["kiln cracks"]}).json()["results"][0]["duplicates"][0]["id"] == "k"


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("/tags", {"text": "a"}, 422, "texts: Field required"),
        ("/tags", {"texts": "a"}, 422, "valid list"),
        ("/tags", {"texts": ["a"], "top_k": 0}, 422, "top_k"),
        ("/tags", {"texts": ["a"] * 257}, 422, "at most 256"),
        ("/tags", {"texts": ["a"], "precision": 0.8, "threshold": 0.5}, 400, "either"),
        ("/triage", {"texts": ["a"], "authors": []}, 422, "1 texts and 0 authors"),
        ("/links", {"a": "T-1", "b": "nope"}, 400, "no document with the id nope"),
        ("/v1/embeddings", {"input": [[1, 2]]}, 422, "input"),
        ("/search", {"query": " "}, 400, "empty"),
        ("/search", {"query": "a", "tag": ["x"]}, 422, "tag: Extra"),
        ("/search", {"query": "a", "columns": {"nope": "x"}}, 400, "no column"),
    ],
)
def test_bad_input_is_refused_with_its_cause(client, route, body, status, cause):
    answer = client.post(route, json=body)
    assert answer.status_code == status and cause in answer.json()["error"]["message"]


def test_half_an_emoji_is_read_and_broken_json_is_named(client):
    headers = {"content-type": "application/json"}
    assert client.post("/triage", content=rb'{"texts": ["dough \ud83d"]}', headers=headers).status_code == 200
    assert "JSON" in client.post("/tags", content=b"{", headers=headers).json()["error"]["message"]
    assert "Content-Type" in client.post("/tags", data={"texts": "a"}).json()["error"]["message"]


def test_a_facets_model_serves_embeddings_alone(serving):
    with serving(Service(facet_model_folder(), None, None)) as client:
        vector = client.post("/v1/embeddings", json={"input": "lamb stew"}).json()["data"][0]["embedding"]
        np.testing.assert_allclose(vector, load_model(facet_model_folder()).encode("lamb stew")[0], atol=1e-6)
        assert client.get("/health").json() == {"status": "ok", "answers": ["embeddings"]}
        assert {client.post(route, json={"texts": ["a"]}).status_code for route in ("/tags", "/match", "/topics")} == {
            404
        }
        assert [each["id"] for each in client.get("/v1/models").json()["data"]] == ["topic"]
        (answer,) = client.post("/triage", json={"texts": ["a"]}).json()["results"]
        assert answer == dict.fromkeys(["tags", "shortlist", "duplicates", "topic"]) | {"fields": {}, "actions": []}
        assert {client.get(route).status_code for route in ("/queue", "/trust", "/desk/trust", "/desk/topics")} == {404}


def test_no_users_text_reaches_the_log(client, service, monkeypatch, caplog):
    def fail(texts, **_):
        raise RuntimeError(texts[0])

    caplog.set_level(logging.INFO)
    caplog.set_level(logging.ERROR, "httpx")
    monkeypatch.setattr(service.current().model, "encode", fail)
    assert client.post("/v1/embeddings", json={"input": "confidential"}).status_code == 500
    client.put("/documents/confidential", json={"text": "confidential", "date": "confidential"})
    client.post("/search", json={"query": "confidential", "since": "confidential"})
    assert "RuntimeError" in caplog.text and "confidential" not in caplog.text
