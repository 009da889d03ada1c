"""Files and Hub data sets in, checked Datasets out."""

import lazy_loader

# The names in __init__.pyi, imported on first use: searching an index needs the words here, and none of the readers.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
