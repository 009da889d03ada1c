"""A tokenizer that drops markup and boilerplate by itself, for the libraries that run none of our code."""

import logging
import re
from collections.abc import Iterator

from tokenizers import Regex, Tokenizer, normalizers
from transformers import PreTrainedTokenizerFast

from ..models.boilerplate import QUOTED_REPLY, Boilerplate
from ..models.markup import HTML_REPLACEMENTS, LIGHT_REPLACEMENTS
from ..models.text_model import TextModel

logger = logging.getLogger(__name__)

SENTENCE_CHARACTERS = 40  # a shorter outline could match by chance inside a line


def plain_tokenizer(model: TextModel) -> Tokenizer:
    """Its normalizer starts with the `cleaning_steps`. It cuts a text where the model does."""
    reader = model.reader
    if reader.boilerplate.hashes and not reader.boilerplate.outlines:
        logger.warning("The export reads the recurring lines that this older model drops. Train it anew to mend that.")
    tokenizer = Tokenizer.from_str(reader.backend.to_str())
    if cleaning := [normalizers.Replace(Regex(old), new) for old, new in cleaning_steps(reader.boilerplate)]:
        own = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([*cleaning, *own])
    return tokenizer


def for_transformers(model: TextModel) -> PreTrainedTokenizerFast:
    return PreTrainedTokenizerFast(
        tokenizer_object=plain_tokenizer(model),
        model_max_length=model.config.max_tokens,
        model_input_names=["input_ids", "attention_mask"],
        **model.reader.special_tokens,
    )


def cleaning_steps(boilerplate: Boilerplate) -> Iterator[tuple[str, str]]:
    """Patterns and their replacements, in the order of `Boilerplate.strip`: a form is known by its lines as typed."""
    if boilerplate.markup:
        yield from HTML_REPLACEMENTS
    if boilerplate.quoted_replies:
        yield QUOTED_REPLY.pattern, ""
    if outlines := sorted(boilerplate.outlines):
        # A text that is one such line, like a query, stays.
        yield rf"(?!\A.*\s*\z)^[> \t]*(?i:{'|'.join(map(_pattern, outlines))})[ \t\r]*$", ""
    if boilerplate.within_lines and (sentences := [line for line in outlines if len(line) >= SENTENCE_CHARACTERS]):
        yield f"(?i:{'|'.join(map(_pattern, sentences))})", ""
    if boilerplate.markup:
        yield from LIGHT_REPLACEMENTS


def _pattern(outline: str) -> str:
    classes = {"_": r"\w", "0": r"\d", " ": r"[ \t]+"}
    return "".join(classes.get(character) or re.escape(character) for character in outline)
