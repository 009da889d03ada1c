"""The known tags as a tree of words, so that the decoder can spell nothing else."""

import re
from collections.abc import Sequence

import numpy as np
import torch

END = 0  # the word that closes a tag; as the decoder's input it opens one
ROOT = 0


def tag_words(tag: str) -> list[str]:
    """`machine-learning` is two words. `c++` and `.net` are one each."""
    return re.findall(r"[^\s\-_:/]+", tag.casefold()) or [tag]


class TagTrie:
    """Holds NumPy arrays, not buffers: they follow from the tags, so they are rebuilt rather than saved."""

    def __init__(self, tags: Sequence[str]) -> None:
        words = {"": END}
        edges: dict[tuple[int, int], int] = {}
        tags_below: list[list[int]] = [[]]
        spellings: dict[tuple[int, ...], None] = {}
        for index, tag in enumerate(tags):
            spelling = tuple(words.setdefault(word, len(words)) for word in tag_words(tag))
            if spelling in spellings:  # `a-b` and `a b` are told apart by one more word
                spelling += (words.setdefault(f" {tag}", len(words)),)
            spellings[spelling] = None
            node = ROOT
            for word in (*spelling, END):
                node = edges.setdefault((node, word), len(tags_below))
                if node == len(tags_below):
                    tags_below.append([])
                tags_below[node].append(index)

        self.words = list(words)
        self.spellings = [(*spelling, END) for spelling in spellings]
        # The tag that a node must end in, or -1 while there is a choice.
        self.only_tag = np.array([below[0] if len(below) == 1 else -1 for below in tags_below])
        ordered = sorted(edges)
        self._keys = np.array([node * len(words) + word for node, word in ordered], dtype=np.int64)
        self._children = np.array([edges[edge] for edge in ordered], dtype=np.int64)

    def allowed(self, nodes: torch.Tensor) -> torch.Tensor:
        """Which words may follow each node: (nodes, words)."""
        width = len(self.words)
        distinct, inverse = np.unique(nodes.cpu().numpy(), return_inverse=True)
        mask = np.zeros((len(distinct), width), dtype=bool)
        for row, node in enumerate(distinct):
            first, last = self._keys.searchsorted([node * width, (node + 1) * width])
            mask[row, self._keys[first:last] % width] = True
        return torch.from_numpy(mask[inverse]).to(nodes.device)

    def follow(self, nodes: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
        """The node that each allowed word leads to."""
        edges = self._keys.searchsorted((nodes * len(self.words) + words).cpu().numpy())
        return torch.from_numpy(self._children[edges.clip(max=len(self._keys) - 1)]).to(nodes.device)

    def decided(self, nodes: torch.Tensor) -> torch.Tensor:
        """The only tag left under each node, or -1."""
        return torch.from_numpy(self.only_tag[nodes.cpu().numpy()]).to(nodes.device)
