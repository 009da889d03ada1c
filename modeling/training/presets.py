"""The presets in configs/. A file's name is its preset's, with `facets-` before those of the multi-facet model."""

from importlib.resources import files
from typing import Any

import yaml

CONFIGS = files("keygen2vec.configs")
FACETS = "facets-"


def keygen_presets() -> list[str]:
    return [name for name in _names() if name != "training" and not name.startswith(FACETS)]


def facet_presets() -> list[str]:
    return [name.removeprefix(FACETS) for name in _names() if name.startswith(FACETS)]


def read_preset(name: str) -> dict[str, dict[str, Any]]:
    return yaml.safe_load((CONFIGS / f"{name}.yaml").read_bytes())


def _names() -> list[str]:
    return sorted(path.name.removesuffix(".yaml") for path in CONFIGS.iterdir() if path.name.endswith(".yaml"))
