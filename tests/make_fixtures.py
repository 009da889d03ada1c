"""Saves one tiny thing of each stored kind, with its outputs. Run it once for each new format version:

    pytest tests/make_fixtures.py

It refuses to replace a released format's folder.
"""

import json
import shutil
from pathlib import Path

import facet_support
import pytest
from released_support import expected, gist_of
from support import PRESET_CHANGES, make_documents, write_jsonl
from training_support import Killed, kill, on_step, tiny
from triage_support import TINY, as_filed, tickets

from keygen2vec import (
    TriageFolder,
    assign_documents,
    build_index,
    cluster_documents,
    export_onnx,
    init_triage,
    load_documents,
    load_model,
    run_triage,
    train,
    train_facets,
)
from keygen2vec.models.modeling_multifacet import METHODS
from keygen2vec.models.text_model import FORMAT_VERSION
from keygen2vec.training.settings import load_settings
from keygen2vec.triage.desk import Desk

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


def keep_triage(tiny_backbone):
    """With fields, links, answered tickets and a person's decision."""
    path, new = RELEASE / "triage", as_filed(tickets(8, first=121))
    init_triage(tickets(100), path, backbone=tiny_backbone, **TINY).close()
    run_triage(path, new[:4])
    with TriageFolder(path) as folder:
        Desk(folder).decide("121", fields={"team": "Kitchen"}, tags=["bread"], duplicate_of="3")
        answers = folder.triager()([row["text"] for row in new[4:]])
        note(path, new=new[4:], answers=list(map(gist_of, answers)), settings=folder.settings.model_dump())
    for pattern in ("**/*.html", "**/*.xlsx", "model/*.py", "model/*.md", "**/.*.lock"):  # never read back
        for unread in path.glob(pattern):
            unread.unlink()


def keep_readings():
    """Each model's answers to the questions that the first release's were asked."""
    first = RELEASE.with_name("format-1")
    models = {path.parent.name: load_model(path.parent) for path in sorted(RELEASE.glob("*/config.json"))}
    texts, sentences = expected(first, "markup.json")["texts"], expected(first, "facets.json")["sentences"]
    markup = {name: model.encode(texts).astype(float).round(5).tolist() for name, model in models.items()}
    facets = {name: facet_answers(model, sentences) for name, model in models.items() if name.startswith("facets")}
    (RELEASE / "markup.json").write_text(json.dumps({"texts": texts, "vectors": markup}) + "\n")
    (RELEASE / "facets.json").write_text(json.dumps({"sentences": sentences, "models": facets}) + "\n")


def facet_answers(model, sentences):
    return {
        "summaries": [model.summarize(sentences, count) for count in (1, 2, 3, 5)],
        "summaries_in_any_order": [model.summarize(sentences, count, use_position=False) for count in (1, 2, 3, 5)],
        "importances": [model.word_importance(sentence) for sentence in sentences[:4]],
        "nearest_words": [[word for word, _ in near] for near in model.nearest_words(sentences[0], 1)],
        "similarity": {method: model.similarity(sentences, sentences[::-1], method).tolist() for method in METHODS},
        "sif_with_importance": model.similarity(sentences, sentences[::-1], "sif", importance=True).tolist(),
    }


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
    keep_readings()
    keep_index()
    keep_clustering(corpus)
    keep_checkpoint(tmp_path / "run", monkeypatch)
    keep_triage(tiny_backbone)
