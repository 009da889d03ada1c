"""clusters.json: all that is needed to put new documents into the same groups."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from ..data.corpus import Encoder, made_by
from ..errors import UserError, first_line

FILE_NAME = "clusters.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Cluster:
    id: int
    name: str
    size: int
    tags: list[str]
    words: list[str]
    examples: list[dict[str, str]]
    centre: list[float] = field(repr=False)


def write_clusters(path: Path, clusters: list[Cluster], model_fingerprint: str) -> None:
    """The centres stand apart at the end, so that a person can read and rename the groups."""
    groups = [asdict(cluster) for cluster in clusters]
    centres = [group.pop("centre") for group in groups]
    saved = {"format_version": FORMAT_VERSION, "model": model_fingerprint, "clusters": groups, "centres": centres}
    path.write_text(json.dumps(saved, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


def read_clusters(path: Path, model: Encoder) -> list[Cluster]:
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"There is no saved clustering at {path}. Give the folder that `keygen2vec cluster` wrote.")
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer KeyGen2Vec. Upgrade the package to read it.")
        if not made_by(model, saved["model"]):
            raise UserError(f"{path} was made with another model, whose vectors differ. Use that one, or cluster anew.")
        centres = np.array(saved["centres"], dtype=np.float32).reshape(-1, model.encode([""]).shape[1]).tolist()
        groups = {group["id"]: group | {"name": str(group["name"])} for group in saved["clusters"]}
        if not centres or sorted(groups) != list(range(len(centres))):
            raise ValueError("its groups and centres do not match")
        return [Cluster(**groups[number], centre=centre) for number, centre in enumerate(centres)]
    except UserError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is not a whole saved clustering ({first_line(error)}). Cluster anew.") from error
