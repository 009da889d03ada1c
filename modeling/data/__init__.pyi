from .columns import Columns as Columns
from .inspection import inspect_documents as inspect_documents
from .sources import list_splits as list_splits
from .tags import split_keywords as split_keywords
from .views import iter_documents as iter_documents
from .views import load_documents as load_documents
from .views import read_table as read_table
