"""Tags that have no example yet, for the command line. In Python, `model.add_tags` and `save_pretrained` do this."""

from collections.abc import Mapping
from pathlib import Path
from shutil import copyfile

from ..errors import UserError
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..utils.outputs import staged_folder
from ..utils.progress import without_progress_bars


def add_tags(model: KeyGen2VecModel, tags: Mapping[str, str]) -> None:
    try:
        model.add_tags(tags)
    except ValueError as error:  # the model's own files cannot import our error
        raise UserError(str(error)) from error


def save_with_added_tags(model: KeyGen2VecModel, source: str, out: Path) -> None:
    with staged_folder(out, last="config.json") as staging, without_progress_bars():
        model.save_pretrained(staging)
        if (card := Path(source, "README.md")).is_file():
            copyfile(card, staging / "README.md")
