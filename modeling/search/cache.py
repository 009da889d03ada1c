"""What `SearchIndex` and `find_duplicates` learn from a corpus, kept for the next run. No text is stored."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

import numpy as np
from huggingface_hub import constants
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from ..errors import first_line
from ..utils.outputs import staged_file
from ..utils.protocols import Encoder
from .detail import DetailEncoder
from .features import Features, Featurizer
from .teaching import FEWEST_TEXTS, backbone_teacher
from .writing import FORMAT_VERSION

logger = logging.getLogger(__name__)

FEWEST_CHARACTERS = 200_000  # less is learnt in about a second
CORPORA_KEPT = 3


def learn_cached(model: Encoder, texts: Sequence[str], keep_boilerplate: bool) -> tuple[Featurizer, Features]:
    """`Featurizer.learn`, unless this model has learnt from these very texts lately."""
    teacher = backbone_teacher(model)

    def learn() -> tuple[Featurizer, Features]:
        start = DetailEncoder.start_from(model)
        return Featurizer.learn(start, texts, keep_boilerplate=keep_boilerplate, teach=teacher)

    if sum(map(len, texts)) < FEWEST_CHARACTERS and len(texts) < FEWEST_TEXTS:
        return learn()
    digest = blake2b(f"{model.fingerprint()} {keep_boilerplate} {teacher is None}".encode(), digest_size=16)
    for text in texts:
        digest.update(f"{len(text)} {text}".encode(errors="surrogatepass"))
    folder = Path(constants.HF_ASSETS_CACHE, "keygen2vec", f"features-{FORMAT_VERSION}")
    path = folder / f"{digest.hexdigest()}.safetensors"
    with suppress(OSError, SafetensorError):
        arrays = load_file(path)
        return Featurizer.from_bytes(arrays["featurizer"].tobytes()), Features.from_arrays(arrays)

    featurizer, features = learn()
    if teacher and teacher.was_unavailable:  # the next run may do better
        return featurizer, features
    try:
        with staged_file(path) as staged:
            save_file(features.to_arrays() | {"featurizer": np.frombuffer(featurizer.to_bytes(), np.uint8)}, staged)
        for old in sorted(folder.glob("*.safetensors"), key=lambda each: -each.stat().st_mtime)[CORPORA_KEPT:]:
            old.unlink()
    except OSError as error:
        logger.warning(f"Cannot keep what was learnt ({first_line(error)}). Set HF_ASSETS_CACHE to a writable folder.")
    return featurizer, features
