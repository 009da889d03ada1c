"""The programs and files that `.ci/install-tools` fetches."""

import os
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[1] / ".tools"


def tool(name):
    """Its path. Without it the test is skipped, or in CI fails."""
    if not (TOOLS / name).exists():
        stop = pytest.fail if os.environ.get("KEYGEN2VEC_NEEDS_TOOLS") else pytest.skip
        stop(f"This needs {Path(name).name}: run .ci/install-tools.")
    return TOOLS / name
