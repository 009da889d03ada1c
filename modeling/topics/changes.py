"""What is new, gone, split or merged since the run that was followed."""

from collections.abc import Iterator

import numpy as np

from .records import Cluster, ClusterChange
from .saved_clusters import SavedClusters
from .tree import NONE, Placement

GONE_SHARE = 0.1  # of its earlier share of the documents
LEAST_EXPECTED = 3  # a group is not gone if a batch is merely too small to show it


def find_changes(
    saved: SavedClusters, clusters: list[Cluster], placement: Placement, origins: np.ndarray
) -> Iterator[ClusterChange]:
    """`origins` is each document's earlier group, or NONE if its subject is new."""
    groups = placement.groups
    scale = len(groups) / max(sum(old.size for old in saved.clusters), 1)

    def called(number: int) -> str:
        return f"{number} “{clusters[number].name}”"

    for old, group in zip(saved.clusters, clusters, strict=False):
        heir = group.merged_into if old.merged_into is None else None
        was_here = groups[origins == old.id]
        if heir is None and len(was_here) and np.mean(was_here == old.id) < GONE_SHARE:
            heir = int(np.bincount(was_here).argmax())
        if heir is not None:
            yield ClusterChange("merged", old.id, heir, None, f"Merged: {called(old.id)} into {called(heir)}")
        elif old.size * scale >= LEAST_EXPECTED and group.size < GONE_SHARE * old.size * min(scale, 1):
            text = f"Gone: {called(old.id)} went from {old.size:,} documents to {group.size:,}"
            yield ClusterChange("gone", old.id, None, None, text)
        for sub in () if saved.is_flat else group.subclusters:
            is_new = sub.id >= saved.memory.next_subcluster
            if is_new and np.sum(origins[placement.subgroups == sub.id] == NONE) > sub.size / 3:
                text = f"New: sub-group {sub.id} “{sub.name}” in {called(group.id)}, with {sub.size:,} documents"
                yield ClusterChange("new", group.id, None, sub.id, text)

    for group in (group for group in clusters[len(saved.clusters) :] if group.size):
        sources, counts = np.unique(origins[groups == group.id], return_counts=True)
        source, size = int(sources[counts.argmax()]), f"with {group.size:,} documents"
        if source == NONE or group.seed or counts.max() < group.size / 2:
            yield ClusterChange("new", group.id, None, None, f"New: {called(group.id)}, {size}")
        else:
            text = f"Split: {called(group.id)} from {called(source)}, {size}"
            yield ClusterChange("split", group.id, source, None, text)
