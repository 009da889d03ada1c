"""What a KeyGen2Vec run works out from its documents before the first step: the split, and the untrained model."""

import logging
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from ..data.corpus import Corpus
from ..data.extraction import extract_keywords
from ..data.hidden_tag_changes import HiddenTagChanges
from ..data.pairs import count_tags
from ..data.selection import calibration_rows, has_enough_tags, require_tagged, tagged_rows
from ..errors import UserError, option
from ..models.boilerplate import Boilerplate
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.modeling_multifacet import MultiFacetModel
from ..tagging.word_model import FEWEST_DOCUMENTS
from ..text.boilerplate import find_recurring_lines
from ..text.coverage import SAMPLE_TEXTS, report_unread
from ..text.languages import MULTILINGUAL_BACKBONE
from ..text.sampling import sample_texts
from .choices import AUTO, pick_backbone
from .recipes import ONLY_MARKUP, RECIPES, new_model, with_more_tags
from .settings import KeyGenSettings

logger = logging.getLogger(__name__)

MOST_UNREADABLE = 0.5


@dataclass(frozen=True)
class Options:
    """What the user asked of `train` besides the data and the settings, with models and files opened."""

    earlier: KeyGen2VecModel | None  # to go on from
    teacher: KeyGen2VecModel | MultiFacetModel | None
    tag_changes: HiddenTagChanges
    extract_keywords: bool
    keep_boilerplate: bool
    fields: list[str]


@dataclass
class Plan:
    """Checkpoints keep this, so it holds only plain data.

    Args:
        held_out: rows of the corpus. Empty if there is a validation split.
        held_out_is_newest: whether they were chosen by date.
        derived_tags: each row's tags, if they were extracted from the texts.
        learns_tags: false where too few documents have any.
        reads_untagged: whether the untagged texts help to choose the model's tokens and their weights.
    """

    held_out: list[int] = field(default_factory=list)
    held_out_is_newest: bool = False
    derived_tags: list[list[str]] | None = None
    learns_tags: bool = True
    reads_untagged: bool = False

    def with_tags(self, corpus: Corpus) -> Corpus:
        return corpus if self.derived_tags is None else replace(corpus, tags=self.derived_tags)

    def training_part(self, corpus: Corpus) -> Corpus:
        corpus = self.with_tags(corpus)
        return corpus.select(np.setdiff1d(tagged_rows(corpus), self.held_out))

    def starting_texts(self, corpus: Corpus) -> list[str]:
        if not self.reads_untagged:
            return self.training_part(corpus).texts
        held_out = set(self.held_out)
        return [text for row, text in enumerate(corpus.texts) if text and row not in held_out]


def plan_run(
    corpus: Corpus, settings: KeyGenSettings, options: Options, *, holds_out: bool
) -> tuple[Plan, KeyGen2VecModel]:
    """The plan of a new run, and its untrained model. A backbone of `auto` in `settings` is replaced."""
    is_pretrained, earlier = RECIPES[settings.model.encoder].is_pretrained, options.earlier
    plan, boilerplate = Plan(reads_untagged=is_pretrained), _learn_boilerplate(corpus.texts, options)
    if options.extract_keywords:
        plan.derived_tags = options.tag_changes.apply(extract_keywords(list(map(boilerplate.strip, corpus.texts))))
    tagged = plan.with_tags(corpus)
    if not is_pretrained:
        require_tagged(tagged)
    plan.learns_tags = has_enough_tags(tagged)
    if plan.learns_tags and holds_out:
        rows, plan.held_out_is_newest = calibration_rows(tagged)
        plan.held_out = rows.tolist()
    tags = _commonest_tags(plan.training_part(corpus), settings.keywords.max_tags) if plan.learns_tags else []
    texts = plan.starting_texts(corpus)
    if not tags:
        _tell_of_no_tags(len(tagged_rows(tagged)), earlier)
    elif len(tags) == 1 and not (earlier is not None and earlier.can_tag):
        raise UserError(
            f"Every document has the same one tag, {tags[0]!r}. "
            f"Check {option('keywords')}, or try {option('extract_keywords', True)}."
        )
    if earlier is not None:
        model = with_more_tags(earlier, tags, texts, boilerplate) if tags else deepcopy(earlier)
    else:
        if settings.model.backbone == AUTO:
            settings.model.backbone = pick_backbone(texts, boilerplate, settings.model.encoder)
        model = new_model(settings.model, tags, texts, boilerplate)
    _check_readable(model, texts)
    return plan, model


def _tell_of_no_tags(tagged: int, earlier: KeyGen2VecModel | None) -> None:
    found = f"Only {tagged} of the documents have tags" if tagged else "The documents have no tags"
    outcome = "keeps the tags that it had" if earlier is not None and earlier.can_tag else "cannot tag"
    logger.warning(
        f"{found}, so the model learns to group and search, and {outcome}. "
        f"If there is a column of tags, name it with {option('keywords')}."
    )


def _learn_boilerplate(texts: list[str], options: Options) -> Boilerplate:
    if options.keep_boilerplate:
        return ONLY_MARKUP
    # The model keeps the lines' hashes, which could confirm a guess at a line that only a few texts hold.
    found = find_recurring_lines(texts, fewest_texts=FEWEST_DOCUMENTS)
    if found.boilerplate.drops_lines:
        logger.info(
            f"Dropping {found.describe()} from the texts. `keygen2vec inspect` lists the lines, and "
            f"{option('keep_boilerplate', True)} leaves them in."
        )
    return found.boilerplate if options.earlier is None else found.boilerplate | options.earlier.reader.boilerplate


def _commonest_tags(train: Corpus, most: int) -> list[str]:
    tags = list(count_tags(train.tags))
    if len(tags) > most:
        logger.warning("Learning the %d commonest of %d tags (keywords.max_tags).", most, len(tags))
    return tags[:most]


def _check_readable(model: KeyGen2VecModel, texts: list[str]) -> None:
    """Refuse texts that are mostly unknown tokens, and warn of lesser losses."""
    texts = sample_texts(texts, SAMPLE_TEXTS)
    if model.config.encoder != "bigru" and (share := model.unreadable(texts).mean()) > MOST_UNREADABLE:
        raise UserError(
            f"The backbone cannot read {share:.0%} of the texts. Train a new model with "
            f"{option('backbone', MULTILINGUAL_BACKBONE)}, which reads most languages, or with "
            f"{option('preset', 'paper')}, which learns its words from the texts."
        )
    report_unread(model, texts)
