"""Tags and fields for documents, as the records that `keygen2vec tag` prints and the table that it writes."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np

from ..data import Columns
from ..data.columns import free_name
from ..data.corpus import Corpus, DataSource
from ..data.document import Document
from ..data.hidden_tag_changes import PRIVATE_FILE
from ..data.sources import Source
from ..errors import UserError, option
from ..hub.card import replace_trust
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_mixer import SHORTLIST
from ..models.text_model import as_texts, hash_weights
from ..text.coverage import reporting_unread
from ..utils.outputs import staged_folder
from ..utils.processes import ALONE, JSON, SharedWork, is_main
from ..utils.progress import without_progress_bars
from .explanations import telling_words
from .report import card_trust
from .trust import has_only_scores, judge, tag_thresholds

logger = logging.getLogger(__name__)

Answer = dict[str, Any]
Threshold = float | Mapping[str, float]


class Tagger:
    """Gives {"tags", "fields"} for each text, as `keygen2vec tag` prints them. Without fields, that key is missing.

    Args:
        model: a model from `train`.
        top_k: the most tags for a text.
        threshold: the lowest probability to keep, or one for each tag that may be kept. A field under it has no value.
        precision: in place of a threshold, keep only what the model's record proves to be right as often as this.
        explain: add the "words" that moved each probability.
    """

    def __init__(
        self,
        model: KeyGen2VecModel,
        *,
        top_k: int = 5,
        threshold: Threshold = 0.0,
        precision: float | None = None,
        explain: bool = False,
    ) -> None:
        if not isinstance(model, KeyGen2VecModel):
            raise UserError("Only a model from `keygen2vec train` knows tags.")
        if not model.can_tag and not model.config.fields:
            raise UserError("This model was trained with no tags and no fields, so it cannot tag.")
        if precision is not None and threshold:
            raise UserError(f"Give either {option('threshold')} or {option('precision')}.")
        self.model, self.top_k, self.explain = model, top_k, explain
        self.tag_thresholds = threshold
        self.field_thresholds = dict.fromkeys(model.config.fields, 0.0 if isinstance(threshold, Mapping) else threshold)
        if precision is not None and has_only_scores(model):
            self.tag_thresholds = tag_thresholds(model, precision)
        elif precision is not None:
            trust = judge(model, precision, top_k=top_k)
            self.tag_thresholds, self.field_thresholds = trust.tag_thresholds, trust.field_thresholds

    def __call__(self, texts: str | Iterable[str], authors: Iterable[str | None] | None = None) -> list[Answer]:
        return self.answer(as_texts(texts), None if authors is None else as_texts(authors))[0]

    def documents(self, documents: Iterable[Document]) -> list[Answer]:
        """The answer for each, by its text and its author."""
        listed = list(documents)
        return self([document.text for document in listed], [document.author for document in listed])

    def answer(self, texts: list[str], authors: list[str] | None) -> tuple[list[Answer], int]:
        """Each text's answer, and the number of texts that cannot be read."""
        tags, unread = self._tags(texts) if self.model.can_tag else ([[] for _ in texts], 0)
        answers: list[Answer] = [{"tags": own} for own in tags]
        if self.model.config.fields:
            for answer, fields in zip(answers, self.model.suggest_fields(texts, authors), strict=True):
                answer["fields"] = {name: self._field(name, *found) for name, found in fields.items()}
        if self.explain:
            for answer, text, author in zip(answers, texts, authors or [""] * len(texts), strict=True):
                self._explain(answer, text, author)
        return answers, unread

    def _tags(self, texts: list[str]) -> tuple[list[list[Answer]], int]:
        ranked, names = self.model.rank_tags(texts, self.top_k), self.model.all_tags
        lowest = self.tag_thresholds
        if isinstance(lowest, Mapping):
            lowest = np.array([lowest.get(name, np.inf) for name in names])[ranked.numbers]
        kept = (ranked.probabilities > 0) & (ranked.probabilities >= lowest)
        found = [
            [
                {"tag": names[number], "score": _rounded(score), "probability": _rounded(chance)}
                for number, chance, score, keep in zip(*row, strict=True)
                if keep
            ]
            for row in zip(*(array.tolist() for array in (*ranked, kept)), strict=True)
        ]
        return found, int((ranked.probabilities[:, 0] == 0).sum())

    def _field(self, name: str, value: str, chance: float) -> Answer:
        is_kept = chance >= self.field_thresholds.get(name, np.inf)
        return {"value": value if is_kept else None, "probability": _rounded(chance)}

    def _explain(self, answer: Answer, text: str, author: str) -> None:
        model, fields = self.model, answer.get("fields", {})
        tags = [model.all_tags.index(tag["tag"]) for tag in answer["tags"]]
        values = {name: model.config.fields[name].index(own["value"]) for name, own in fields.items() if own["value"]}

        def probabilities(texts: list[str]) -> np.ndarray:
            columns = []
            if tags:
                ranked = model.rank_tags(texts, max(SHORTLIST, self.top_k))
                columns += [(ranked.probabilities * (ranked.numbers == tag)).sum(1) for tag in tags]
            found = model.field_probabilities(texts, [author] * len(texts))
            return np.stack(columns + [found[name][:, value] for name, value in values.items()], 1)

        for own in fields.values():
            own["words"] = []
        if explained := [*answer["tags"], *(fields[name] for name in values)]:
            for own, words in zip(explained, telling_words(model.reader.visible(text), probabilities), strict=True):
                own["words"] = words


def _rounded(share: float) -> float:
    return float(f"{share:.4g}")


def tag_texts(
    model: KeyGen2VecModel,
    texts: str | Iterable[str],
    *,
    top_k: int = 5,
    threshold: Threshold = 0.0,
    explain: bool = False,
) -> list[list[Answer]]:
    """For each text, [{"tag", "score", "probability"}, ...], best first. An empty or unreadable text gets none.

    Args:
        model, top_k, explain: as for `Tagger`.
        texts: one text or several.
        threshold: the lowest probability to keep, or `tag_thresholds`' one for each tag that may be kept.
    """
    return [answer["tags"] for answer in Tagger(model, top_k=top_k, threshold=threshold, explain=explain)(texts)]


def tag_documents(
    model: KeyGen2VecModel,
    documents: Source,
    *,
    top_k: int = 5,
    threshold: Threshold = 0.0,
    precision: float | None = None,
    explain: bool = False,
    columns: Columns | None = None,
    split: str | None = None,
) -> Iterator[Answer]:
    """{"id", "tags"} for each document, and its "fields" if the model has any, in order and in flat memory.

    Args:
        model, top_k, threshold, precision, explain: as for `Tagger`.
        documents: any source that `load_documents` takes.
        columns: which columns to read, if not the usual ones or those that the model remembers.
        split: the split to read. None reads all.
    """
    tagger = Tagger(model, top_k=top_k, threshold=threshold, precision=precision, explain=explain)
    columns = (columns or Columns()).remembering(model)
    source = DataSource(documents, columns, split, keywords="ignored", other_columns=False)
    for batch, answers in tag_batches(tagger, source):
        yield from ({"id": name, **answer} for name, answer in zip(batch.ids, answers, strict=True))


def tag_batches(
    tagger: Tagger, source: DataSource, shared: SharedWork = ALONE
) -> Iterator[tuple[Corpus, list[Answer]]]:
    """Each batch of `source` with its documents' answers. At the end, says how many texts could get no tags."""
    model, options = tagger.model, [tagger.top_k, tagger.tag_thresholds, tagger.field_thresholds, tagger.explain]
    answer = shared.prepare(
        lambda read: tagger.answer(*read),
        lambda: ((batch.texts, batch.authors) for batch in source.batches()),
        lambda: [model.fingerprint(), hash_weights(model), model.config.to_json_string(), *options],
        JSON,
    )
    if shared is not ALONE and not is_main():
        return
    total = empty = unread = 0
    for batch in reporting_unread(model, source.batches(), "tagging"):
        found, skipped = answer((batch.texts, batch.authors))
        total, unread = total + len(found), unread + skipped
        empty += sum(not text.strip() for text in batch.texts)
        yield batch, found
    reasons = {"have no text": empty, "have no words that the model can read": unread - empty}
    if unread:
        counted = ", and ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
        logger.warning(f"Of {total:,} documents, {counted}. They get no tags.")


def as_table(batch: Corpus, answers: list[Answer], *, explain: bool) -> dict[str, list]:
    """The user's columns, then the tags, then each field."""
    found = [answer["tags"] for answer in answers]
    own: dict[str, list] = {
        "suggested_tags": [[tag["tag"] for tag in tags] for tags in found],
        "tag_probabilities": [[round(tag["probability"], 3) for tag in tags] for tags in found],
    }
    if explain:
        own["tag_words"] = [list(map(_words, tags)) for tags in found]
    for name in answers[0].get("fields", ()):
        fields = [answer["fields"][name] for answer in answers]
        own[f"suggested_{name}"] = [field["value"] or "" for field in fields]
        own[f"{name}_probability"] = [round(field["probability"], 3) for field in fields]
        if explain:
            own[f"{name}_words"] = list(map(_words, fields))
    return {free_name(name, own): cells for name, cells in batch.other.to_pydict().items()} | own


def _words(explained: Answer) -> str:
    words = " ".join(word["word"] for word in explained["words"])
    similar = " ".join(ticket["id"] for ticket in explained.get("similar", ()))
    return f"{words} (as {similar})" if similar else words


def add_tags(model: KeyGen2VecModel, tags: Mapping[str, str]) -> None:
    """`model.add_tags`, for the command line."""
    try:
        model.add_tags(tags)
    except ValueError as error:  # the model's own files cannot import our error
        raise UserError(str(error)) from error


def save_model(model: KeyGen2VecModel, source: str | Path, out: Path) -> None:
    """Save a model that was loaded from `source`, with its card and its private tag changes. `out` may be `source`."""
    with staged_folder(out, last="config.json") as staging, without_progress_bars():
        model.save_pretrained(staging)
        if (changes := Path(source, PRIVATE_FILE)).is_file():
            copyfile(changes, staging / PRIVATE_FILE)
        if (card := Path(source, "README.md")).is_file():
            copyfile(card, staging / card.name)
            replace_trust(staging, card_trust(model))
