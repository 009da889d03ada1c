"""Files and Hub data sets in, checked Datasets out."""

from .columns import Columns
from .documents import iter_documents, load_documents, read_table
from .extraction import extract_keywords
from .selection import hold_out, usable_for_training
from .sources import list_splits
from .tags import split_keywords

__all__ = [
    "Columns",
    "extract_keywords",
    "hold_out",
    "iter_documents",
    "list_splits",
    "load_documents",
    "read_table",
    "split_keywords",
    "usable_for_training",
]
