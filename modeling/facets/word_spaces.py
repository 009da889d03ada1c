"""The ways to get a word space: from a Hub encoder, from a file, from the corpus itself, or from another model."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from datasets import Dataset
from torch import Tensor

from ..errors import UserError, import_extra, option
from ..loading import load_model
from ..models.word_space import PIECE_PREFIX, WordSpace
from ..tagging.privacy import FEWEST_DOCUMENTS
from ..text.words import LONGEST_WORD
from ..utils.backbone import Backbone
from ..utils.linalg import ridge
from .settings import MIN_WORDS, WordSpaceSettings
from .word_vectors import WordSplitter, build_word_space, count_words, read_word_vectors

logger = logging.getLogger(__name__)

MAX_ENCODER_ENTRIES = 30_000
WORDS_TO_ALIGN = 4000
FEW_DOCUMENTS = 20
WORD_STARTS = ("▁", "Ġ")  # in SentencePiece and byte-level tokens
_PLAIN_ENTRY = re.compile(rf"(?:{PIECE_PREFIX})?[^\W_]+")


class WordSpaceMaker:
    """Opens the source when it is made, so that a wrong one is refused before the corpus is read."""

    def __init__(self, settings: WordSpaceSettings, seed: int) -> None:
        self.settings, self.seed, self.path = settings, seed, Path(settings.source).expanduser()
        self.encoder: Backbone | None = None
        self.ready: WordSpace | None = None
        if settings.source == "corpus":
            self.gensim = import_extra("gensim.models", "facets")
        elif self.path.is_file():
            pass
        elif self.path.suffix in (".txt", ".vec", ".bin", ".gz") and not self.path.exists():
            raise UserError(f"The word vectors {settings.source} do not exist. Check the path.")
        elif (self.path / "configuration_multifacet.py").exists():
            self.ready = load_model(self.path, "multifacet").word_space.cpu()
        else:
            self.encoder = Backbone.load(settings.source, f"or give {option('word_space')} a folder")

    def make(self, documents: Dataset, languages: Sequence[str] = ()) -> WordSpace:
        """The space is saved with the model, so it holds and counts only words that many documents share."""
        if self.ready is not None:
            return self.ready
        settings = self.settings
        all_counts, document_counts = count_words(_units(documents), settings.lowercase)
        counts = Counter({word: n for word, n in all_counts.items() if document_counts[word] >= FEWEST_DOCUMENTS})
        common = [
            word
            for word, count in counts.most_common(settings.max_words)
            if count >= settings.min_count and len(word) <= LONGEST_WORD
        ]
        if self.encoder is not None:
            ordinary = [word for word in self._dictionary_words(self.encoder, all_counts) if word not in counts]
            common = (common + ordinary)[: settings.max_words]
            entries, vectors = self._distil(self.encoder, common, counts)
        elif settings.source == "corpus":
            entries, vectors = self._train(documents, common, counts)
        else:
            entries, vectors = read_word_vectors(self.path, counts, settings.lowercase, settings.max_words)
        return build_word_space(entries, vectors, counts, settings.lowercase, languages)

    def _dictionary_words(self, encoder: Backbone, counts: Counter[str]) -> list[str]:
        """The corpus's words that are a token of the encoder, and so no secret. `_distil` adds all of WordPiece's."""
        tokens = encoder.tokenizer.get_vocab()
        known = {token[1:].lower() for token in tokens if token.startswith(WORD_STARTS) and token[1:].isalpha()}
        return [
            word for word, count in counts.most_common() if count >= self.settings.min_count and word.lower() in known
        ]

    def _distil(self, encoder: Backbone, common: list[str], counts: Counter[str]) -> tuple[list[str], Tensor]:
        """Each word run through the encoder alone. A WordPiece encoder adds its own words, and pieces for others."""
        settings, vocabulary = self.settings, encoder.tokenizer.get_vocab()
        own = []
        if any(entry.startswith(PIECE_PREFIX) and entry[2:].isalpha() for entry in vocabulary):
            plain = filter(_PLAIN_ENTRY.fullmatch, sorted(vocabulary, key=vocabulary.__getitem__))
            own = [entry for entry in plain if entry == entry.lower() or not settings.lowercase]
        own = own[:MAX_ENCODER_ENTRIES]
        others = sorted(set(common).difference(own), key=lambda word: (-counts[word], word))
        _require_words(len(own) + len(others))
        logger.info("Distilling a word space of %s entries.", f"{len(own) + len(others):,}")
        parts = [encoder.token_vectors()[[vocabulary[entry] for entry in own]]] if own else []
        parts += [encoder.embed(others)] if others else []
        entries, vectors = own + others, torch.cat([torch.from_numpy(part) for part in parts])
        # The square root keeps both the commonest words and the long tail of names from setting the axes.
        weights = torch.tensor([counts[entry] + 0.01 for entry in entries]).sqrt()
        return entries, whiten(vectors, weights, settings.dim, settings.whitening, centred=settings.centred)

    def _train(self, documents: Dataset, common: list[str], counts: Counter[str]) -> tuple[list[str], Tensor]:
        """Skip-gram with one worker, so that a seed gives one result."""
        _require_words(len(common))
        logger.info("Training vectors for %s words with gensim.", f"{len(common):,}")
        model = self.gensim.Word2Vec(vector_size=self.settings.dim, sg=1, min_count=1, workers=1, seed=self.seed)
        model.build_vocab_from_freq({word: counts[word] for word in common})
        corpus = _SplitSentences(documents, WordSplitter(self.settings.lowercase))
        model.train(corpus, total_words=counts.total(), epochs=model.epochs)
        vectors = torch.from_numpy(model.wv[common])
        return common, vectors - vectors.mean(0) if self.settings.centred else vectors


def whiten(vectors: Tensor, weights: Tensor, dim: int, strength: float = 1.0, *, centred: bool = True) -> Tensor:
    """Keep the `dim` directions of most weighted variance. At full `strength` each gets the same, and at 0 its own."""
    weights = weights / weights.sum()
    vectors = vectors - weights @ vectors if centred else vectors
    variances, directions = torch.linalg.eigh(((vectors.T * weights) @ vectors).double())
    # Directions with next to no variance hold rounding errors, which whitening would blow up.
    dim = min(dim, int((variances > 1e-5 * variances[-1]).sum()))
    variances, scales = variances[-dim:], variances[-dim:] ** -strength
    return vectors @ (directions[:, -dim:] * (scales / (scales @ variances)).sqrt()).flip(1).float()


def _require_words(count: int) -> None:
    if count < MIN_WORDS:
        raise UserError(
            f"The text is too small to train on: {count} words are common enough, in {FEWEST_DOCUMENTS} documents "
            f"or more, and a word space needs {MIN_WORDS}. Add more text."
        )


def _units(documents: Dataset) -> Iterator[list[str]]:
    """The documents. A few files may hold a whole corpus between them, so there each sentence counts as one."""
    if len(documents) < FEW_DOCUMENTS:
        return ([sentence] for sentence in _sentences(documents))
    return (sentences for batch in documents.iter(64) for sentences in batch["sentences"])


def _sentences(documents: Dataset) -> Iterator[str]:
    return (sentence for batch in documents.iter(64) for sentences in batch["sentences"] for sentence in sentences)


@dataclass
class _SplitSentences:
    """Gensim passes over the corpus once an epoch, which a generator would not survive."""

    documents: Dataset
    split: WordSplitter

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.split, _sentences(self.documents))


def align(layer: torch.nn.Linear, backbone: Backbone, space: WordSpace) -> None:
    """Fit the map that takes the backbone's vector for a word to the word space's, on the commonest words."""
    words = space.is_content.nonzero()[:, 0]
    words = words[space.probabilities[words].argsort(descending=True, stable=True)[:WORDS_TO_ALIGN]]
    inputs = backbone.embed([space.entries[word] for word in words.tolist()]).astype(float)
    outputs = space.vectors[words].double().cpu().numpy()
    weights = ridge(inputs - inputs.mean(0), outputs, strength=1e-3)
    layer.weight.copy_(torch.from_numpy(weights.T))
    layer.bias.copy_(torch.from_numpy(outputs.mean(0) - inputs.mean(0) @ weights))
