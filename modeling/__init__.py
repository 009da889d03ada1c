"""Topic-aware document vectors learnt from tags, and readable multi-facet embeddings learnt from plain text."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use: torch takes seconds, and `keygen2vec --help` must not wait for it.
_PUBLIC = {
    "UserError": "errors",
    "Columns": "data",
    "load_documents": "data",
    "load_model": "loading",
    "KeyGen2VecConfig": "models.configuration_keygen2vec",
    "KeyGen2VecModel": "models.modeling_keygen2vec",
    "train": "training.keygen",
    "KeyGen2Vec": "archive.estimator",
    "evaluate_model": "evaluation.model_scores",
    "export_model2vec": "archive.export",
    "metric_path": "evaluation.metric",
    "push_metric": "hub.upload",
    "push_model": "hub.upload",
}
__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_PUBLIC[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
