"""clusters.json: all that is needed to put new documents into the same groups."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UserError, first_line
from ..models.boilerplate import Boilerplate
from .records import Cluster, Subcluster
from .tree import NONE, Tree

FILE_NAME = "clusters.json"
FORMAT_VERSION = 2
_NUMBER_LIST = re.compile(r"\[\n[-+\d\s.,e]++\]")


@dataclass(frozen=True)
class Memory:
    """What a later run needs besides the groups."""

    least_fit: float | None = None  # format 1 had none, and calls no document an outlier
    boilerplate: Boilerplate = field(default_factory=Boilerplate)
    exclude: tuple[str, ...] = ()
    next_subcluster: int = 0
    edits_digest: str = ""  # of the edits.yaml that was written beside it

    def is_outlier(self, fits: np.ndarray) -> np.ndarray:
        return fits < (-np.inf if self.least_fit is None else self.least_fit)


@dataclass(frozen=True)
class SavedClusters:
    path: Path
    model: str
    clusters: list[Cluster]
    memory: Memory

    @property
    def is_flat(self) -> bool:
        """Whether its groups come from format 1, which had no sub-groups."""
        return self.memory.least_fit is None

    @property
    def subclusters(self) -> list[Subcluster]:
        return [sub for cluster in self.clusters for sub in cluster.subclusters]

    def tree(self) -> Tree:
        group_centres = np.array([cluster.centre for cluster in self.clusters], dtype=np.float32)
        centres = np.zeros((self.memory.next_subcluster, group_centres.shape[1]), dtype=np.float32)
        parents = np.full(len(centres), NONE)
        for cluster in self.clusters:
            for sub in cluster.subclusters:
                centres[sub.id], parents[sub.id] = sub.centre, cluster.id
        return Tree(centres, parents, group_centres)

    def sizes(self) -> np.ndarray:
        """Of each sub-group."""
        sizes = np.zeros(self.memory.next_subcluster)
        for sub in self.subclusters:
            sizes[sub.id] = sub.size
        return sizes


def write_clusters(
    path: Path, clusters: list[Cluster], model: str, memory: Memory, findings: Mapping[str, Any]
) -> None:
    """The centres stand apart at the end, so that a person can read and rename the groups."""
    groups = [asdict(cluster) for cluster in clusters]
    centres = {
        "centres": [group.pop("centre") for group in groups],
        "subcentres": {sub["id"]: sub.pop("centre") for group in groups for sub in group["subclusters"]},
    }
    remembered = asdict(memory) | {"boilerplate": memory.boilerplate.to_dict()}
    saved = {"format_version": FORMAT_VERSION, "model": model, "clusters": groups, **findings, **remembered, **centres}
    text = json.dumps(saved, ensure_ascii=False, indent=2)
    path.write_text(_NUMBER_LIST.sub(lambda found: "".join(found[0].split()), text) + "\n", encoding="utf-8")


def read_clusters(path: Path) -> SavedClusters:
    """From a folder or its clusters.json, in any format that was released."""
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"There is no saved clustering at {path}. Give the folder that `keygen2vec cluster` wrote.")
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer KeyGen2Vec. Upgrade the package to read it.")
        numbers = sorted(group["id"] for group in saved["clusters"])
        if not numbers or numbers != list(range(len(saved["centres"]))):
            raise ValueError("its groups and centres do not match")
        result = _parse(path, _from_format_1(saved) if saved["format_version"] == 1 else saved)
        if not len(result.tree().live_groups):
            raise ValueError("it has no sub-group")
        return result
    except UserError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"{path} is not a whole saved clustering ({first_line(error)}). Cluster anew.") from error


def _parse(path: Path, saved: dict[str, Any]) -> SavedClusters:
    def named(group: dict[str, Any], centre: list[float]) -> dict[str, Any]:
        return group | {"name": str(group["name"]), "centre": centre}

    clusters = []
    for group in sorted(saved["clusters"], key=lambda group: group["id"]):
        subs = [Subcluster(**named(sub, saved["subcentres"][str(sub["id"])])) for sub in group["subclusters"]]
        clusters.append(Cluster(**named(group | {"subclusters": subs}, saved["centres"][group["id"]])))
    memory = Memory(
        saved["least_fit"],
        Boilerplate.from_dict(saved["boilerplate"]),
        tuple(saved["exclude"]),
        saved["next_subcluster"],
        saved["edits_digest"],
    )
    return SavedClusters(path, saved["model"], clusters, memory)


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """It was flat, so each group is its own one sub-group."""
    tree = {
        "clusters": [group | {"subclusters": [group]} for group in saved["clusters"]],
        "subcentres": {str(number): centre for number, centre in enumerate(saved["centres"])},
    }
    return saved | asdict(Memory(next_subcluster=len(saved["centres"]))) | {"boilerplate": None} | tree
