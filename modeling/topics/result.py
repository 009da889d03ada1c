"""The result of clustering, and the files that it writes."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.corpus import Corpus
from ..data.writers import Batch, with_user_columns, write_table
from ..utils.outputs import staged_folder
from ..utils.pages import render
from .columns import column_values
from .edits import EDITS_NAME, PAGE_HEADING, TEMPLATE
from .periods import Periods
from .records import Cluster, ClusterChange, RisingTopic
from .report import GRID, default_title, documents_data, groups_data, map_data, trends_data
from .saved import FILE_NAME, TABLE_NAME, RunState, claim_clustering, write_clusters

logger = logging.getLogger(__name__)

WORKBOOK_NAME, PAGE_NAME = "assignments.xlsx", "report.html"
MOST_WORKBOOK_ROWS = 100_000  # a longer one takes minutes to write
MOST_VALUES = 50  # of a column, in clusters.json
BATCH_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Clustering:
    """Groups, and each document's place in them, as `cluster_documents` and `assign_documents` give them.

    An array has an entry for each input row.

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
        state: What is saved for later runs, the edits among it.
    """

    clusters: list[Cluster]
    labels: np.ndarray
    similarities: np.ndarray = field(repr=False)
    corpus: Corpus = field(repr=False)
    vectors: np.ndarray = field(repr=False)
    model_fingerprint: str = field(repr=False)
    sublabels: np.ndarray = field(repr=False)
    second_labels: np.ndarray = field(repr=False)
    outliers: np.ndarray = field(repr=False)
    periods: Periods | None = field(repr=False)
    rising: list[RisingTopic]
    changes: list[ClusterChange]
    workflow_tags: list[str] = field(repr=False)
    state: RunState = field(repr=False)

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
        with claim_clustering(folder, self.state):
            with staged_folder(folder, last=FILE_NAME) as staging:
                write_table(staging / TABLE_NAME, self._assignments())
                if has_workbook := len(self.labels) <= MOST_WORKBOOK_ROWS:
                    write_table(staging / WORKBOOK_NAME, self._assignments())
                state = self.state.saved_in(folder)
                write_clusters(staging / FILE_NAME, self.clusters, self.model_fingerprint, state, findings)
                (staging / EDITS_NAME).write_text(self.state.edits.text, encoding="utf-8")
                (staging / PAGE_NAME).write_text(self._page(title, draw_map, by), encoding="utf-8", errors="replace")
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

    def _assignments(self) -> Iterator[Batch]:
        """Each input row's groups, and then the user's own columns."""
        corpus = self.corpus
        names = {group.id: group.name for group in self.clusters}
        subnames = {sub.id: sub.name for group in self.clusters for sub in group.subclusters}
        for start in range(0, len(corpus.ids), BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            groups, subgroups = self.labels[rows].tolist(), self.sublabels[rows].tolist()
            seconds = self.second_labels[rows].tolist()
            own = {
                "id": corpus.ids[rows],
                "cluster": groups,
                "name": [names.get(group, "") for group in groups],
                "similarity": self.similarities[rows].astype(float).round(4).tolist(),
                "text": corpus.texts[rows],
                "keywords": [", ".join(tags) for tags in corpus.tags[rows]],
                "subcluster": subgroups,
                "subname": [subnames.get(subgroup, "") for subgroup in subgroups],
                "second_cluster": seconds,
                "second_name": [names.get(second, "") for second in seconds],
                "outlier": self.outliers[rows].tolist(),
            }
            yield with_user_columns(own, corpus.other.slice(start, BATCH_ROWS).to_pydict())

    def _page(self, title: str | None, draw_map: bool, by: str | None) -> str:
        """Users' text reaches the page only as JSON, which its script shows as text nodes."""
        grouped = np.flatnonzero(self.labels >= 0)
        order = np.argsort(-self.similarities[grouped], kind="stable")  # the page keeps the most typical first
        rows = grouped[order]
        corpus = self.corpus.select(rows)
        data = {
            **documents_data(corpus, by),
            "sub": self.sublabels[rows].tolist(),
            "second": self.second_labels[rows].tolist(),
            "outliers": np.flatnonzero(self.outliers[rows]).tolist(),
            "groups": groups_data(self.clusters),
            "edits": {"rules": self.state.edits.rules.model_dump(), "template": PAGE_HEADING + TEMPLATE},
            "changes": [change.text for change in self.changes],
            **trends_data(self.rising, self.periods, rows),
            **(map_data(self.vectors, order) if draw_map else {}),
            "grid": GRID,
        }
        return render("topics/page/report.html", title=title or default_title(corpus, self.periods), data=data)
