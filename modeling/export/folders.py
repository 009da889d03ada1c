"""What every export shares: a check against the model before it is kept, a card, and a list of its files."""

import json
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import numpy as np

from ..errors import UserError, option
from ..hub.card import public_name, render_export_card
from ..hub.upload import EXPORT_LIST, exported_files
from ..loading import check_task
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import VectorTask
from ..tagging.report import card_trust
from ..utils.outputs import claim_output, staged_folder
from ..utils.progress import without_progress_bars

LEAST_COSINE = 0.9  # under this an export is broken. A sound one has 0.98 or more
SAMPLE_TEXTS = 48

Encode = Callable[[list[str]], np.ndarray]


def check_exportable(model: KeyGen2VecModel, task: VectorTask) -> None:
    if not isinstance(model, KeyGen2VecModel) or model.config.encoder not in ("static", "transformer"):
        raise UserError(
            "Only a `fast` or `best` model can be exported: not `paper`, a facets model or an export. "
            f"Train with {option('preset', 'fast')}."
        )
    check_task(model, task)


def sample_texts() -> list[str]:
    tickets = files("keygen2vec.data").joinpath("demo_tickets.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["text"] for line in tickets[:SAMPLE_TEXTS]]


def write_export(
    model: KeyGen2VecModel, out: Path, library: str, task: VectorTask, write: Callable[[Path], Encode], cure: str
) -> float:
    """`write(folder)` makes the library's files, and opens them again. Returns their mean cosine with the model."""
    with claim_output(out, library, folder=True):
        earlier = exported_files(out)
        with staged_folder(out, last="config.json") as staging, without_progress_bars():
            texts = sample_texts()
            expected = model.encode(texts, task=task)
            # A text with no known token has no vector to compare.
            cosine = float((write(staging)(texts) * expected).sum() / max(1.0, np.square(expected).sum()))
            if not cosine >= LEAST_COSINE:
                raise UserError(f"The export strays from the model: their mean cosine is {cosine:.3f}. {cure}")
            name, trust = public_name(out), card_trust(model)
            card = render_export_card(model, name=name, library=library, task=task, cosine=cosine, trust=trust)
            (staging / "README.md").write_text(card, encoding="utf-8")
            written = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
            write_json(staging / EXPORT_LIST, {"format": library, "task": task, "files": written})
        for stale in set(earlier) - {*written, EXPORT_LIST}:
            (out / stale).unlink(missing_ok=True)
    return cosine


def write_json(path: Path, content: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def write_mean_pooling(folder: Path, width: int) -> None:
    modes = {"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}
    write_json(folder / "config.json", {"word_embedding_dimension": width} | modes)
