"""A count of the documents that a long job has read."""

from collections.abc import Iterable, Iterator

from tqdm import tqdm


def with_progress(batches: Iterable[dict[str, list]], doing: str) -> Iterator[dict[str, list]]:
    """Count documents on standard error, if it is a terminal."""
    with tqdm(desc=doing, unit=" documents", disable=None, leave=False, delay=2) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch["text"]))
