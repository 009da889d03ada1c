"""The result of clustering, and its folder."""

import logging
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.corpus import Corpus
from ..data.writers import write_table
from ..errors import UserError, option
from ..utils.outputs import claim_output, staged_folder
from . import edits, saved_clusters
from .assignments import assignment_batches, column_values
from .edits import Edits, read_edits
from .following import TABLE_NAME
from .periods import Periods
from .records import Cluster, ClusterChange, RisingTopic
from .report import render_report
from .saved_clusters import Memory, read_clusters, write_clusters

logger = logging.getLogger(__name__)

WORKBOOK_NAME, PAGE_NAME = "assignments.xlsx", "report.html"
MOST_WORKBOOK_ROWS = 100_000  # a longer one takes minutes to write
MOST_VALUES = 50  # of a column, in clusters.json


@dataclass(frozen=True, eq=False)
class Clustering:
    """Groups, and each document's place in them. An array has an entry for each input row.

    Args:
        clusters: The groups, each at the place of its number.
        labels: Each row's group. A row with no text, or one that the model cannot read, has -1.
        similarities: Each row's cosine to its group's centre.
        corpus: The documents.
        vectors: Those of the rows that have a group.
        model_fingerprint: That of the model that made them.
        sublabels: Each row's sub-group.
        second_labels: Each row's next best group, or -1.
        outliers: Whether each row fits no group well.
        periods: What the groups' `shares` are shares of. None without dates.
        rising: What has grown more than chance explains, the strongest first.
        changes: What differs from the run that was followed.
        workflow_tags: The tags that were kept out of names, since they say nothing of the subject.
        memory, edits: What is saved for later runs.
    """

    clusters: list[Cluster]
    labels: np.ndarray
    similarities: np.ndarray = field(repr=False)
    corpus: Corpus = field(repr=False)
    vectors: np.ndarray = field(repr=False)
    model_fingerprint: str = field(repr=False)
    sublabels: np.ndarray = field(default=None, repr=False)  # type: ignore[arg-type]
    second_labels: np.ndarray = field(default=None, repr=False)  # type: ignore[arg-type]
    outliers: np.ndarray = field(default=None, repr=False)  # type: ignore[arg-type]
    periods: Periods | None = field(default=None, repr=False)
    rising: list[RisingTopic] = field(default_factory=list)
    changes: list[ClusterChange] = field(default_factory=list)
    workflow_tags: list[str] = field(default_factory=list, repr=False)
    memory: Memory = field(default_factory=Memory, repr=False)
    edits: Edits = field(default_factory=Edits, repr=False)

    def __post_init__(self) -> None:
        if self.sublabels is None:  # built from flat groups, as the first release allowed
            flat = {
                "clusters": [replace(group, subclusters=[group.as_subcluster()]) for group in self.clusters],
                "sublabels": self.labels,
                "second_labels": np.full_like(self.labels, -1),
                "outliers": self.labels < 0,
                "memory": Memory(next_subcluster=len(self.clusters)),
            }
            vars(self).update(flat)

    def breakdown(self, column: str, *, subclusters: bool = False) -> pd.DataFrame:
        """How many documents of each group (a row, by its number) have each value of a column, the commonest first.

        Args:
            column: One of the documents' other columns.
            subclusters: Count for each sub-group instead.
        """
        grouped = self.labels >= 0
        labels = pd.Series((self.sublabels if subclusters else self.labels)[grouped])
        values = pd.Series(np.array(column_values(self.corpus, column), dtype=object)[grouped])
        table = pd.crosstab(labels, values, rownames=["subcluster" if subclusters else "cluster"], colnames=[column])
        return table[table.sum().sort_values(ascending=False, kind="stable").index]

    def save(
        self, folder: str | Path, *, title: str | None = "Documents", draw_map: bool = True, by: str | None = None
    ) -> None:
        """Write assignments.csv, assignments.xlsx, clusters.json, edits.yaml and report.html.

        Args:
            folder: A new or empty one, or one that holds an earlier clustering.
            title: The page's heading. None gives the documents' dates or their number.
            draw_map: False leaves the map out of the page, which saves most of the time.
            by: A column to break the groups down by, in clusters.json and as the page's first choice.
        """
        folder, findings = Path(folder), self._findings(by)
        with claim_clustering(folder):
            check_edits_survive(folder, self.edits)
            with staged_folder(folder, last=saved_clusters.FILE_NAME) as staging:
                write_table(staging / TABLE_NAME, assignment_batches(self))
                if has_workbook := len(self.labels) <= MOST_WORKBOOK_ROWS:
                    write_table(staging / WORKBOOK_NAME, assignment_batches(self))
                memory = replace(self.memory, edits_digest=self.edits.digest)
                write_clusters(
                    staging / saved_clusters.FILE_NAME, self.clusters, self.model_fingerprint, memory, findings
                )
                (staging / edits.FILE_NAME).write_text(self.edits.text, encoding="utf-8")
                page = render_report(self, title=title, draw_map=draw_map, by=by)
                (staging / PAGE_NAME).write_text(page, encoding="utf-8", errors="replace")
            if not has_workbook:
                (folder / WORKBOOK_NAME).unlink(missing_ok=True)  # an earlier run's
                logger.info(f"Wrote no workbook, as there are over {MOST_WORKBOOK_ROWS:,} rows.")

    def _findings(self, by: str | None) -> dict[str, Any]:
        findings: dict[str, Any] = {
            "rising": [{key: value for key, value in asdict(topic).items() if key != "rows"} for topic in self.rising],
            "changes": [asdict(change) for change in self.changes],
            "periods": self.periods and asdict(self.periods),
            "workflow_tags": self.workflow_tags,
        }
        if by:
            findings["breakdown"] = {"column": by}
            for level in ("clusters", "subclusters"):
                table = self.breakdown(by, subclusters=level == "subclusters")
                counts = {number: row[row > 0].nlargest(MOST_VALUES).to_dict() for number, row in table.iterrows()}
                findings["breakdown"][level] = counts
        return findings


def claim_clustering(folder: Path, inputs: Iterable[object] = ()) -> AbstractContextManager[None]:
    return claim_output(folder, "clustering", folder=True, unchecked=[edits.FILE_NAME], inputs=inputs)


def check_edits_survive(folder: Path, used: Edits) -> None:
    """Refuse to replace an edits.yaml that the user has changed, unless those are the edits in use."""
    path = folder / edits.FILE_NAME
    if not path.exists() or (digest := read_edits(path).digest) in (used.digest, Edits().digest):
        return
    if not (folder / saved_clusters.FILE_NAME).exists() or digest != read_clusters(folder).memory.edits_digest:
        raise UserError(
            f"{path} holds edits that this run would lose. Cluster with {option('follow', str(folder))}, "
            "or save to another folder."
        )
