"""Which languages a corpus is written in."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from .sampling import sample_texts

ENGLISH_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FOREIGN_SHARE = 0.05  # above this, English is not enough
SAMPLE_TEXTS = 1000
OPENING_CHARACTERS = 300
# A few words of English jargon often look a little more like another language. In log odds:
CLEAR_MARGIN = 10.0
LOOKALIKES = ("pcm", "la", "wuu", "yue")  # they would claim plain English and Chinese
NO_LANGUAGE = "zxx"


def foreign_shares(texts: Sequence[str]) -> dict[str, float]:
    """Each language but English, by its ISO 639 code, with its share of the texts. The commonest is first."""
    sample = [text[:OPENING_CHARACTERS] for text in sample_texts(texts, SAMPLE_TEXTS) if text.strip()]
    counts: Counter[str] = Counter()
    for text in sample:
        scores = dict(_identifier().rank(text.encode(errors="replace").decode()))
        language = next(iter(scores))
        if language != NO_LANGUAGE and scores[language] - scores["en"] > CLEAR_MARGIN:
            counts[language] += 1
    return {language: count / len(sample) for language, count in counts.most_common()}


def describe_foreign(shares: dict[str, float]) -> str:
    """Such as "40% of the texts are not in English (de, th)"."""
    total = sum(shares.values())
    main = [language for language, share in shares.items() if share >= total / 10] or list(shares)
    return f"{total:.0%} of the texts are not in English ({', '.join(main[:4])})"


def choose_backbone(shares: dict[str, float]) -> tuple[str, str]:
    """The Hub encoder for a corpus with these `foreign_shares`, and the reason."""
    if sum(shares.values()) > FOREIGN_SHARE:
        return MULTILINGUAL_BACKBONE, describe_foreign(shares)
    return ENGLISH_BACKBONE, f"{'nearly all' if shares else 'the'} texts are in English"


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages([language for language in identifier.labels if language not in LOOKALIKES])
    return identifier
