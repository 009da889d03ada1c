"""Where each tag's wider topic lies, judged by the tags that it keeps company with.

Generating tags pushes apart even two tags of one topic. Pulling each document toward its tags' anchors holds the
topic together, and needs no topic labels.
"""

import numpy as np
import torch
from scipy import sparse


def topic_anchors(tag_vectors: torch.Tensor, labels: list[list[int]], steps: int) -> torch.Tensor:
    """Each tag's vector, averaged over random walks of `steps` moves from a tag to a document to another of its tags.

    The vectors are centred first, so a tag that cuts across topics (`beginner`) averages out and hardly pulls.
    """
    sizes = np.array([len(tags) for tags in labels])
    structure = (np.ones(sizes.sum(), np.float32), np.concatenate(labels), np.r_[0, sizes.cumsum()])
    tagged = sparse.csr_array(structure, shape=(len(labels), len(tag_vectors)))
    counts = tagged.sum(0)
    walk = sparse.diags_array(1 / counts.clip(min=1)) @ tagged.T @ sparse.diags_array(1 / sizes) @ tagged
    anchors = tag_vectors.numpy() - counts @ tag_vectors.numpy() / counts.sum()
    for _ in range(steps):
        anchors = walk @ anchors
    return torch.from_numpy(anchors).float()
