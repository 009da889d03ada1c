"""Multi-facet embeddings (Chang, Agrawal and McCallum): K vectors for a text, each readable as its nearest words.

A transformer predicts K cluster centres, in a fixed word space, for the words likely to occur around the text.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import initialization
from transformers.utils import ModelOutput

from .configuration_multifacet import MultiFacetConfig
from .facet_layers import BackboneEncoder, FacetDecoder, WordEncoder
from .facet_scores import (
    AVERAGES,
    aspects_of,
    average_words,
    compare_aspects,
    generality,
    importance_of,
    match_words,
    pool_facets,
    prediction_error,
    remove_direction,
    sentence_likeness,
    sparse_coding_score,
    weigh_facets,
)
from .facet_summary import LOOSE_COVER, REPEAT_CREDIT, centrality, choose_by_coverage, document_words, sentence_worth
from .markup import visible_text
from .text_model import TextModel, as_texts, inference
from .word_space import Words, WordSpace

METHODS = ("facets", "sc", "emb", *AVERAGES, "hypernymy")
BATCH_SIZE = 128
PAIRS_AT_ONCE = 512


@dataclass
class MultiFacetOutput(ModelOutput):
    """`pooler_output` comes first, so that the feature-extraction pipeline returns it."""

    pooler_output: Any = None  # (texts, word_dim), unit rows: the facets' weighted mean
    facets: Any = None  # (texts, K, word_dim), unit vectors
    facet_weights: Any = None  # (texts, K), rows sum to 1
    gist: Any = None  # (texts, word_dim): the encoder's own place for the text, by which the facets are weighed
    mean_state: Any = None  # (texts, hidden)
    last_hidden_state: Any = None  # (texts, tokens, hidden)
    embedding: Any = None  # (texts, a width of its own): the mean of the encoder's outputs, which "emb" compares
    hidden_states: Any = None  # a backbone's layers, if there is one, and then `last_hidden_state`
    attentions: Any = None  # a backbone's


class MultiFacetModel(TextModel):
    """K vectors for each sentence or phrase, for similarity, word importance and summaries.

    The method is from Chang, Agrawal and McCallum, "Extending Multi-Sense Word Embedding to Phrases and Sentences for
    Unsupervised Semantic Applications" (AAAI 2021, arXiv:2103.15330).

    Args:
        config: the number of facets, and the sizes of the layers and of the word space.
    """

    config_class = MultiFacetConfig
    config: MultiFacetConfig
    base_model_prefix = "multifacet"
    common_directions: Tensor

    def __init__(self, config: MultiFacetConfig) -> None:
        super().__init__(config)
        self.word_space = WordSpace(config.word_count, config.word_dim, config.spelling_bytes, config.lowercase)
        self.encoder = BackboneEncoder(config) if config.backbone else WordEncoder(config)
        self.decoder = FacetDecoder(config)
        # What SIF removes, without and with word importance. Fitted on the training text.
        self.register_buffer("common_directions", torch.zeros(2, config.word_dim))
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if module is self.decoder.slot_maps:  # wide, which keeps the slots distinct
            initialization.uniform_(self.decoder.slot_maps.weight, -0.1, 0.1)
            initialization.uniform_(self.decoder.slot_maps.bias, -0.5, 0.5)
        elif isinstance(module, nn.Linear):
            takes_unit_vectors = module is getattr(self.encoder, "from_word_space", None)
            initialization.normal_(module.weight, std=0.1 if takes_unit_vectors else (3 * module.in_features) ** -0.5)
            if module is getattr(self.encoder, "rewrite", None):  # it starts as the plain mean of the words
                initialization.zeros_(module.weight)
            initialization.zeros_(module.bias)
        else:
            super()._init_weights(module)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        return_dict: bool | None = None,
        token_type_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
    ) -> MultiFacetOutput | tuple:
        input_ids, mask, further = self.checked_inputs(
            input_ids, attention_mask, token_type_ids, inputs_embeds, output_hidden_states, output_attentions
        )
        encoded = self.encoder(input_ids, mask, self.word_space, **further)
        facets = functional.normalize(self.decoder(encoded, self.word_space), dim=-1)
        weights = weigh_facets(facets, encoded.gist)
        mean_state = (encoded.states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        output = MultiFacetOutput(
            pooler_output=pool_facets(facets, weights),
            facets=facets,
            facet_weights=weights,
            gist=encoded.gist,
            mean_state=mean_state,
            last_hidden_state=encoded.states,
            embedding=mean_state if encoded.embedding is None else encoded.embedding,
            hidden_states=(*encoded.layers, encoded.states) if "output_hidden_states" in further else None,
            attentions=encoded.attentions,
        )
        return output.to_tuple() if return_dict is False else output

    @inference
    def encode(self, texts: str | Iterable[str], batch_size: int = BATCH_SIZE) -> np.ndarray:
        """One unit vector for each text, the weighted mean of its facets: float32 (texts, word_dim)."""
        return self._outputs(as_texts(texts), "pooler_output", batch_size=batch_size)[0].cpu().numpy()

    @inference
    def encode_facets(self, texts: str | Iterable[str], batch_size: int = BATCH_SIZE) -> np.ndarray:
        """Unit facets as float32 (texts, K, word_dim). One string counts as a list of one."""
        return self._outputs(as_texts(texts), "facets", batch_size=batch_size)[0].cpu().numpy()

    @inference
    def facet_weights(self, texts: str | Iterable[str]) -> np.ndarray:
        """How much of each text each of its facets carries: float32 (texts, K), in rows that sum to 1."""
        return self._outputs(as_texts(texts), "facet_weights")[0].cpu().numpy()

    @inference
    def nearest_words(self, text: str, top_k: int = 3) -> list[list[tuple[str, float]]]:
        """For each facet, the nearest words with their cosines, best first. Stop words are left out."""
        if top_k < 1:
            raise ValueError(f"top_k must be 1 or more, not {top_k}.")
        return self.word_space.nearest(self._outputs(_one_text(text), "facets")[0][0], top_k)

    @inference
    def word_importance(self, text: str) -> list[tuple[str, float]]:
        """The text's words in order, each with how close it lies to the facets, from 0 to 1."""
        (words,), (importance,) = weighed_words(self, _one_text(text))
        weights = importance.tolist()
        return [pair for pair in zip(words.spellings, weights, strict=True) if any(map(str.isalnum, pair[0]))]

    @inference
    def similarity(
        self,
        texts_a: str | Iterable[str],
        texts_b: str | Iterable[str],
        method: str = "facets",
        *,
        importance: bool = False,
    ) -> np.ndarray:
        """A float32 score for each pair of texts, row by row. A pair scores 0 if one side has no known token.

        Methods:
            "facets": a mix of weighted SC, the cosine of `encode`'s vectors, "emb", and how well important words match.
            "sc": how well each side's facets rebuild the other's, all counted alike, from 0 to 1.
            "emb": the cosine of the encoder's mean outputs.
            "avg", "prob_avg", "sif": the cosine of mean word vectors, plain, weighted by inverse frequency, and also
                less their common direction. `importance` multiplies each word's weight by its `word_importance`.
            "hypernymy": above 0 if the first text seems the more specific of the two.
        """
        first, second = as_texts(texts_a), as_texts(texts_b)
        if len(first) != len(second):
            raise ValueError(f"Texts are compared row by row, but there are {len(first)} and {len(second)} of them.")
        if method not in METHODS:
            raise ValueError(
                f"Unknown method {method!r}. Choose from {', '.join(METHODS)}; WMD is keygen2vec.word_mover_similarity."
            )
        if importance and method not in AVERAGES:
            raise ValueError(f"Word importance applies to {', '.join(AVERAGES)}, not to {method}.")
        scores = np.zeros(len(first), dtype=np.float32)
        for start in range(0, len(first), PAIRS_AT_ONCE):
            a, b = first[start : start + PAIRS_AT_ONCE], second[start : start + PAIRS_AT_ONCE]
            found = self._score(a, b, method, importance).cpu().numpy()
            scores[start : start + len(a)] = np.where(self._is_known(a) & self._is_known(b), found, 0)
        return scores

    @inference
    def match_facets(self, text_a: str, text_b: str) -> list[dict[str, Any]]:
        """Why two texts are alike: each facet of the first, heaviest first, with the closest facet of the second."""
        (a, b), weights = self._outputs(_one_text(text_a) + _one_text(text_b), "facets", "facet_weights")
        words_a, words_b = ([[word for word, _ in near] for near in self.word_space.nearest(x, 3)] for x in (a, b))
        cosines, partners = (found.tolist() for found in (a @ b.T).max(1))
        return [
            {
                "facet_a": facet,
                "facet_b": partners[facet],
                "words_a": words_a[facet],
                "words_b": words_b[partners[facet]],
                "cosine": cosines[facet],
                "weight": float(weights[0, facet]),
            }
            for facet in weights[0].argsort(descending=True).tolist()
        ]

    @inference
    def compare(self, text_a: str, text_b: str) -> dict[str, list]:
        """The aspects of two texts in their own words: `shared` holds pairs, and `only_a` and `only_b` the rest."""
        texts = _one_text(text_a) + _one_text(text_b)
        words = read_words(self, texts)
        a, b = map(aspects_of, words, self._outputs(texts, "facets")[0])
        return compare_aspects(words[0], a, words[1], b)

    @inference
    def summarize(
        self, sentences: Iterable[str], count: int = 3, *, use_position: bool = True, varied: bool = False
    ) -> list[str]:
        """The `count` sentences whose facets best cover the document's words for their length, in document order.

        Early sentences are preferred unless `use_position` is False, which gives one choice for any order. Blank and
        repeated sentences are left out, so fewer may come back. `varied` gives no credit for saying a thing again,
        which suits sentences from many documents.
        """
        if isinstance(sentences, str):
            raise ValueError("Expected a list of sentences, not one string. Split the article first.")
        if count < 1:
            raise ValueError(f"count must be 1 or more, not {count}.")
        distinct: dict[str, str] = {}
        for sentence in as_texts(sentences):
            if key := " ".join(unicodedata.normalize("NFC", sentence).casefold().split()):
                distinct.setdefault(key, sentence)
        keys, texts = list(distinct), list(distinct.values())
        if len(texts) <= count:
            return texts
        positions = sorted(range(len(keys)), key=keys.__getitem__)  # so that not even a tie depends on the order
        ordered = [texts[position] for position in positions]
        words = read_words(self, ordered)
        is_central = self.config.summarizes_main_subject
        vectors, weights = document_words(words, by_spread=is_central)
        cover = vectors.new_empty(len(ordered), len(vectors))  # (sentences, words)
        for rows, output in self._batches(ordered):
            cover[rows] = (output.facets @ vectors.T).amax(1)
        worth = sentence_worth(words, positions if use_position else None)
        worth = worth * centrality(words) if is_central else worth
        credit = REPEAT_CREDIT if is_central and not varied else 0.0
        chosen = choose_by_coverage(cover, weights, count, worth, LOOSE_COVER, credit)
        return [texts[position] for position in sorted(positions[row] for row in chosen)]

    def visible(self, text: str) -> str:
        """`text` without its markup, if the model was trained so."""
        return visible_text(text) if self.reader.boilerplate.markup else text

    def normalized(self, texts: list[str]) -> list[str]:
        return [unicodedata.normalize("NFC", text) for text in texts]

    def _score(self, a: list[str], b: list[str], method: str, importance: bool) -> Tensor:
        if method in AVERAGES:
            return functional.cosine_similarity(
                self._average(a, method, importance), self._average(b, method, importance)
            )
        outputs = (self._outputs(texts, "facets", "facet_weights", "embedding") for texts in (a, b))
        (facets_a, weights_a, own_a), (facets_b, weights_b, own_b) = outputs
        if method == "emb":
            return functional.cosine_similarity(own_a, own_b)
        if method == "hypernymy":
            return torch.stack(list(map(self._hypernymy, facets_a, read_words(self, a), facets_b, read_words(self, b))))
        if method == "sc":
            alike = torch.full_like(weights_a, 1 / self.config.num_facets)
            return sparse_coding_score(facets_a, facets_b, alike, alike)
        config, cosines = self.config, (pool_facets(facets_a, weights_a) * pool_facets(facets_b, weights_b)).sum(1)
        by_facets = (sparse_coding_score(facets_a, facets_b, weights_a, weights_b) + cosines) / 2
        score = by_facets.lerp(functional.cosine_similarity(own_a, own_b), config.encoder_share)
        if not config.word_share:
            return score
        (words_a, important_a), (words_b, important_b) = (
            weighed_words(self, a, facets_a),
            weighed_words(self, b, facets_b),
        )
        sides = zip(words_a, words_b, important_a, important_b, strict=True)
        by_words = torch.stack([match_words(*pair, config.max_tokens) for pair in sides])
        shares = config.word_share * score.new_tensor(list(map(sentence_likeness, words_a, words_b)))
        return score + shares * (by_words - by_facets)

    def _hypernymy(self, facets_a: Tensor, a: Words, facets_b: Tensor, b: Words) -> Tensor:
        lead = prediction_error(facets_b, a) - prediction_error(facets_a, b)
        return lead + generality(b) - generality(a) if self.config.hypernymy_uses_frequency else lead

    def _average(self, texts: list[str], method: str, importance: bool) -> Tensor:
        words, importances = weighed_words(self, texts) if importance else (read_words(self, texts), None)
        means = average_words(words, use_sif=method != "avg", importances=importances)
        return remove_direction(means, self.common_directions[int(importance)].float()) if method == "sif" else means

    def _is_known(self, texts: list[str]) -> np.ndarray:
        special = set(self.tokenizer.all_special_ids)
        return np.array([not special.issuperset(ids) for ids in self.tokenize(texts)])

    def _batches(self, texts: list[str], batch_size: int = BATCH_SIZE) -> Iterator[tuple[list[int], MultiFacetOutput]]:
        return ((rows, self(input_ids, mask)) for rows, input_ids, mask in self.token_batches(texts, batch_size))

    def _outputs(self, texts: list[str], *names: str, batch_size: int = BATCH_SIZE) -> list[Tensor]:
        """The named fields of `forward`'s output, with a row for each text, in order."""
        count, dim = self.config.num_facets, self.config.word_dim
        shapes: dict[str, tuple[Any, ...]] = {
            "pooler_output": (dim,),
            "facets": (count, dim),
            "facet_weights": (count,),
            "embedding": (self.encoder.embedding_size,),
        }
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}  # one text often meets many others
        gathered = [torch.empty(len(places), *shapes[name], device=self.device) for name in names]
        for rows, output in self._batches(list(places), batch_size):
            for name, tensor in zip(names, gathered, strict=True):
                tensor[rows] = output[name]
        return [tensor[[places[text] for text in texts]] for tensor in gathered]


def read_words(model: MultiFacetModel, texts: list[str]) -> list[Words]:
    """Each text's words in the word space, however long it is."""
    return model.word_space.read(list(map(model.visible, texts)))


@inference
def weighed_words(
    model: MultiFacetModel, texts: list[str], facets: Tensor | None = None
) -> tuple[list[Words], list[Tensor]]:
    """Each text's words, and their importance. `facets` are the texts' own, if those are at hand."""
    words, facets = read_words(model, texts), model._outputs(texts, "facets")[0] if facets is None else facets
    summed = model.config.sums_importance
    return words, [importance_of(*pair, summed=summed) for pair in zip(words, facets, strict=True)]


def _one_text(text: str) -> list[str]:
    if not isinstance(text, str):
        raise ValueError(f"Expected one text as a string, not {type(text).__name__}.")
    return as_texts(text)
