"""The real clients, running the snippets of docs/exports.md. `make clients` installs them."""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import evaluate
import httpx
import numpy as np
import pytest
import torch
from datasets import Dataset, DatasetDict
from launching import free_port
from support import TOPICS, make_documents, run_without_package

from keygen2vec import export_sentence_transformers, load_model, metric_path

ROOT = Path(__file__).parents[2]
SNIPPETS = re.findall("```python\n(.*?)```", (ROOT / "docs" / "exports.md").read_text(encoding="utf-8"), re.DOTALL)
LEARNT, UNSEEN = (
    {"text": [row["text"] for row in rows], "label": [list(TOPICS).index(row["topic"]) for row in rows]}
    for rows in (make_documents(150, seed=4), make_documents(60, seed=5))
)


@pytest.fixture(params=["fast", "best"])
def model(request, train_tiny, tmp_path, monkeypatch):
    """Its export is in the working folder, as `encoder`."""
    monkeypatch.chdir(tmp_path)
    model = load_model(train_tiny(request.param))
    export_sentence_transformers(model, "encoder")
    return model


@pytest.fixture(scope="module")
def server(trained_model):
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = [sys.executable, "-m", "keygen2vec", "serve", trained_model, "--port", str(port)]
    with subprocess.Popen(command) as process:
        try:
            while process.poll() is None and not answers(address):
                time.sleep(0.2)
            yield address
        finally:
            process.terminate()


def answers(address):
    try:
        return httpx.get(f"{address}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


def run_snippet(library, server="", **names):
    (snippet,) = (snippet for snippet in SNIPPETS if library in snippet.partition("\n\n")[0])
    names |= {"texts": LEARNT["text"], "labels": LEARNT["label"]}
    exec(snippet.replace("http://127.0.0.1:8000", server), names)
    return names


def test_bertopic_finds_the_topics_and_evaluate_scores_them(model):
    topics = run_snippet("bertopic")["topics"]
    torch.set_num_threads(1)  # UMAP changes it
    assert evaluate.combine([metric_path()]).compute(predictions=topics, references=LEARNT["label"])["purity"] > 0.8


def test_setfit_tunes_a_classifier(model):
    classifier = run_snippet("setfit")["classifier"]
    assert np.mean(np.asarray(classifier.predict(UNSEEN["text"])) == UNSEEN["label"]) > 0.9


@pytest.mark.parametrize(
    ("model", "library", "method"),
    [
        ("fast", "langchain", "embed_documents"),
        ("best", "langchain", "embed_documents"),
        ("best", "llama_index", "get_text_embedding_batch"),
    ],
    indirect=["model"],
)
def test_a_framework_gets_the_vectors_from_the_export_and_the_server(library, method, model, server, trained_model):
    clients, texts = run_snippet(library, server), LEARNT["text"] * 7  # LangChain sends 1,000 at once
    assert (getattr(clients["local"], method)(texts) * model.encode(texts)).sum(1).min() > 0.98
    expected = load_model(trained_model).encode(texts, task="search")
    np.testing.assert_allclose(getattr(clients["served"], method)(texts), expected, atol=1e-5)


def test_mteb_scores_a_local_task(model):
    from mteb import TaskMetadata
    from mteb.abstasks import AbsTaskClassification

    class Topics(AbsTaskClassification):
        metadata = TaskMetadata(
            name="Topics",
            description="Three topics.",
            dataset={"path": "local", "revision": "1"},
            type="Classification",
            eval_langs=["eng-Latn"],
            main_score="accuracy",
        )

        def load_data(self, **_):
            self.dataset = DatasetDict(train=Dataset.from_dict(LEARNT), test=Dataset.from_dict(UNSEEN))
            self.data_loaded = True

    assert run_snippet("mteb", tasks=[Topics()])["scores"].task_results[0].get_score() > 0.9


def test_the_cards_snippet_runs_on_the_oldest_transformers_that_it_names(model, tmp_path):
    folder = shutil.copytree(model.name_or_path, tmp_path / "model")
    card = (folder / "README.md").read_text(encoding="utf-8")
    snippet = re.search("```python\n(.*?)```", card, re.DOTALL)[1].replace("path/to/this/folder", "model")
    snippet = f"sys.modules['kernels'] = None\n{snippet}"  # today's release of it stops an old transformers
    snippet += "import transformers; print(transformers.__version__, *model.encode('dough')[0])"
    shown = run_without_package(snippet, tmp_path, PYTHONPATH=str(ROOT / "build/transformers/5.0.0"))
    version, *vector = shown.splitlines()[-1].split()
    assert version == "5.0.0" and "`transformers>=5," in card
    np.testing.assert_allclose(np.array(vector, float), model.encode("dough")[0], atol=1e-5)
    with pytest.raises(AssertionError, match="This model needs transformers 5"):
        run_without_package(snippet, tmp_path, PYTHONPATH=str(ROOT / "build/transformers/4.57.6"))
