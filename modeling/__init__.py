"""Topic-aware document vectors learnt from tags, and readable multi-facet embeddings learnt from plain text."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use: torch takes seconds, and `keygen2vec --help` must not wait for it.
_MODULES = {
    "tagging.audit": ["audit_tags"],
    "topics.clusters": ["Clustering", "assign_documents", "cluster_documents"],
    "search.duplicates": ["find_duplicates"],
    "export.estimator": ["KeyGen2Vec"],
    "export.static_model": ["export_model2vec"],
    "search.search_index": ["SearchIndex"],
    "data": ["Columns", "inspect_documents", "iter_documents", "load_documents"],
    "data.prose_sentences": ["split_sentences"],
    "errors": ["UserError"],
    "evaluation.facet_suite": ["evaluate_facets"],
    "evaluation.metric": ["metric_path"],
    "evaluation.model_scores": ["evaluate_model"],
    "evaluation.word_mover": ["word_mover_similarity"],
    "hub.upload": ["push_metric", "push_model"],
    "loading": ["load_model"],
    "models.configuration_keygen2vec": ["KeyGen2VecConfig"],
    "models.configuration_multifacet": ["MultiFacetConfig"],
    "models.modeling_keygen2vec": ["KeyGen2VecModel"],
    "models.modeling_multifacet": ["MultiFacetModel"],
    "benchmarking.benchmark": ["benchmark"],
    "training.facets.trainer": ["train_facets"],
    "training.keygen.trainer": ["train"],
}
_PUBLIC = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_PUBLIC[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
