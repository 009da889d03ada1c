"""Data sets on the Hub. Their files go through the same readers as local ones, so cells stay text."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from fsspec.utils import glob_translate
from huggingface_hub import HfApi, HfFileSystem, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

from ..errors import UserError, first_line
from .parts import Part, file_part
from .readers import READERS, Row, file_format
from .readers.arrow import with_label_names
from .splits import canonical_split, group_by_split, in_usual_order, is_bookkeeping

TIMEOUT_SECONDS = 15


def hub_splits(source: str, *, stream: bool) -> dict[str, list[Part]]:
    """The splits of `owner/name` or `owner/name:config`. With `stream`, files are read without being stored."""
    repo, _, config = source.partition(":")
    info = _repository(repo)
    paths = [sibling.rfilename for sibling in info.siblings or []]
    config, declared = _choose_config(repo, info.card_data, config)
    features = _card_features(info.card_data, config)

    def part(path: str) -> Part:
        found = file_part(f"{repo}/{path}", partial(_open, repo, info.sha, path, stream), inner_path=path)

        def rows(wanted: frozenset[str], encoding: str | None) -> Iterator[Row]:
            with _explained(found.name):
                yield from with_label_names(found.rows(wanted, encoding), features)

        return replace(found, rows=rows, is_local=False)

    return {split: [part(path) for path in files] for split, files in _config_files(declared, paths).items() if files}


def _repository(repo: str) -> Any:
    not_here = f"{repo} is not a file or folder here"
    try:
        return HfApi().dataset_info(repo, timeout=TIMEOUT_SECONDS)
    except RepositoryNotFoundError as error:
        raise UserError(
            f"{not_here}, nor a data set on the Hub. Check the spelling. A private one needs `hf auth login`."
        ) from error
    except Exception as error:
        raise UserError(
            f"{not_here}. Check the path. If it is a Hub data set's id, the Hub did not answer: {first_line(error)}"
        ) from error


def _choose_config(repo: str, card: Any, name: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings of one of the card's configurations."""
    configs: Any = {"default": {}}
    default = "default"
    if card and card.get("configs"):
        from datasets.utils.metadata import MetadataConfigs

        with _explained(f"The card of {repo}"):
            configs = MetadataConfigs.from_dataset_card_data(card)
            default = configs.get_default_config_name()
    if (name := name or default) not in configs:
        raise UserError(
            f"{repo} has these configurations: {', '.join(configs)}. Choose one, as in {repo}:{next(iter(configs))}."
        )
    return name, configs[name]


def _config_files(config: dict[str, Any], paths: list[str]) -> dict[str, list[str]]:
    """Each split's files. `load_dataset_builder` would refuse workbooks, and follow a card's links to any host."""
    folder = f"{config['data_dir'].strip('/')}/" if config.get("data_dir") else ""
    paths = [path for path in paths if path.startswith(folder)]

    def matching(patterns: list[str]) -> list[str]:
        """As in `datasets`, hidden and bookkeeping files count only when named in full."""
        globs = [posixpath.normpath(folder + glob) for glob in patterns]
        matches = re.compile("|".join(map(glob_translate, globs))).match
        readable = (path for path in paths if file_format(path) in READERS)
        return [path for path in readable if path in globs or (matches(path) and not is_bookkeeping(path))]

    declared = config.get("data_files")
    if not declared:
        return group_by_split(paths)
    from datasets.data_files import sanitize_patterns

    named = {split: matching(patterns) for split, patterns in sanitize_patterns(declared).items()}
    usual = {name: canonical_split(name) for name in named}
    return in_usual_order({name if usual[name] in named else usual[name]: files for name, files in named.items()})


def _card_features(card: Any, config: str) -> dict[str, Any]:
    if not card or "class_label" not in str(card.get("dataset_info")):
        return {}
    from datasets.info import DatasetInfosDict

    info = DatasetInfosDict.from_dataset_card_data(card).get(config)
    return info.features if info and info.features else {}


def _open(repo: str, revision: str, path: str, stream: bool) -> IO[bytes]:
    if stream and not isinstance(try_to_load_from_cache(repo, path, revision=revision, repo_type="dataset"), str):
        return HfFileSystem().open(f"datasets/{repo}@{revision}/{path}", "rb")
    return Path(hf_hub_download(repo, path, revision=revision, repo_type="dataset")).open("rb")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except GatedRepoError as error:
        raise UserError(f"{name} is gated. Accept its terms on the Hub, then run `hf auth login`.") from error
    except Exception as error:  # the client's HTTP library, and so its errors, differ from version to version
        raise UserError(f"{name} could not be read from the Hub ({first_line(error)}). Try again.") from error
