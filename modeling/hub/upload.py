"""Uploads of a model, of an export or of the metric."""

import json
import logging
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi, RepoUrl, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id

from ..errors import ON_COMMAND_LINE, UserError, first_line, option
from ..evaluation.clustering import metric_path
from ..loading import load_model
from ..utils.progress import without_progress_bars
from .card import addressed_to, public_name, read_card, render_card, render_metric_card, saved_card

logger = logging.getLogger(__name__)

EXPORT_LIST = "export.json"
EXPORTED_NAME = re.compile(r"(\w+/)?\w[\w.]*")


def check_can_push(repo_id: str) -> None:
    """What can be known before training, without a connection."""
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise UserError(f"{repo_id!r} is not a Hub repository name. Write it as USER/NAME.") from error
    if not get_token():
        raise UserError("Pushing needs a Hub token with write access. Run `hf auth login`, or set HF_TOKEN.")


def push_model(source: str | Path, repo_id: str, *, private: bool = True) -> str:
    """Upload a model's weights, tokenizer, code and card, or an export, and return its address.

    Nothing else that lies in its folder is uploaded.

    Args:
        source: the model's folder or Hub id, or an export's folder.
        repo_id: the repository, as USER/NAME. It is made if it does not exist.
        private: make it private, and refuse one that is public. With False, a new one is public.
    """
    check_can_push(repo_id)
    with TemporaryDirectory() as folder, _failing_with_retry([str(source), repo_id], private):
        card = _copy_for_upload(source, Path(folder))
        repo = _create_repo(repo_id, private)
        Path(folder, "README.md").write_text(addressed_to(card, repo.repo_id), encoding="utf-8")
        HfApi().upload_folder(repo_id=repo.repo_id, folder_path=folder, commit_message="Upload the model")
    return str(repo)


def push_metric(repo_id: str, *, private: bool = True) -> str:
    """Upload the clustering metric as a Space, from where `evaluate.load(repo_id)` takes it.

    Args:
        repo_id, private: as for `push_model`.
    """
    check_can_push(repo_id)
    source, name = Path(metric_path()), repo_id.split("/")[-1]
    if "." in name:
        raise UserError(f"evaluate cannot load a metric with a dot in its name. Choose another than {name!r}.")
    with TemporaryDirectory() as folder, _failing_with_retry(["--metric", repo_id], private):
        shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__*", "*.lock"), dirs_exist_ok=True)
        shutil.copy(source / f"{source.name}.py", Path(folder, f"{name}.py"))  # evaluate looks for the Space's name
        repo = _create_repo(repo_id, private, repo_type="space", space_sdk="static")  # the only kind that is free
        card = Path(folder, "README.md")
        card.write_text(render_metric_card(repo.repo_id, card.read_text(encoding="utf-8")), encoding="utf-8")
        HfApi().upload_folder(
            repo_id=repo.repo_id, repo_type="space", folder_path=folder, commit_message="Upload the metric"
        )
    return str(repo)


def exported_files(folder: Path) -> list[str]:
    """The files that an export wrote into `folder`. Any other folder has none."""
    if not (folder / EXPORT_LIST).is_file():
        return []
    try:
        names = [EXPORT_LIST, *json.loads((folder / EXPORT_LIST).read_bytes())["files"]]
        if all(EXPORTED_NAME.fullmatch(name) for name in names):
            return names
    except (ValueError, KeyError, TypeError):
        pass
    raise UserError(f"{folder / EXPORT_LIST} is damaged. Export the model again.")


def _create_repo(repo_id: str, private: bool, **kind: Any) -> RepoUrl:
    repo = HfApi().create_repo(repo_id, private=private, exist_ok=True, **kind)
    is_private = HfApi().repo_info(repo.repo_id, repo_type=repo.repo_type).private
    if private and not is_private:
        publish = option("public", True) if ON_COMMAND_LINE.get() else option("private", False)
        raise UserError(f"{repo.repo_id} exists and is public. Choose another name, or push with {publish}.")
    if is_private and not private:
        logger.warning(f"{repo.repo_id} exists and stays private. Its settings on the Hub can make it public.")
    return repo


def _copy_for_upload(source: str | Path, folder: Path) -> str:
    """Returns the card."""
    if names := exported_files(Path(source)):
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(Path(source, name), folder / name)
        return str(read_card(folder / "README.md"))
    model = load_model(source)
    model.config = model.config.for_sharing()
    with without_progress_bars():
        model.save_pretrained(folder)
    return str(saved_card(source) or render_card(model, name=public_name(source), results=[], settings={}))


@contextmanager
def _failing_with_retry(arguments: list[str], private: bool) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # the client raises its HTTP library's errors, and that library changes with releases
        command = shlex.join(["keygen2vec", "push", *arguments, *([] if private else ["--public"])])
        raise UserError(f"The push failed ({_cause(error)}). Nothing is lost. To try again: {command}") from error


def _cause(error: BaseException) -> str:
    """The Hub's own words, which the client buries below a request id, or inside another error."""
    if not isinstance(error, HfHubHTTPError):
        return _cause(error.__cause__) if error.__cause__ else first_line(error)
    status = error.response.status_code
    answer = f"the Hub answered {status}: " + " ".join((error.server_message or error.response.reason_phrase).split())
    about_token = status == 401 or (status == 403 and re.search("token|rights|permission", answer, re.IGNORECASE))
    cure = "; check the name, or run `hf auth login` with a token that may write there" if about_token else ""
    if error.response.url.path.endswith("/validate-yaml"):
        cure = "; mend the YAML at the top of README.md"
    return answer[:1000].rstrip(".") + cure
