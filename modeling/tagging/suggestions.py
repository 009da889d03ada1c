"""Tags for documents, as the records that `keygen2vec tag` prints and the table that it writes."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np

from ..data import Columns
from ..data.columns import free_name
from ..data.corpus import Corpus, DataSource
from ..data.sources import Source
from ..errors import UserError
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import as_texts, hash_weights
from ..text.coverage import reporting_unread
from ..text.words import word_spans
from ..utils.outputs import staged_folder
from ..utils.processes import ALONE, JSON, SharedWork, is_main
from ..utils.progress import without_progress_bars

logger = logging.getLogger(__name__)


Threshold = float | Mapping[str, float]


def tag_texts(
    model: KeyGen2VecModel,
    texts: str | Iterable[str],
    *,
    top_k: int = 5,
    threshold: Threshold = 0.0,
    explain: bool = False,
) -> list[list[dict[str, Any]]]:
    """For each text, [{"tag", "score", "probability"}, ...], best first. An empty or unreadable text gets none.

    Args:
        model: a model from `train`.
        texts: one text or several.
        top_k: the most tags for a text.
        threshold: the lowest probability to keep, or `tag_thresholds`' one for each tag that may be kept.
        explain: add the "words" that speak for each tag.
    """
    return _tag(model, as_texts(texts), top_k, threshold, explain)[0]


def tag_documents(
    model: KeyGen2VecModel,
    documents: Source,
    *,
    top_k: int = 5,
    threshold: Threshold = 0.0,
    explain: bool = False,
    columns: Columns | None = None,
    split: str | None = None,
) -> Iterator[dict[str, Any]]:
    """{"id", "tags"} for each document, in order and in flat memory.

    Args:
        model, top_k, threshold, explain: as for `tag_texts`.
        documents: any source that `load_documents` takes.
        columns: which columns to read, if not the usual ones or those that the model remembers.
        split: the split to read. None reads all.
    """
    columns = (columns or Columns()).remembering(model)
    source = DataSource(documents, columns, split, keywords="ignored", other_columns=False)
    for batch, found in tag_batches(model, source, top_k=top_k, threshold=threshold, explain=explain):
        yield from ({"id": name, "tags": tags} for name, tags in zip(batch.ids, found, strict=True))


def tag_batches(
    model: KeyGen2VecModel,
    source: DataSource,
    *,
    top_k: int,
    threshold: Threshold,
    explain: bool,
    shared: SharedWork = ALONE,
) -> Iterator[tuple[Corpus, list[list[dict[str, Any]]]]]:
    """Each batch of `source` with its documents' tags. At the end, says how many texts could get none."""
    tag = shared.prepare(
        partial(_tag, model, top_k=top_k, threshold=threshold, explain=explain),
        lambda: (batch.texts for batch in source.batches()),
        lambda: [model.fingerprint(), hash_weights(model), model.config.to_json_string(), top_k, threshold, explain],
        JSON,
    )
    if shared is not ALONE and not is_main():
        return
    total = empty = unread = 0
    for batch in reporting_unread(model, source.batches(), "tagging"):
        found, skipped = tag(batch.texts)
        total, unread = total + len(found), unread + skipped
        empty += sum(not text.strip() for text in batch.texts)
        yield batch, found
    reasons = {"have no text": empty, "have no words that the model can read": unread - empty}
    if unread:
        counted = ", and ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
        logger.warning(f"Of {total:,} documents, {counted}. They get no tags.")


def as_table(batch: Corpus, found: list[list[dict[str, Any]]], *, explain: bool) -> dict[str, list]:
    """The user's columns, then the tags."""
    own: dict[str, list] = {
        "suggested_tags": [[tag["tag"] for tag in tags] for tags in found],
        "tag_probabilities": [[round(tag["probability"], 3) for tag in tags] for tags in found],
    }
    if explain:
        own["tag_words"] = [[" ".join(word["word"] for word in tag["words"]) for tag in tags] for tags in found]
    return {free_name(name, own): cells for name, cells in batch.other.to_pydict().items()} | own


def add_tags(model: KeyGen2VecModel, tags: Mapping[str, str]) -> None:
    """`model.add_tags`, for the command line."""
    try:
        model.add_tags(tags)
    except ValueError as error:  # the model's own files cannot import our error
        raise UserError(str(error)) from error


def save_with_added_tags(model: KeyGen2VecModel, source: str, out: Path) -> None:
    with staged_folder(out, last="config.json") as staging, without_progress_bars():
        model.save_pretrained(staging)
        if (card := Path(source, "README.md")).is_file():
            copyfile(card, staging / "README.md")


def _tag(
    model: KeyGen2VecModel, texts: list[str], top_k: int, threshold: Threshold, explain: bool
) -> tuple[list[list[dict[str, Any]]], int]:
    """Each text's tags, and the number of texts that cannot be read."""
    if not isinstance(model, KeyGen2VecModel):
        raise UserError("Only a model from `keygen2vec train` knows tags.")
    ranked, names = model.rank_tags(texts, top_k), model.all_tags
    lowest = threshold
    if isinstance(threshold, Mapping):
        lowest = np.array([threshold.get(name, np.inf) for name in names])[ranked.numbers]
    kept = (ranked.probabilities > 0) & (ranked.probabilities >= lowest)
    found = [
        [
            {"tag": names[number], "score": float(f"{score:.4g}"), "probability": float(f"{chance:.4g}")}
            for number, chance, score, keep in zip(*row, strict=True)
            if keep
        ]
        for row in zip(*(array.tolist() for array in (*ranked, kept)), strict=True)
    ]
    if explain:
        attended = model.attended_words(texts, [[tag["tag"] for tag in tags] for tags in found], word_spans=word_spans)
        for tags, words_of_tags in zip(found, attended, strict=True):
            for tag, words in zip(tags, words_of_tags, strict=True):
                tag["words"] = [{"word": word, "weight": round(weight, 2)} for word, weight in words]
    return found, int((ranked.probabilities[:, 0] == 0).sum())
