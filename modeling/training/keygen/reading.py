"""Fitting a run to its texts: the backbone that reads their languages, and the boilerplate to keep from the model."""

import logging

from datasets import Dataset

from ...errors import UserError, option
from ...models.boilerplate import Boilerplate
from ...models.modeling_keygen2vec import KeyGen2VecModel
from ...text.boilerplate import find_recurring_lines
from ...text.coverage import SAMPLE_TEXTS, report_unread
from ...text.languages import ENGLISH_BACKBONE, MULTILINGUAL_BACKBONE, choose_backbone, foreign_shares
from ...text.sampling import sample_texts
from ...utils.hardware import has_cuda
from ..run import Run
from .settings import KeyGenSettings

logger = logging.getLogger(__name__)

AUTO = "auto"
GPU_BACKBONE = "sentence-transformers/all-MiniLM-L12-v2"  # groups English better, in twice the time
MOST_UNREADABLE = 0.5
KEEP_BOILERPLATE = "keep_boilerplate"  # its name in a run's identity. Checkpoints of release 0.1 lack it


def settle_reading(
    documents: Dataset, settings: KeyGenSettings, run: Run, earlier: KeyGen2VecModel | None, keep_boilerplate: bool
) -> Boilerplate:
    """Put a real backbone in `settings`, and find the boilerplate. A resumed run goes on as it began."""
    began = run.checkpoint["identity"] if run.checkpoint else {}
    if began and KEEP_BOILERPLATE not in began:
        keep_boilerplate = True
        run.identity["model.max_tokens"] = settings.model.max_tokens = began["model.max_tokens"]
    run.identity[KEEP_BOILERPLATE] = keep_boilerplate
    boilerplate = Boilerplate() if keep_boilerplate else _learn_boilerplate(documents, earlier)
    if settings.model.backbone == AUTO:
        backbone = began.get("model.backbone") or _pick_backbone(documents, boilerplate, settings.model.encoder)
        run.identity["model.backbone"] = settings.model.backbone = backbone
    return boilerplate


def without_boilerplate(documents: Dataset, boilerplate: Boilerplate) -> Dataset:
    """For the first model, whose vocabulary and token weights must not come from lines that it never reads."""
    if not boilerplate:
        return documents
    return documents.map(
        lambda texts: {"text": list(map(boilerplate.strip, texts))},
        input_columns="text",
        batched=True,
        keep_in_memory=True,
        load_from_cache_file=False,
        new_fingerprint="stripped",
    )


def check_readable(model: KeyGen2VecModel, documents: Dataset) -> None:
    """Refuse texts that are mostly unknown tokens, and warn of lesser losses."""
    texts = sample_texts(documents["text"], SAMPLE_TEXTS)
    if model.config.encoder != "bigru" and (share := model.unreadable(texts).mean()) > MOST_UNREADABLE:
        raise UserError(
            f"The backbone cannot read {share:.0%} of the texts. Train a new model with "
            f"{option('backbone', MULTILINGUAL_BACKBONE)}, which reads most languages, or with "
            f"{option('preset', 'paper')}, which learns its words from the texts."
        )
    report_unread(model, texts)


def _learn_boilerplate(documents: Dataset, earlier: KeyGen2VecModel | None) -> Boilerplate:
    found = find_recurring_lines(documents["text"])
    if found.boilerplate:
        logger.info(
            f"Keeping {found.describe()} from the model. `keygen2vec inspect` lists the lines, and "
            f"{option('keep_boilerplate', True)} leaves them in."
        )
    return found.boilerplate | earlier.reader.boilerplate if earlier is not None else found.boilerplate


def _pick_backbone(documents: Dataset, boilerplate: Boilerplate, encoder: str) -> str:
    texts = [boilerplate.strip(text) for text in sample_texts(documents["text"], SAMPLE_TEXTS)]
    backbone, reason = choose_backbone(foreign_shares(texts))
    if backbone == ENGLISH_BACKBONE and encoder == "transformer" and has_cuda():
        backbone, reason = GPU_BACKBONE, f"{reason}, and there is a GPU"
    logger.info("Picked the backbone %s: %s.", backbone, reason)
    return backbone
