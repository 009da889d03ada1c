"""The boilerplate that release 0.2 found. Its checkpoints do not hold theirs, so it is found again."""

from collections.abc import Sequence
from dataclasses import replace

from ..models.boilerplate import Boilerplate, without_any_mail
from ..text.boilerplate import SAMPLE_TEXTS, count_lines
from ..text.sampling import sample_texts


def find_as_released(texts: Sequence[str]) -> Boilerplate:
    """It read markup as words, and took forwarded mail and common stack traces for boilerplate."""
    sample = list(dict.fromkeys(sample_texts(texts, SAMPLE_TEXTS)))
    found = count_lines(sample, list(map(without_any_mail, sample)), is_trace=lambda line: False)
    return replace(found.boilerplate, markup=False)
