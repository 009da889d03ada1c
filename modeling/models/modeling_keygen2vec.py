"""KeyGen2Vec (Ni'mah et al.): an encoder learns to generate a document's tags, so that its vector carries the topic.

The document vector comes from the attention context at the decoder's first step. Later steps have seen a tag's first
word, which would leak the labels into the vector.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from transformers import PreTrainedModel, initialization
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import ModelOutput

from .configuration_keygen2vec import KeyGen2VecConfig
from .cpu_kernels import linear
from .encoders import ENCODERS, Attention, Encoded, Memory, StaticEncoder, TokenEncoder
from .field_router import FieldRouter
from .pipeline_keygen2vec import register_pipelines
from .search_vector import SearchVector
from .tag_heads import HEADS, Sampling, TagDecoder, TagHead, TagSoftmax
from .tag_mixer import SHORTLIST
from .tag_model import TagModel
from .tag_suggester import build_suggester
from .text_model import VectorTask, as_texts, inference
from .text_reader import Tokens, WordSpans
from .topic_map import TopicMap, shifted

logger = logging.getLogger(__name__)


@dataclass
class KeyGen2VecOutput(ModelOutput):
    """`pooler_output` comes before the token states, so that the feature-extraction pipeline returns it."""

    loss: torch.Tensor | None = None
    pooler_output: torch.Tensor | None = None  # (documents, hidden), unit rows
    last_hidden_state: torch.Tensor | None = None  # (documents, tokens, hidden)
    logits: torch.Tensor | None = None  # (documents, tags), from the softmax head
    hidden_states: tuple[torch.Tensor, ...] | None = None  # a backbone's layers, or else the token states alone
    attentions: tuple[torch.Tensor, ...] | None = None  # a backbone's


class KeyGen2VecModel(TagModel):
    """A vector that carries a document's topic, another for search, and tags for new documents.

    The method is from Ni'mah, Khoshrou, Menkovski and Pechenizkiy, "KeyGen2Vec: Learning Document Embedding via
    Multi-label Keyword Generation in Question-Answering".

    Args:
        config: the encoder, the head, their sizes and the known tags.
    """

    config_class = KeyGen2VecConfig
    config: KeyGen2VecConfig
    base_model_prefix = "keygen2vec"
    encoders = ENCODERS

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__(config)
        self.encoder: TokenEncoder = self.encoders[config.encoder](config)
        self.attention = Attention(config)
        self.head: TagHead = HEADS[config.head](config)
        self.suggester = build_suggester(config)
        self.router = FieldRouter(config) if config.fields else None
        self.topic_map = TopicMap(config) if config.topic_map else None
        self.search = SearchVector(config) if config.search else None
        self._tag_numbers = {tag.casefold(): number for number, tag in enumerate(config.tags)}
        self.post_init()
        register_pipelines()

    def _init_weights(self, module: nn.Module) -> None:
        if module is self.attention.score:
            initialization.zeros_(self.attention.score.weight)  # attention starts as a plain mean
        elif isinstance(module, nn.Embedding):
            initialization.normal_(module.weight, std=0.3)  # transformers' 0.02 is too faint for a GRU
        elif isinstance(module, nn.GRU | nn.GRUCell):
            for parameter in module.parameters():
                initialization.uniform_(parameter, -(module.hidden_size**-0.5), module.hidden_size**-0.5)
        else:
            super()._init_weights(module)

    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        teacher_forcing: float = 1.0,
        return_dict: bool | None = None,
        sampled_tags: int = 0,
        token_states: bool = True,
        token_type_ids: torch.Tensor | None = None,
        inputs_embeds: torch.Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        task: VectorTask = "topic",
    ) -> KeyGen2VecOutput | tuple:
        """`labels` holds numbers into `config.tags`: one for each document, or several, padded with -100.

        It may also be a row of 0 and 1 for each document, with a column for each tag.

        The loss is the mean negative log likelihood of the (document, tag) pairs. With `sampled_tags`, the softmax head
        estimates it from the batch's own tags and that many others, and gives no `logits`.

        `task` chooses the vector in `pooler_output`. With `return_dict=False` the result is
        ([loss,] pooler_output, last_hidden_state). With `token_states=False` there is no `last_hidden_state`, which
        makes a static encoder several times as quick.
        """
        self.require_vector(task)
        input_ids, mask, further = self.checked_inputs(
            input_ids, attention_mask, token_type_ids, inputs_embeds, output_hidden_states, output_attentions
        )
        encoded = self.encoder(input_ids, mask, **further) if token_states or further else None
        memory = self._read(input_ids, mask) if encoded is None else self.attention.read(encoded)
        if self.training or labels is not None:
            self._expect_tuning(memory.context)
        loss = logits = None
        if isinstance(self.head, TagSoftmax) and self.can_tag and not sampled_tags:
            logits = self.head.output(memory.context).float()
        if labels is not None:
            self.require_tags()
            documents, tags = _label_pairs(labels, len(self.config.tags))
            if logits is None:
                losses = self.head.loss(
                    self.attention, memory, documents, tags, Sampling(teacher_forcing, sampled_tags)
                )
            else:
                losses = -logits.log_softmax(-1)[documents, tags]
            loss = losses.mean() if len(losses) else losses.sum()  # no document of the batch may have a tag
        output = KeyGen2VecOutput(
            loss,
            self.vectors(input_ids, mask, task, memory.context),
            memory.states if token_states else None,
            None if return_dict is False else logits,
            (encoded.layers or (encoded.states,)) if encoded and "output_hidden_states" in further else None,
            encoded.attentions if encoded else None,
        )
        return output.to_tuple() if return_dict is False else output

    def _expect_tuning(self, output: torch.Tensor) -> None:
        """A calibration holds only for the weights that it was measured on, so it goes when a gradient arrives."""

        def drop(_: torch.Tensor) -> None:
            if self.config.suggester:
                logger.warning("The weights are being tuned, so the tags' calibration no longer holds, and is dropped.")
                self.drop_calibration()

        if self.config.suggester and output.requires_grad:
            output.register_hook(drop)

    def get_text_features(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, task: VectorTask = "topic"
    ) -> KeyGen2VecOutput:
        """Only the vectors, as `pooler_output`. The head does not run."""
        self.require_vector(task)
        vectors = self.vectors(*self.cut_to_limit(input_ids, attention_mask), task)
        if self.training and task == "topic":
            self._expect_tuning(vectors)
        return KeyGen2VecOutput(pooler_output=vectors)

    @property
    def has_topic_map(self) -> bool:
        return self.topic_map is not None

    @property
    def has_search_vector(self) -> bool:
        return self.search is not None

    def require_vector(self, task: VectorTask) -> None:
        if task not in ("topic", "search"):
            raise ValueError(f'task must be "topic" or "search", not {task!r}.')
        if task == "search" and not self.has_search_vector:
            raise ValueError("This model has no search vector. Train a `fast` or `best` model anew.")

    @torch.no_grad()
    def token_table(self, task: VectorTask) -> torch.Tensor:
        """A row for each token, with its weight folded in. A static model's vector is their sum, normalised.

        Its search vector also weighs a text's opening a little more. A transformer has a table for search alone.
        """
        self.require_vector(task)
        table = self.get_input_embeddings().weight
        if task == "search" and self.search is not None:
            return self.search.table.rows_of(torch.arange(self.config.vocab_size, device=self.device), table).float()
        if not isinstance(self.encoder, StaticEncoder):
            raise ValueError("In this model a token's vector depends on its neighbours, so it has no such table.")
        weights = (self.attention.first_scores(table) + self.encoder.prior).float().softmax(0)
        if (topics := self.topic_map) is not None:
            table = topics(table, topics.shifts[topics.slots])
        return table.float() * (weights / weights.median()).unsqueeze(1)

    def mean_pooled(self, task: VectorTask) -> tuple[PreTrainedModel, torch.Tensor]:
        """A transformer's backbone, and the matrix that takes the mean of its token states to the vector.

        Where attention was trained, as in a released model, the topic vector weighs those states by it.
        """
        self.require_vector(task)
        if (backbone := self.backbone_model()) is None:
            raise ValueError("This model has no transformer.")
        if task == "search" and self.search is not None and self.search.layers is not None:
            backbone = deepcopy(self.search.layers.backbone)
            backbone.set_input_embeddings(self.get_input_embeddings())
        elif self.topic_map is not None:
            return backbone, self.topic_map.weight
        return backbone, torch.eye(self.config.hidden_size)

    def vector_weights(self) -> nn.Module:
        return nn.ModuleList([self.encoder, self.attention, *filter(None, [self.topic_map, self.search])])

    @inference
    def encode(self, texts: str | Iterable[str], batch_size: int = 256, *, task: VectorTask = "topic") -> np.ndarray:
        """Unit vectors as float32 (texts, hidden). One string counts as a list of one.

        Args:
            texts: one text or several.
            batch_size: the most texts at a time.
            task: "topic" to group documents, or "search" to find the very same thing, such as a duplicate.
        """
        self.require_vector(task)
        texts = as_texts(texts)
        vectors = np.empty((len(texts), self.config.hidden_size), dtype=np.float32)
        if not isinstance(self.encoder, StaticEncoder):
            with self.precision_for(len(texts)):
                for rows, input_ids, mask in self.token_batches(texts, batch_size):
                    vectors[rows] = self.vectors(input_ids, mask, task).cpu().numpy()
            return vectors
        for start, tokens in self.token_windows(texts, batch_size):
            found = self._static_sums(self.encoder, tokens, task)
            vectors[start : start + len(found)] = F.normalize(found, out=found).cpu().numpy()
        return vectors

    def _static_sums(self, encoder: StaticEncoder, tokens: Tokens, task: VectorTask) -> torch.Tensor:
        if task == "search" and self.search is not None:
            return self.search.table.encode(tokens, encoder.embeddings.weight)
        bags = encoder.weigh(tokens, self.attention.first_scores)
        contexts = bags.mean(encoder.embeddings.weight)
        if (topics := self.topic_map) is None:
            return contexts
        shifts = bags._replace(ids=topics.slots[bags.ids]).mean(topics.shifts)
        return shifted(linear(contexts, topics.weight.float().T), shifts)

    @inference
    def encode_contexts(self, texts: str | Iterable[str]) -> torch.Tensor:
        texts = as_texts(texts)
        contexts = torch.empty(len(texts), self.config.hidden_size, device=self.device)
        for rows, found in self._context_batches(texts, 256):
            contexts[rows] = found
        return F.normalize(contexts)

    @inference
    def generate_keywords(
        self, texts: str | Iterable[str], top_k: int = 5, *, threshold: float = 0.0, batch_size: int = 128
    ) -> list[list[tuple[str, float]]]:
        """Each text's likeliest known tags, best first, leaving out those that score under `threshold`.

        A score is a probability, and a text's scores over all known tags sum to 1.
        """
        self.require_tags()
        if top_k < 1:
            raise ValueError(f"top_k must be 1 or more, not {top_k}.")
        texts, tags = as_texts(texts), self.config.tags
        suggestions: list[list[tuple[str, float]]] = [[] for _ in texts]
        for rows, scores, numbers in self._likeliest(texts, min(top_k, len(tags)), batch_size):
            for row, found, chances in zip(rows, numbers.tolist(), scores.exp().tolist(), strict=True):
                suggestions[row] = [(tags[n], p) for n, p in zip(found, chances, strict=True) if p >= threshold]
        return suggestions

    @inference
    def score_keywords(self, texts: Iterable[str], keywords: Iterable[Iterable[str]]) -> list[list[float | None]]:
        """The probability of each of each text's `keywords`, or None for a tag that the model does not know."""
        texts, keywords = as_texts(texts), [list(tags) for tags in keywords]
        scores: list[list[float | None]] = [[None] * len(tags) for tags in keywords]
        for places, encoded, documents, tags in self._known_pairs(texts, keywords):
            found = self.head.log_probabilities(self.attention, self.attention.read(encoded), documents, tags)
            for (row, column), score in zip(places, found.exp().tolist(), strict=True):
                scores[row][column] = score
        return scores

    @inference
    def attended_words(
        self,
        texts: Iterable[str],
        keywords: Iterable[Iterable[str]],
        top_k: int = 3,
        *,
        word_spans: WordSpans | None = None,
    ) -> list[list[list[tuple[str, float]]]]:
        """For each of each text's `keywords`, the words whose attention speaks for it, as [(word, share), ...].

        The first step's attention is the same for all tags, so its weights alone cannot tell them apart. A word's
        share is how fast the tag's log probability rises with the attention score of that word, over all steps.
        `word_spans` finds the words of scripts without spaces, as for `token_words`.
        """
        texts, keywords = as_texts(texts), [list(tags) for tags in keywords]
        words: list[list[list[tuple[str, float]]]] = [[[] for _ in tags] for tags in keywords]
        for places, encoded, documents, tags in self._known_pairs(texts, keywords):
            with torch.enable_grad():
                bias = encoded.bias[documents].requires_grad_()
                memory = self.attention.read(Encoded(encoded.states[documents], bias))
                own = torch.arange(len(tags), device=tags.device)
                total = self.head.log_probabilities(self.attention, memory, own, tags).sum()
                (slopes,) = torch.autograd.grad(total, bias)
            # The small second term credits a text's only word, whose attention cannot rise.
            support = slopes.clamp(min=0) + 1e-5 * bias.softmax(-1)
            for (row, column), weights in zip(places, support.tolist(), strict=True):
                words[row][column] = _word_shares(self.token_words(texts[row], word_spans), weights)[:top_k]
        return words

    def own_scores(
        self, texts: list[str], count: int, batch_size: int
    ) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor, torch.Tensor]]:
        scorer = self.head.scorer() if isinstance(self.head, TagSoftmax) else None
        for rows, input_ids, mask in self.token_batches(texts, batch_size):
            with self.precision_for(len(texts) if scorer else 0):
                memory = self._read(input_ids, mask)
            if scorer:
                scores = scorer(memory.context).log_softmax(-1)
            else:  # a decoder scores only the tags that its beam reaches
                assert isinstance(self.head, TagDecoder)
                found, tags = self.head.search(
                    self.attention, memory, min(max(count, SHORTLIST), len(self.config.tags))
                )
                scores = (found[:, -1:] - 1).repeat(1, len(self.config.tags)).scatter(1, tags, found)
            yield rows, input_ids, F.normalize(memory.context.float()), scores

    def first_context(self, input_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """c_1, which the tag head reads: (documents, hidden)."""
        if not isinstance(self.encoder, StaticEncoder):
            return self.attention.read(self.encoder(input_ids, mask)).context
        positions, vectors, weights = self._static_attention(input_ids, mask)
        return F.embedding_bag(positions, vectors, per_sample_weights=weights, mode="sum")

    def vectors(
        self,
        input_ids: torch.Tensor,
        mask: torch.Tensor,
        task: VectorTask = "topic",
        context: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """The documents' unit vectors. `context` is their `first_context`, if that is at hand."""
        if task == "search" and self.search is not None:
            return F.normalize(self.search(input_ids, mask, self.get_input_embeddings()))
        context = self.first_context(input_ids, mask) if context is None else context
        if (topics := self.topic_map) is None:
            return F.normalize(context.float())
        shifts = topics.shift(input_ids, self._static_attention(input_ids, mask)[2]) if topics.has_shifts else None
        return F.normalize(topics(context, shifts))

    def _static_attention(self, input_ids: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Each token's row among the distinct tokens' vectors, those, and the weights. A token is scored only once."""
        assert isinstance(self.encoder, StaticEncoder)
        tokens, positions = input_ids.unique(return_inverse=True)
        vectors = self.encoder.embeddings(tokens)
        with torch.autocast(tokens.device.type, enabled=False):  # bfloat16 compiles a kernel for each count of tokens
            scores = (self.attention.first_scores(vectors) + self.encoder.prior[tokens])[positions]
        return positions, vectors, scores.masked_fill(mask == 0, -torch.inf).softmax(-1).to(vectors.dtype)

    def _context_batches(self, texts: list[str], batch_size: int) -> Iterator[tuple[slice | list[int], torch.Tensor]]:
        """Row numbers, and their `first_context` as float32. A static encoder needs no padding, so it takes more."""
        if isinstance(self.encoder, StaticEncoder):
            for start, tokens in self.token_windows(texts, batch_size):
                contexts = self.encoder.weigh(tokens, self.attention.first_scores).mean(self.encoder.embeddings.weight)
                yield slice(start, start + len(contexts)), contexts
        else:
            for rows, input_ids, mask in self.token_batches(texts, batch_size):
                with self.precision_for(len(texts)):
                    contexts = self.first_context(input_ids, mask)
                yield rows, contexts.float()

    def _likeliest(
        self, texts: list[str], count: int, batch_size: int
    ) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor]]:
        """Row numbers, and the log probabilities and numbers of each one's best tags."""
        if isinstance(self.head, TagSoftmax):
            numbers = np.arange(len(texts))
            for places, contexts in self._context_batches(texts, batch_size):
                yield numbers[places].tolist(), *self.head.best(contexts, count)
        else:
            for rows, input_ids, mask in self.token_batches(texts, batch_size):
                yield rows, *self.head.search(self.attention, self._read(input_ids, mask), count)

    def _read(self, input_ids: torch.Tensor, mask: torch.Tensor) -> Memory:
        """A softmax head's memory holds the context alone."""
        if not isinstance(self.head, TagSoftmax):
            return self.attention.read(self.encoder(input_ids, mask))
        nothing = torch.empty(len(input_ids), 0, device=input_ids.device)
        return Memory(nothing, nothing, nothing, self.first_context(input_ids, mask))

    def _known_pairs(
        self, texts: list[str], keywords: list[list[str]]
    ) -> Iterator[tuple[list[tuple[int, int]], Encoded, torch.Tensor, torch.Tensor]]:
        """Batches of (text, known tag) pairs: their places in `keywords`, the encoded texts, and both indices."""
        if len(texts) != len(keywords):
            raise ValueError(f"Got {len(texts)} texts and {len(keywords)} lists of tags. Give one list for each text.")
        for rows, input_ids, mask in self.token_batches(texts, 64):
            pairs = [
                ((row, column), document, self._tag_numbers[tag.casefold()])
                for document, row in enumerate(rows)
                for column, tag in enumerate(keywords[row])
                if tag.casefold() in self._tag_numbers
            ]
            if pairs:
                places, documents, tags = zip(*pairs, strict=True)
                indices = torch.tensor([documents, tags], device=self.device)
                yield list(places), self.encoder(input_ids, mask), indices[0], indices[1]


class KeyGen2VecForSequenceClassification(KeyGen2VecModel):
    """The same weights as a stock classifier, which `Trainer` fine-tunes.

    Where every training document had one tag, the `problem_type` is single-label, and a softmax of the logits gives
    the tags' scores. Else it is multi-label, and a sigmoid gives each tag's chance. Neither is calibrated.

    Args:
        config: other labels than its tags, from `num_labels` or `id2label`, take their place.
    """

    _auto_class: Any = "AutoModelForSequenceClassification"

    def __init__(self, config: KeyGen2VecConfig) -> None:
        if config.head != "softmax":
            raise ValueError("This model spells its tags word by word, so it has no logits. Use `fast` or `best`.")
        labels = [str(label) for _, label in sorted((config.id2label or {}).items())]
        if config.problem_type == "regression" or len(labels) < 2:
            raise ValueError("This model chooses among two or more labels. It cannot do regression.")
        if labels != config.tags:
            config.tags, config.suggester, config.added_tags, config.tag_thresholds = labels, None, {}, []
            config.label2id = {label: number for number, label in enumerate(labels)}
        if config.problem_type is None:
            is_single = config.tags_per_document == 1
            config.problem_type = "single_label_classification" if is_single else "multi_label_classification"
        super().__init__(config)

    def forward(  # type: ignore[override]
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        inputs_embeds: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        return_dict: bool | None = None,
    ) -> SequenceClassifierOutput | tuple:
        """`labels` holds a tag's number for each document, or a row of 0 and 1 with a column for each tag."""
        found = super().forward(
            input_ids,
            attention_mask,
            labels,
            return_dict=True,
            token_states=False,
            token_type_ids=token_type_ids,
            inputs_embeds=inputs_embeds,
            output_hidden_states=output_hidden_states,
            output_attentions=output_attentions,
        )
        assert isinstance(found, KeyGen2VecOutput) and found.logits is not None
        loss, logits = found.loss, found.logits
        if self.config.problem_type == "multi_label_classification":
            logits = _odds_of_being_drawn(logits, self.config.tags_per_document)
            if labels is not None:
                targets = torch.zeros_like(logits)
                targets[_label_pairs(labels, len(self.config.tags))] = 1
                loss = F.binary_cross_entropy_with_logits(logits, targets)
        output = SequenceClassifierOutput(loss, logits, found.hidden_states, found.attentions)
        return output.to_tuple() if return_dict is False else output


def _odds_of_being_drawn(logits: torch.Tensor, draws: float) -> torch.Tensor:
    """The log odds that a tag is among `draws` draws from the softmax. So a sigmoid fits what the head has learnt."""
    shares = logits.softmax(-1).clamp(min=1e-30)
    best = F.one_hot(logits.argmax(-1), logits.shape[-1]).bool()
    # 1 - share rounds to 0 for a sure tag, so for the best one it is the sum of the others' shares.
    others = shares.masked_fill(best, 0)
    log_missed = draws * torch.where(best, others.sum(-1, keepdim=True).log(), torch.log1p(-others))
    return (-log_missed.expm1()).log() - log_missed


def _label_pairs(labels: torch.Tensor, tag_count: int) -> tuple[torch.Tensor, ...]:
    """The document and the tag of each pair that `labels` marks, in any of the forms that `forward` takes."""
    if labels.shape[1:] == (tag_count,) and ((labels == 0) | (labels == 1)).all():
        return labels.nonzero(as_tuple=True)
    if labels.is_floating_point() or labels.ndim > 2 or (labels >= tag_count).any():
        raise ValueError(f"labels must be numbers from config.label2id, or rows of {tag_count} zeros and ones.")
    labels = labels.reshape(len(labels), -1)
    return (labels >= 0).nonzero()[:, 0], labels[labels >= 0]


def _word_shares(words: list[tuple[str, list[int]]], token_weights: list[float]) -> list[tuple[str, float]]:
    """Each word's share of the tokens' weights, heaviest first."""
    totals: dict[str, float] = defaultdict(float)
    for word, positions in words:
        totals[word] += sum(token_weights[position] for position in positions)
    total = sum(totals.values()) or 1.0
    shares = [(word, weight / total) for word, weight in totals.items() if weight / total >= 0.01]
    return sorted(shares, key=lambda share: -share[1])
