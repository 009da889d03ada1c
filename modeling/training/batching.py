"""The order of the examples. It follows from the seed and the step alone, so a resumed run sees the same."""

from collections.abc import Iterator

import numpy as np

BATCHES_PER_POOL = 50


def epoch_batches(lengths: np.ndarray, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Every row once. Rows are sorted by length within shuffled pools, so that a batch needs little padding."""
    random = np.random.default_rng([seed, epoch])
    pool_size = batch_size * BATCHES_PER_POOL
    batches = []
    for pool in np.split(random.permutation(len(lengths)), range(pool_size, len(lengths), pool_size)):
        batches += np.split(pool[np.argsort(lengths[pool], kind="stable")], range(batch_size, len(pool), batch_size))
    return [batches[index] for index in random.permutation(len(batches))]


def batches_from(step: int, lengths: np.ndarray, batch_size: int, seed: int) -> Iterator[np.ndarray]:
    """The endless run of batches, starting after `step` of them."""
    epoch, done = divmod(step, -(-len(lengths) // batch_size))
    while True:
        yield from epoch_batches(lengths, batch_size, seed, epoch)[done:]
        epoch, done = epoch + 1, 0
