"""The two ways from a document's memory to its tags: the paper's decoder, and one softmax over whole tags.

Both take (document, tag) pairs as two index tensors, so that a document is encoded once however many tags it has.
"""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional as F

from .configuration_keygen2vec import KeyGen2VecConfig
from .cpu_kernels import linear, top_scores
from .encoders import Attention, Memory
from .tag_trie import END, ROOT, TagTrie
from .text_model import pad

MIN_BEAM = 16
SAMPLED_STEP = 64  # a step's tags are rounded up, as bfloat16 compiles a kernel for each size
LOGITS_AT_ONCE = 1_000_000


class Sampling(NamedTuple):
    teacher_forcing: float  # the decoder's chance of reading the true last word
    wrong_tags: int  # how many of the tags that a batch lacks the softmax weighs; 0 means all


class OutputLayer(nn.Module):
    """Logits for each word or tag: W x + b, or scaled cosines."""

    def __init__(self, config: KeyGen2VecConfig, outputs: int) -> None:
        super().__init__()
        self.scale = config.logit_scale
        self.dropout = nn.Dropout(config.dropout)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Initializing zero-element")  # in a model with no tags
            self.linear = nn.Linear(config.hidden_size, outputs)

    def forward(self, features: torch.Tensor, outputs: torch.Tensor | None = None) -> torch.Tensor:
        features = self.dropout(features)
        weight: torch.Tensor = self.linear.weight
        bias: torch.Tensor = self.linear.bias
        if outputs is not None:
            weight, bias = weight.index_select(0, outputs), bias.index_select(0, outputs)
        if self.scale:
            features, weight = self.scale * F.normalize(features, dim=-1), F.normalize(weight, dim=-1)
        return F.linear(features, weight, bias)


class TagSoftmax(nn.Module):
    """p(tag | x) = softmax(g(c_1))."""

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        self.output = OutputLayer(config, len(config.tags))
        self.output_names = config.tags
        self.outputs_of_tags: list[tuple[int, ...]] = [(index,) for index in range(len(config.tags))]

    def log_probabilities(
        self, attention: Attention, memory: Memory, documents: torch.Tensor, tags: torch.Tensor
    ) -> torch.Tensor:
        return self.output(memory.context).float().log_softmax(-1)[documents, tags]

    def loss(
        self, attention: Attention, memory: Memory, documents: torch.Tensor, tags: torch.Tensor, sampling: Sampling
    ) -> torch.Tensor:
        """Among many tags, a uniform sample stands in for those that the batch lacks, weighted up to their number."""
        own, places = tags.unique(return_inverse=True)
        absent = len(self.output_names) - len(own)
        wrong = sampling.wrong_tags + -len(own) % SAMPLED_STEP
        if not (sampling.wrong_tags and wrong < absent):
            return -self.log_probabilities(attention, memory, documents, tags)
        draws = torch.rand(len(self.output_names), device=tags.device).index_fill(0, own, -1)
        logits = self.output(memory.context, torch.cat([own, draws.topk(wrong, sorted=False).indices])).float()
        stands_for = F.pad(logits.new_zeros(len(own)), (0, wrong), value=math.log(absent / wrong))
        return -(logits + stands_for).log_softmax(-1)[documents, places]

    def scorer(self) -> Callable[[torch.Tensor], torch.Tensor]:
        """From contexts to float32 logits, for inference. It holds while the weights stay as they are."""
        scale, weight, bias = self.output.scale, self.output.linear.weight, self.output.linear.bias
        weight = scale * F.normalize(weight) if scale else weight
        return lambda contexts: linear((F.normalize(contexts) if scale else contexts).to(weight), weight, bias).float()

    def best(self, contexts: torch.Tensor, top_k: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Log probabilities and tag numbers, both (documents, top_k). Logits are made a block at a time."""
        scores, numbers = [], []
        for logits in map(self.scorer(), contexts.split(max(64, LOGITS_AT_ONCE // len(self.output_names)))):
            best, tags = top_scores(logits, top_k)
            below_best = best - best[:, :1]
            scores.append(below_best - logits.sub_(best[:, :1]).exp_().sum(1, keepdim=True).log())
            numbers.append(tags)
        return torch.cat(scores), torch.cat(numbers)


class TagDecoder(nn.Module):
    """s_t = GRU(y_{t-1}, s_{t-1}, c_t) and p(y_t | y_<t, x) = softmax(g(y_{t-1}, s_t, c_t)), word by word."""

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        self.trie = TagTrie(config.tags)
        self.output_names = self.trie.words
        self.outputs_of_tags = self.trie.spellings
        self.embeddings = nn.Embedding(len(self.trie.words), config.decoder_size)
        self.query = nn.Linear(config.decoder_size, config.attention_size, bias=False)
        self.gru = nn.GRUCell(config.decoder_size + config.hidden_size, config.decoder_size)
        self.readout = nn.Linear(2 * config.decoder_size, config.hidden_size)
        self.output = OutputLayer(config, len(self.trie.words))

    def step(
        self, words: torch.Tensor, state: torch.Tensor | None, context: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The next word's logits (rows, words), and the new state."""
        previous = self.embeddings(words)
        state = self.gru(torch.cat([previous, context], -1), state)
        return self.output(context + self.readout(torch.cat([previous, state], -1))).float(), state

    def first_step(self, memory: Memory) -> tuple[torch.Tensor, torch.Tensor]:
        """The same for all of a document's tags, since it has seen none of them."""
        return self.step(memory.context.new_full((len(memory.context),), END, dtype=torch.long), None, memory.context)

    def next_step(
        self, attention: Attention, memory: Memory, words: torch.Tensor, state: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys = memory.keys + self.query(state).unsqueeze(1)
        return self.step(words, state, attention(memory.states, keys, memory.bias))

    def among_known(self, logits: torch.Tensor, nodes: torch.Tensor) -> torch.Tensor:
        """Log probabilities over the words that continue a known tag."""
        return logits.masked_fill(~self.trie.allowed(nodes), -torch.inf).log_softmax(-1)

    def spell(self, tags: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        words, mask = pad([self.trie.spellings[tag] for tag in tags.tolist()], END)
        return words.to(tags.device), mask.bool().to(tags.device)  # (pairs, steps)

    def loss(
        self, attention: Attention, memory: Memory, documents: torch.Tensor, tags: torch.Tensor, sampling: Sampling
    ) -> torch.Tensor:
        """Each pair's negative log likelihood."""
        targets, real = self.spell(tags)
        logits, state = self.first_step(memory)
        losses = -logits.log_softmax(-1)[documents, targets[:, 0]]
        pairs, rows = torch.arange(len(tags), device=tags.device), documents  # each live pair's row in `state`
        for position in range(1, targets.shape[1]):
            live = real[pairs, position]
            pairs, rows = pairs[live], rows[live]
            words = targets[pairs, position - 1]
            if sampling.teacher_forcing < 1:
                guessed = torch.rand(len(pairs), device=tags.device) >= sampling.teacher_forcing
                words[guessed] = logits.detach()[rows[guessed]].argmax(-1)
            logits, state = self.next_step(
                attention, memory.select(documents[pairs]), words, state.index_select(0, rows)
            )
            losses = losses.index_add(0, pairs, F.cross_entropy(logits, targets[pairs, position], reduction="none"))
            rows = torch.arange(len(pairs), device=tags.device)
        return losses

    def log_probabilities(
        self, attention: Attention, memory: Memory, documents: torch.Tensor, tags: torch.Tensor
    ) -> torch.Tensor:
        """Each pair's log probability among the known tags, as `search` scores it."""
        targets, _ = self.spell(tags)
        logits, state = (tensor[documents] for tensor in self.first_step(memory))
        pairs, nodes = torch.arange(len(tags), device=tags.device), torch.full_like(tags, ROOT)
        totals = logits.new_zeros(len(tags))
        for position in range(targets.shape[1]):
            words = targets[pairs, position]
            totals = totals.index_add(0, pairs, self.among_known(logits, nodes).gather(1, words[:, None])[:, 0])
            nodes = self.trie.follow(nodes, words)
            live = self.trie.decided(nodes) < 0
            if not live.any():
                break
            pairs, nodes = pairs[live], nodes[live]
            logits, state = self.next_step(attention, memory.select(documents[pairs]), words[live], state[live])
        return totals

    def search(self, attention: Attention, memory: Memory, top_k: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Beam search for all documents at once: log probabilities and tag numbers, both (documents, top_k)."""
        logits, state = self.first_step(memory)
        beam = max(MIN_BEAM, top_k)
        fanout = min(beam, logits.shape[1])
        scores, states = logits.new_zeros(len(logits), 1), state.unsqueeze(1)  # (documents, beam, ...)
        nodes = torch.full_like(scores, ROOT, dtype=torch.long)
        live = torch.ones_like(scores, dtype=torch.bool)
        while True:
            # A finished hypothesis competes once more as it is; a live one through its best next words.
            gains = scores.new_full((*scores.shape, fanout), -torch.inf)
            gains[..., 0] = 0
            words = torch.zeros_like(gains, dtype=torch.long)
            gains[live], words[live] = self.among_known(logits, nodes[live]).topk(fanout)
            candidates = (scores.unsqueeze(-1) + gains).flatten(1)
            scores, chosen = candidates.topk(min(beam, candidates.shape[1]))
            parents, words = chosen // fanout, words.flatten(1).gather(1, chosen)
            nodes = nodes.gather(1, parents)
            nodes = torch.where(live.gather(1, parents), self.trie.follow(nodes, words), nodes)
            tags = self.trie.decided(nodes)
            live = (tags < 0) & scores.isfinite()
            if not live.any():
                return scores[:, :top_k], tags[:, :top_k]
            states = states.take_along_dim(parents.unsqueeze(-1), 1)
            logits, states[live] = self.next_step(
                attention, memory.select(live.nonzero()[:, 0]), words[live], states[live]
            )


TagHead = TagDecoder | TagSoftmax
HEADS: dict[str, type[TagHead]] = {"decoder": TagDecoder, "softmax": TagSoftmax}
