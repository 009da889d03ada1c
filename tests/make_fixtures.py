"""Saves one tiny thing of each stored kind, with its outputs. Run it once for each new format version:

    pytest tests/make_fixtures.py

It refuses to replace a released format's folder.
"""

import json
import shutil
from pathlib import Path

import facet_support
import pytest
from support import PRESET_CHANGES, make_documents, write_jsonl
from training_support import Killed, kill, on_step, tiny

from keygen2vec import (
    assign_documents,
    build_index,
    cluster_documents,
    export_onnx,
    load_documents,
    load_model,
    train,
    train_facets,
)
from keygen2vec.models.text_model import FORMAT_VERSION
from keygen2vec.training.settings import load_settings

TEXTS = ["yeast loaf stew", "Why the THORN petal blade?", "compiler pointer gradient"]
RELEASE = Path(__file__).with_name("released") / f"format-{FORMAT_VERSION}"


def note(folder, **outputs):
    (folder / "expected.json").write_text(json.dumps({"texts": TEXTS, **outputs}) + "\n")


def vectors(model):
    return model.encode(TEXTS).astype(float).round(5).tolist()


def keep_model(source, name):
    folder = shutil.copytree(source, RELEASE / name, ignore=shutil.ignore_patterns("*.py", "*.md", "__pycache__"))
    model = load_model(folder)
    if hasattr(model, "generate_keywords"):
        tags = [[tag for tag, _ in row] for row in model.generate_keywords(TEXTS, 2)]
        note(folder, vectors=vectors(model), tags=tags, probabilities=model.suggest_tags(TEXTS, 2))
    else:
        similarity = model.similarity(TEXTS, TEXTS[::-1]).tolist()
        note(folder, vectors=vectors(model), similarity=similarity, summary=model.summarize(TEXTS, 1))


def keep_index():
    folder = RELEASE / "index"
    rows = [row | {"date": f"2025-01-{1 + n % 28:02}", "status": "open"} for n, row in enumerate(make_documents(30))]
    with build_index(load_model(RELEASE / "fast"), rows, folder) as index:
        hits = [[(hit.id, hit.probability) for hit in index.match_one(text, top_k=2)] for text in TEXTS]
        note(folder, matches=hits, document=vars(index.get("0-3")))


def keep_clustering(corpus):
    model, folder = load_model(RELEASE / "fast"), RELEASE / "clustering"
    cluster_documents(model, load_documents(corpus), clusters=3).save(folder)
    for name in ("report.html", "assignments.xlsx"):  # written for people, and never read back
        (folder / name).unlink()
    assigned = assign_documents(model, TEXTS, folder)
    note(folder, names=[assigned.clusters[label].name for label in assigned.labels])


def keep_checkpoint(scratch, monkeypatch):
    folder = RELEASE / "checkpoint"
    folder.mkdir()
    data = write_jsonl(folder / "data.jsonl", make_documents(24))
    changes = {"epochs": 2, "batch_size": 8, "checkpoint_seconds": 0}
    config = tiny(model={"dropout": 0, "hidden_size": 8}, keywords={"sampling_decay": 0}, training=changes)
    options = {"preset": "paper", "config": load_settings("paper", config)}
    with monkeypatch.context() as patch, pytest.raises(Killed):
        on_step(patch, lambda step: step == 4 and kill())
        train(data, scratch, **options)
    shutil.copy(scratch / "checkpoint.pt", folder)
    note(folder, settings=options["config"], vectors=vectors(train(data, scratch, resume=True, **options)))


def test_make_fixtures(train_tiny, corpus, tiny_backbone, tmp_path, monkeypatch):
    assert not RELEASE.exists()
    for preset in ("paper", "fast", "best"):
        keep_model(train_tiny(preset), preset)
    keep_model(facet_support.facet_model_folder(), "facets-small")
    options = {"preset": "pretrained", "backbone": tiny_backbone, "config": facet_support.tiny()}
    train_facets(facet_support.prose_file(), tmp_path / "pretrained", **options)
    keep_model(tmp_path / "pretrained", "facets-pretrained")
    train_facets(facet_support.prose_file(), tmp_path / "taught", word_space=tiny_backbone, config=facet_support.tiny())
    keep_model(tmp_path / "taught", "facets-taught")
    options = {"preset": "fast", "backbone": tiny_backbone, "config": PRESET_CHANGES["fast"]}
    mapped = train(make_documents(360), tmp_path / "mapped", **options)
    assert mapped.topic_map is not None
    keep_model(tmp_path / "mapped", "fast-mapped")
    export_onnx(mapped, tmp_path / "onnx")
    keep_model(tmp_path / "onnx", "fast-onnx")
    keep_index()
    keep_clustering(corpus)
    keep_checkpoint(tmp_path / "run", monkeypatch)
