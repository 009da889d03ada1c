"""The duplicates that people have recorded."""

import logging
import re
from collections.abc import Iterable

from scipy.cluster.hierarchy import DisjointSet

from ..data.document import Document
from ..errors import UserError
from .filters import check_column
from .store import cell_texts

logger = logging.getLogger(__name__)


class Links:
    """Groups of documents that a column joins, directly or through others. A cell holds one id, or several."""

    def __init__(self, documents: list[Document], column: str, others: Iterable[Document] = ()) -> None:
        """`others` may be linked to. Their own links only make the groups whole."""
        column = check_column(column, list(documents[0].columns))
        cells = {document.id: document.columns.get(column) for document in (*others, *documents)}
        own = {document.id for document in documents}
        self.linked: set[str] = set()  # those of `documents` whose cell has a link
        self.named: set[str] = set()  # both ends of those links
        self._groups, unknown = DisjointSet(), []
        for name, cell in cells.items():
            for text in filter(None, cell_texts(cell)):
                for part in [text] if text in cells else filter(None, re.split(r"[,;\s]+", text)):
                    target = part if part in cells else part.removeprefix("#").removesuffix(".0")
                    if target not in cells:
                        unknown += [part] * (name in own)
                    elif target != name:
                        self._join(name, target, name in own)
        example = f', such as "{unknown[0]}"' if unknown else ""
        if not self.linked:
            raise UserError(
                f'No cell of "{column}" holds the id of another document{example and f" (one is {unknown[0]})"}.'
            )
        if unknown:
            logger.warning(f'Left out {len(unknown):,} links in "{column}" to ids that no document has{example}.')

    def partners(self, name: str) -> set[str]:
        """The other members of a document's group."""
        return self._groups.subset(name) - {name} if name in self._groups else set()

    def _join(self, name: str, target: str, is_own: bool) -> None:
        if is_own:
            self.linked.add(name)
            self.named |= {name, target}
        self._groups.add(name)
        self._groups.add(target)
        self._groups.merge(name, target)
