"""Topic-aware document vectors learnt from tags, and readable multi-facet embeddings learnt from plain text."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi, imported on first use: torch takes seconds, and `keygen2vec --help` must not wait for it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
