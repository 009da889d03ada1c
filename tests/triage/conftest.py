import shutil

import pytest
from support import write_jsonl
from triage_support import TINY, tickets

from keygen2vec import TriageFolder, init_triage


@pytest.fixture(scope="session")
def first_folder(tiny_backbone, tmp_path_factory):
    """Made from an export of 240 tickets. Tests work on a copy."""
    place = tmp_path_factory.mktemp("triage")
    export = write_jsonl(place / "export.jsonl", tickets())
    init_triage(export, place / "folder", backbone=tiny_backbone, **TINY).close()
    return place / "folder"


@pytest.fixture
def folder(first_folder, tmp_path):
    with TriageFolder(shutil.copytree(first_folder, tmp_path / "folder")) as opened:
        yield opened
