"""Serving a triage folder."""

import hmac
import re
from dataclasses import asdict

import pytest
from triage_support import ticket, tickets

from keygen2vec import Desk, Tagger, TriageFolder, UserError, load_model, run_triage
from keygen2vec.serving.desk.differences import read_side_by_side
from keygen2vec.serving.service import Service
from keygen2vec.tagging.trust import judge

TEXTS = [ticket(number)["text"] for number in (301, 302)]


@pytest.fixture
def client(folder, serving):
    with serving(Service(folder)) as client:
        yield client


def edit_settings(folder, name, value):
    path = folder / "triage.yaml"
    path.write_text(re.sub(rf"(?m)^{name}:.*", f"{name}: {value}", path.read_text()))


def waiting(client):
    return [each["id"] for each in client.get("/queue").json()["results"]]


def test_fields_and_trust_are_those_of_the_functions(client, folder):
    model, body = load_model(folder / "model"), {"texts": TEXTS, "authors": ["user1", None], "precision": 0.8}
    expected = Tagger(model, precision=0.8)(TEXTS, ["user1", None])
    assert client.post("/fields", json=body).json()["results"] == [answer["fields"] for answer in expected]
    answer = client.post("/triage", json=body).json()["results"][0]
    assert {name: answer[name] for name in ("tags", "fields")} == expected[0]
    assert answer["fields"]["priority"]["value"] is None
    assert client.get("/trust", params={"precision": 0.8}).json() == asdict(judge(model, 0.8))
    unfiltered = client.post("/triage", json={"texts": TEXTS}).json()["results"][0]["fields"]
    assert unfiltered["team"]["value"] == ticket(301)["team"] and unfiltered["priority"]["safe"] is False


def test_a_ticket_joins_the_queue_is_decided_and_comes_back(client, folder):
    client.put("/documents/new", json={"text": TEXTS[0]})
    assert waiting(client) == ["new", "260", "259", "258"]
    number = client.post("/decisions", json={"id": "new", "fields": {"team": "Legal"}}).json()["number"]
    with TriageFolder(folder) as reopened:
        assert [(each.ticket, each.fields) for each in Desk(reopened).decisions()] == [("new", {"team": "Legal"})]
    assert "new" not in waiting(client)
    assert [client.delete(f"/decisions/{number}").status_code for _ in range(2)] == [200, 400]
    assert "new" in waiting(client)
    client.delete("/documents/new")
    assert client.get("/queue").json()["waiting"] == 3


@pytest.mark.slow
def test_a_model_that_learnt_from_decisions_is_served_with_no_restart(client, folder):
    later = [row | {"team": None} for row in tickets(60, first=261)]
    edit_settings(folder, "retrain_after", 0)
    run_triage(folder, later)
    for row in later:
        team = "Bakery" if "area/cooking" in row["keywords"] else ticket(int(row["id"]))["team"]
        client.post("/decisions", json={"id": row["id"], "fields": {"team": team}}).raise_for_status()

    def teams():
        return client.post("/desk/review", json={"id": "260"}).json()["choices"]["team"]

    assert "Bakery" not in teams()
    edit_settings(folder, "retrain_after", 10)
    run_triage(folder, later)
    assert "Bakery" in teams()


def test_a_mistake_in_the_settings_is_named_until_it_is_mended(client, folder):
    settings = (folder / "triage.yaml").read_text()
    (folder / "triage.yaml").write_text(settings + "\nprecission: 0.9\n")
    answer = client.post("/tags", json={"texts": TEXTS})
    assert answer.status_code == 503 and "precission" in answer.json()["error"]["message"]
    assert client.get("/").status_code == 200
    (folder / "triage.yaml").write_text(settings)
    assert client.post("/tags", json={"texts": TEXTS}).status_code == 200


def test_a_webhook_needs_its_signature_and_no_key(folder, serving, monkeypatch):
    edit_settings(folder, "source", "gitea:http://127.0.0.1/me/app")  # a ping is answered with no call to it
    monkeypatch.setenv("KEYGEN2VEC_WEBHOOK_SECRET", "shared")
    signed = {"x-hub-signature-256": "sha256=" + hmac.new(b"shared", b"{}", "sha256").hexdigest()}
    with serving(Service(folder), api_key="secret", hosts=("localhost",)) as client:
        assert client.post("/webhook", content=b"{}", headers=signed).status_code == 200
        assert client.post("/webhook", content=b"{ }", headers=signed).status_code == 401
        assert client.post("/webhook", content=b"{}", headers={"authorization": "Bearer secret"}).status_code == 401


def test_options_that_do_not_suit_what_is_served_are_refused(folder, index):
    with pytest.raises(UserError, match="needs a folder"):
        Service(folder / "model", apply=True)
    with pytest.raises(UserError, match="its own index"):
        Service(folder, index)


def test_the_words_that_the_other_ticket_lacks_are_marked():
    first, second = read_side_by_side(
        ["iOS: the App won't start\n<p>On iPad 2</p>", "Android: the app crashes\n**On** 2"]
    )
    assert first == (["", "iOS", ": the App ", "won't start", ""], ["On ", "iPad", " 2"])
    assert second == (["", "Android", ": the app ", "crashes", ""], ["On 2"])
    assert read_side_by_side(["我的手机坏了", "我的电脑坏了"])[0].title == ["我的", "手机", "坏了"]
    assert read_side_by_side(["Alone\nwith a body"]) == [(["Alone"], ["with a body"])]
