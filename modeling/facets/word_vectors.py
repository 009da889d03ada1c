"""The makings of a word space: a corpus's word counts, and vectors from a GloVe or word2vec file."""

import gzip
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import stopwordsiso
import torch
from torch import Tensor

from ..errors import UserError, first_line, import_extra
from ..models.word_space import PIECE_PREFIX, SPECIAL_TOKENS, WordSpace, word_tokenizer

_NUMBER = re.compile(r"\d+")
# English function words, and what is left of contractions once they are split at the apostrophe. The libraries' English
# lists also hold words that a facet must be able to mean, such as "problem", "empty" and "two".
STOP_WORDS = frozenset(
    """a about above after again against all also although am among an and another any are aren as at be because been
    before being below between both but by can cannot could couldn d did didn do does doesn doing don down during each
    either few for from further had hadn has hasn have haven having he her here hers herself him himself his how however
    i if in into is isn it its itself just ll m may me might more most much must my myself neither no nor not of off on
    once only onto or other our ours ourselves out over own re s same shall she should shouldn since so some such t than
    that the their theirs them themselves then there these they this those though through thus to too under until up
    upon ve very was wasn we were weren what when where whether which while who whom whose why will with within would
    wouldn yet you your yours yourself yourselves""".split()  # noqa: SIM905
)


class WordSplitter:
    """Splits text into words and marks exactly as a word space's tokenizer will."""

    def __init__(self, lowercase: bool) -> None:
        self._backend = word_tokenizer(SPECIAL_TOKENS, lowercase).backend_tokenizer

    def __call__(self, text: str) -> list[str]:
        normal = self._backend.normalizer.normalize_str(unicodedata.normalize("NFC", text))
        return [word for word, _ in self._backend.pre_tokenizer.pre_tokenize_str(normal)]


def count_words(documents: Iterable[Sequence[str]], lowercase: bool) -> tuple[Counter[str], Counter[str]]:
    """How often each word occurs, and in how many `documents`, each given as its sentences.

    A sentence that comes again, even with other numbers, adds no document: a ticket may be sent many times.
    """
    # Splitting at spaces first leaves the slower, exact splitter each distinct chunk only once.
    split, chunks = cache(WordSplitter(lowercase)), Counter[str]()
    counts, document_counts, seen = Counter[str](), Counter[str](), set[int]()
    for sentences in documents:
        new_chunks: set[str] = set()
        for sentence in sentences:
            chunks.update(own := sentence.split())
            if (key := hash(_NUMBER.sub("0", sentence.casefold()))) not in seen:
                seen.add(key)
                new_chunks.update(own)
        document_counts.update({word for chunk in new_chunks for word in split(chunk)})
    for chunk, count in chunks.items():
        for word in split(chunk):
            counts[word] += count
    return counts, document_counts


def build_word_space(
    entries: Sequence[str], vectors: Tensor, counts: Mapping[str, int], lowercase: bool, languages: Sequence[str] = ()
) -> WordSpace:
    """`entries` are words and `##` pieces, one for each row of `vectors`. `languages` are those besides English."""
    stop_words = STOP_WORDS | stopwordsiso.stopwords(list(languages))
    order = sorted(range(len(entries)), key=lambda row: -counts.get(entries[row], 0))
    entries, vectors = [*SPECIAL_TOKENS, *(entries[row] for row in order)], vectors[order]
    spellings = bytearray("\n".join(entries).encode())
    space = WordSpace(len(entries), vectors.shape[1], len(spellings), lowercase)
    space.spellings = torch.frombuffer(spellings, dtype=torch.uint8).clone()
    space.vectors[len(SPECIAL_TOKENS) :] = vectors
    space.probabilities = torch.tensor([counts.get(entry, 0) for entry in entries]) / max(1, sum(counts.values()))
    space.is_piece = torch.tensor([entry.startswith(PIECE_PREFIX) for entry in entries])
    space.is_stop = torch.tensor([entry.lower() in stop_words or not any(map(str.isalnum, entry)) for entry in entries])
    space.is_stop[: len(SPECIAL_TOKENS)] = True
    return space


def read_word_vectors(path: Path, counts: Mapping[str, int], lowercase: bool, limit: int) -> tuple[list[str], Tensor]:
    """Up to `limit` of a file's words: those most frequent in the corpus, then the file's first."""
    split = WordSplitter(lowercase)
    wanted = set(sorted(counts, key=counts.__getitem__, reverse=True)[:limit])
    found: dict[str, np.ndarray] = {}
    try:
        for place, (spelling, numbers) in enumerate(
            _read_binary(path) if ".bin" in path.suffixes else _read_text(path)
        ):
            words = split(spelling)
            # Of "Apple" and "apple" in an uncased space, the lower-case one wins, else the first.
            is_usable = len(words) == 1 and (words[0] in wanted or place < limit)
            if is_usable and (words[0] not in found or words[0] == spelling):
                found[words[0]] = np.array(numbers, dtype=np.float32)
        if not found:
            raise ValueError("it holds no words")
        entries = sorted(found, key=lambda word: -counts.get(word, 0))[:limit]
        vectors = torch.from_numpy(np.stack([found[word] for word in entries]))
    except UserError:
        raise
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(
            f"{path} is not a GloVe or word2vec file ({first_line(error)}). Give UTF-8 text with a word and its "
            "numbers on each line, or word2vec's binary format named *.bin."
        ) from error
    if not vectors.isfinite().all():
        raise UserError(f"{path} holds numbers that are not finite. Remove those lines.")
    return entries, vectors


def _read_text(path: Path) -> Iterator[tuple[str, Sequence[str]]]:
    dim = 0
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            fields = line.replace("\t", " ").rstrip().split(" ")
            is_header = number == 1 and len(fields) == 2 and all(map(str.isdecimal, fields))
            if is_header or fields == [""]:
                continue
            dim = dim or max(2, len(fields) - 1)
            if len(fields) <= dim:
                raise ValueError(f"line {number} has {len(fields) - 1} numbers, not {dim}")
            yield " ".join(fields[:-dim]), fields[-dim:]  # some of GloVe's words hold spaces


def _read_binary(path: Path) -> Iterator[tuple[str, Sequence[str]]]:
    table = import_extra("gensim.models", "facets").KeyedVectors.load_word2vec_format(str(path), binary=True)
    return zip(table.index_to_key, table.vectors, strict=True)
