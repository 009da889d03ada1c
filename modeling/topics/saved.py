"""A saved clustering: what clusters.json holds for later runs, and which runs may replace it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..data.columns import Columns
from ..data.corpus import DataSource
from ..errors import UserError, first_line, option
from ..migrations.clusterings import BACKUPS, adopt_released_folder, upgrade_clusters
from ..migrations.fingerprints import made_by
from ..models.boilerplate import Boilerplate
from ..utils.outputs import claim_output
from ..utils.protocols import Encoder
from .edits import EDITS_NAME, Edits, digest, edits_in, read_edits
from .records import Cluster, Subcluster
from .tree import NONE, Tree

FILE_NAME, TABLE_NAME = "clusters.json", "assignments.csv"
FORMAT_VERSION = 2
_NUMBER_LIST = re.compile(r"\[\n[-+\d\s.,e]++\]")


@dataclass(frozen=True)
class RunState:
    """What a run hands to the next besides its groups.

    The three kinds of digest show whether a run carries a person's work on, and so may replace the folder that has it.
    """

    least_fit: float | None = None  # None calls no document an outlier
    boilerplate: Boilerplate = field(default_factory=Boilerplate)
    exclude: tuple[str, ...] = ()
    next_subcluster: int = 0
    edits: Edits = field(default_factory=Edits)  # saved as edits.yaml
    comments: tuple[str, ...] = ()  # the user's, in those edits
    copied_edits: str = ""  # their digest, if the user keeps them in a file of their own
    carried_edits: tuple[str, ...] = ()  # of each edits.yaml that this run or those it follows have used
    carried_names: tuple[str, ...] = ()  # of each set of names that was edited in their clusters.json

    @property
    def kept_out_of_names(self) -> list[str]:
        return [*self.exclude, *self.edits.rules.exclude]

    def is_outlier(self, fits: np.ndarray) -> np.ndarray:
        return fits < (-np.inf if self.least_fit is None else self.least_fit)

    def with_edits(self, edits: Edits, *, copied: bool = False) -> "RunState":
        whole = edits.with_comments(self.comments)
        carried = tuple(dict.fromkeys([*self.carried_edits, edits.digest, whole.digest]))
        copy = whole.digest if copied else ""
        return replace(self, edits=whole, comments=whole.comments, copied_edits=copy, carried_edits=carried)

    def saved_in(self, folder: Path) -> "RunState":
        """Edits that were read from this very folder are the original, and no copy."""
        return replace(self, copied_edits="") if self.edits.path.resolve() == (folder / EDITS_NAME).resolve() else self


@dataclass(frozen=True)
class SavedClusters:
    path: Path
    model: str
    clusters: list[Cluster]
    state: RunState
    has_other_edits: bool  # whether a person has changed more in the file than names
    member_column: str  # the one in assignments.csv that gives a document's sub-group

    @property
    def subclusters(self) -> list[Subcluster]:
        return [sub for cluster in self.clusters for sub in cluster.subclusters]

    def tree(self) -> Tree:
        group_centres = np.array([cluster.centre for cluster in self.clusters], dtype=np.float32)
        centres = np.zeros((self.state.next_subcluster, group_centres.shape[1]), dtype=np.float32)
        parents = np.full(len(centres), NONE)
        for cluster in self.clusters:
            for sub in cluster.subclusters:
                centres[sub.id], parents[sub.id] = sub.centre, cluster.id
        return Tree(centres, parents, group_centres)

    def sizes(self) -> np.ndarray:
        """Of each sub-group."""
        sizes = np.zeros(self.state.next_subcluster)
        for sub in self.subclusters:
            sizes[sub.id] = sub.size
        return sizes

    def is_made_by(self, model: Encoder) -> bool:
        return made_by(model, self.model)

    def state_to_carry(self) -> RunState:
        """With the edits.yaml beside it."""
        return self.state.with_edits(edits_in(self.path.parent))

    def members(self) -> list[tuple[str, str, int]]:
        """The id, text and sub-group of each document in its assignments.csv, if that is still there."""
        path, numbers = self.path.with_name(TABLE_NAME), {str(sub.id): sub.id for sub in self.subclusters}
        if not path.is_file():
            return []
        members = []
        for batch in DataSource(path, Columns(text=("text",), id="id"), keywords="ignored").batches():
            if self.member_column not in batch.other.column_names:
                raise UserError(f"{path} has lost its column {self.member_column}, so its groups cannot be followed.")
            rows = zip(batch.ids, batch.texts, map(str, batch.other[self.member_column].to_pylist()), strict=True)
            members += [(name, text, numbers[number]) for name, text, number in rows if number in numbers]
        return members


def read_start(follow: str | Path | None, edits: str | Path | None) -> tuple[SavedClusters | None, RunState]:
    """The run to follow, if any, and the state to start from, with the edits to apply."""
    saved = read_clusters(Path(follow)) if follow else None
    if edits:
        # A file beside a clusters.json is replaced by the next run into that folder, so it is no lasting original.
        is_own_file = not Path(edits).with_name(FILE_NAME).exists()
        state = (saved.state if saved else RunState()).with_edits(read_edits(Path(edits)), copied=is_own_file)
    else:
        state = saved.state_to_carry() if saved else RunState()
    if saved:
        state.edits.check_numbers(len(saved.clusters), state.next_subcluster)
    return saved, state


def write_clusters(
    path: Path, clusters: list[Cluster], model: str, state: RunState, findings: Mapping[str, Any]
) -> None:
    """The centres stand apart at the end, so that a person can read and rename the groups."""
    groups = [asdict(cluster) for cluster in clusters]
    centres = {
        "centres": [group.pop("centre") for group in groups],
        "subcentres": {sub["id"]: sub.pop("centre") for group in groups for sub in group["subclusters"]},
    }
    carried = {key: value for key, value in vars(state).items() if key != "edits"}
    carried["boilerplate"] = state.boilerplate.to_dict()
    saved = {"format_version": FORMAT_VERSION, "model": model, "clusters": groups, **findings, **carried, **centres}
    saved["checksums"] = _checksums(json.loads(json.dumps(saved)))
    text = _NUMBER_LIST.sub(lambda found: "".join(found[0].split()), json.dumps(saved, ensure_ascii=False, indent=2))
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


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
        result = _parse(path, upgrade_clusters(saved))
        if not len(result.tree().live_groups):
            raise ValueError("it has no sub-group")
        return result
    except UserError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is not a whole saved clustering ({first_line(error)}). Cluster anew.") from error


@contextmanager
def claim_clustering(folder: Path, state: RunState, inputs: Iterable[object] = ()) -> Iterator[None]:
    """Claim the folder for a run with this state. People may edit two of its files, so those are checked here."""
    adopt_released_folder(folder, "clustering")
    with claim_output(folder, "clustering", folder=True, unchecked=[EDITS_NAME, FILE_NAME, BACKUPS], inputs=inputs):
        _check_nothing_is_lost(folder, state)
        yield


def _check_nothing_is_lost(folder: Path, new: RunState) -> None:
    path, elsewhere = folder / FILE_NAME, f"give {option('out')} another folder"
    cure = f"Cluster with {option('follow', str(folder))}, or {elsewhere}."
    try:
        saved = read_clusters(path) if path.exists() else None
    except UserError as error:
        raise UserError(f"{folder} already holds other work ({FILE_NAME}). Move it away, or {elsewhere}.") from error
    old = saved.state if saved else RunState()
    if saved and saved.has_other_edits:
        raise UserError(f"{path} was edited in more than its names, and the edits would be lost. Please {elsewhere}.")
    if not set(old.carried_names) <= set(new.carried_names):
        raise UserError(f"{path} holds edited names that this run would lose. {cure}")
    if edits_in(folder).digest not in (Edits().digest, old.copied_edits, *new.carried_edits):
        raise UserError(f"{folder / EDITS_NAME} holds edits that this run would lose. {cure}")


def _checksums(saved: dict[str, Any]) -> dict[str, str]:
    """One of the groups' names, and one of all the rest."""
    groups = [own for group in saved["clusters"] for own in (group, *group["subclusters"])]
    nameless = [own | {"name": None, "subclusters": None} for own in groups]
    parts = {"names": [own["name"] for own in groups], "rest": saved | {"clusters": nameless, "checksums": None}}
    return {key: digest(json.dumps(part, sort_keys=True)) for key, part in parts.items()}


def _parse(path: Path, saved: dict[str, Any]) -> SavedClusters:
    def named(group: dict[str, Any], centre: list[float]) -> dict[str, Any]:
        return group | {"name": str(group["name"]), "centre": centre}

    clusters = []
    for group in sorted(saved["clusters"], key=lambda group: group["id"]):
        subs = [Subcluster(**named(sub, saved["subcentres"][str(sub["id"])])) for sub in group["subclusters"]]
        clusters.append(Cluster(**named(group | {"subclusters": subs}, saved["centres"][group["id"]])))
    found = _checksums(saved)
    written = saved["checksums"] or found
    edited_names = [found["names"]] if found["names"] != written["names"] else []
    state = RunState(
        least_fit=saved["least_fit"],
        boilerplate=Boilerplate.from_dict(saved["boilerplate"]),
        exclude=tuple(saved["exclude"]),
        next_subcluster=saved["next_subcluster"],
        comments=tuple(saved["comments"]),
        copied_edits=saved["copied_edits"],
        carried_edits=tuple(saved["carried_edits"]),
        carried_names=(*saved["carried_names"], *edited_names),
    )
    member_column = saved.get("member_column", "subcluster")
    return SavedClusters(path, saved["model"], clusters, state, found["rest"] != written["rest"], member_column)
