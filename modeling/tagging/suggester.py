"""The steps by which a training run gives its model calibrated tags."""

import logging
from typing import Any

from ..evaluation.tagging import measure_thresholds, score_tagging
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..training.keygen.documents import ENOUGH_DEV_DOCUMENTS, TrainingDocuments
from .calibration import StartVectors, after_catching_up, calibrate
from .examples import Examples
from .tag_trust import DEFAULT_PRECISION, Record, choose_thresholds, judge_tags

logger = logging.getLogger(__name__)

MOST_CROSS_FITTED = 5000  # training documents
ENOUGH_NEWEST = 100  # held-out documents, beside which older ones would only blur the picture of the future
LEAST_COVERED = 0.8  # of the tags of an earlier model with no calibration
CARD_ROWS = 15


class SuggesterFit:
    """Make one before training: cross-fitting needs the vectors of an encoder that has seen no document."""

    def __init__(self, model: KeyGen2VecModel, documents: TrainingDocuments, earlier: KeyGen2VecModel | None) -> None:
        self.train, self.dev = Examples.of(documents.train), Examples.of(documents.dev)
        self.earlier = earlier.suggester.float().cpu() if earlier is not None and earlier.suggester else None
        self.is_possible = earlier is None or self.earlier is not None or self._covers(earlier.config.tags)
        self.earlier_thresholds = earlier.config.tag_thresholds if earlier is not None else []
        enough = ENOUGH_NEWEST if documents.dev_is_newest else ENOUGH_DEV_DOCUMENTS
        is_small = earlier is None and len(self.dev) < enough and len(self.train) <= MOST_CROSS_FITTED
        self.start = StartVectors.of(model, self.train.texts) if is_small else None

    def _covers(self, tags: list[str]) -> bool:
        """The word model would learn from the new documents alone, and speak against every tag that they lack."""
        return (self.train.tagged(tags).sum(0) > 0).mean() >= LEAST_COVERED

    def calibrate(self, model: KeyGen2VecModel) -> dict[str, float]:
        """Give the trained `model` its suggester, and return its scores on the held-out documents."""
        suggested = model.generate_keywords(self.dev.texts)
        keeps_table = self.earlier_thresholds and len(self.dev) < ENOUGH_NEWEST
        model.config.tag_thresholds = (
            self.earlier_thresholds if keeps_table else measure_thresholds(suggested, self.dev.keywords)
        )
        if self.is_possible:
            self.everything = self.train + self.dev
            keys, terms = self.everything.terms
            self.train.terms = keys, terms[: len(self.train)]  # found once, for both fits
            self.calibrated, suggested = calibrate(model, self.train, self.dev, self.start, self.earlier)
            model.set_suggester(self.calibrated)
        else:
            logger.warning(
                "The earlier model has no calibration, and the new documents lack many of its tags, so this one "
                "has none either. For true probabilities, train anew on all the documents."
            )
        scores = score_tagging(suggested, self.dev.keywords)
        logger.info(
            "The first suggested tag is right for %.0f%% of the held-out documents.", 100 * scores["precision_at_1"]
        )
        return scores

    def catch_up(self, model: KeyGen2VecModel) -> None:
        """`model` has now learnt from the held-out documents too."""
        if self.is_possible:
            model.set_suggester(after_catching_up(model, self.everything, self.calibrated.cpu(), self.earlier))


def card_trust(model: KeyGen2VecModel) -> dict[str, Any] | None:
    """The main rows of `tag --report`."""
    if model.suggester is None:
        return None
    record = Record.held_out(model)
    rows = judge_tags(record, choose_thresholds(record, DEFAULT_PRECISION), DEFAULT_PRECISION)
    safe = sum(row.safe == "yes" for row in rows)
    return {"precision": DEFAULT_PRECISION, "documents": record.documents, "safe": safe, "rows": rows[:CARD_ROWS]}
