"""Files and Hub data sets in, checked Datasets out."""

from .columns import Columns
from .documents import iter_documents, load_documents
from .extraction import extract_keywords
from .inspection import inspect_documents
from .selection import hold_out, usable_for_training
from .sources import list_splits
from .tables import read_table
from .tags import split_keywords

__all__ = [
    "Columns",
    "extract_keywords",
    "hold_out",
    "inspect_documents",
    "iter_documents",
    "list_splits",
    "load_documents",
    "read_table",
    "split_keywords",
    "usable_for_training",
]
