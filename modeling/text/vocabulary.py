"""A tokenizer made from a corpus's own words, and any tokenizer as plain data."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

MAX_WORDS = 50_000
BATCH_SIZE = 2000
SPECIAL_TOKENS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "eos_token": "[EOS]"}


def word_tokenizer(texts: list[str], earlier_words: Mapping[str, int], fewest_texts: int) -> PreTrainedTokenizerFast:
    """`earlier_words`, then the lower-cased words that occur twice or more, in at least `fewest_texts` distinct texts.

    Leaving out the rarest trains the unknown word too. Chinese splits by character.
    """
    tokenizer = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(strip_accents=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordLevelTrainer(
        vocab_size=MAX_WORDS, min_frequency=2, special_tokens=list(SPECIAL_TOKENS.values()), show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    holders, words = _count_texts(tokenizer, list(set(texts))), dict(earlier_words)
    for word, number in sorted(tokenizer.get_vocab().items(), key=lambda entry: entry[1]):
        if holders[number] >= fewest_texts or word in SPECIAL_TOKENS.values():
            words.setdefault(word, len(words))
    tokenizer.model = models.WordLevel(words, unk_token="[UNK]")
    closing = ("[EOS]", tokenizer.token_to_id("[EOS]"))
    tokenizer.post_processor = processors.TemplateProcessing(single="$A [EOS]", special_tokens=[closing])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL_TOKENS)


def tokenizer_to_dict(tokenizer: PreTrainedTokenizerFast) -> dict[str, Any]:
    return {"backend": tokenizer.backend_tokenizer.to_str(), "special_tokens": dict(tokenizer.special_tokens_map)}


def tokenizer_from_dict(saved: Mapping[str, Any]) -> PreTrainedTokenizerFast:
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(saved["backend"]), **saved["special_tokens"])


def _count_texts(tokenizer: Tokenizer, texts: list[str]) -> Counter[int]:
    """How many of `texts` hold each token."""
    counts: Counter[int] = Counter()
    for start in range(0, len(texts), BATCH_SIZE):
        for encoding in tokenizer.encode_batch_fast(texts[start : start + BATCH_SIZE]):
            counts.update(set(encoding.ids))
    return counts
