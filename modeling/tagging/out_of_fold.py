"""Signals for each document's tags from the other documents alone. The trained model has seen them all."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from datasets import Dataset
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize
from tqdm.auto import tqdm

from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_tables import NameMatcher
from ..models.tag_terms import HashedTexts
from ..models.tag_trie import tag_words
from ..training.keygen.presets import keygen_settings
from ..training.keygen.start import new_model
from ..utils.backbone import BackboneUnavailable
from .examples import Examples
from .word_model import fit_word_model, term_matrix

logger = logging.getLogger(__name__)

FOLDS = 5
BATCH_SIZE = 512
LSA_WIDTH = 128
TOPIC_STEPS = 3
FEWEST_USES = 20  # to say that text cannot predict a tag
CHANCE_AUC = 0.65


@dataclass
class Fold:
    """What the documents outside a fold say of each tag."""

    number: int
    documents: int
    uses: np.ndarray
    together: sparse.csr_array  # (tags, tags), with an empty diagonal
    companions: np.ndarray  # the mean number of tags of a document that has it
    names: np.ndarray  # unit vectors (tags, width), as are the next two
    centres: np.ndarray
    topics: np.ndarray  # the centres, averaged over tags that occur together


@dataclass
class Batch:
    """Some documents of one fold. The arrays are (documents, tags), but for `vectors`."""

    fold: Fold
    rows: np.ndarray
    tagged: sparse.csr_array
    vectors: np.ndarray
    words: np.ndarray
    name: np.ndarray
    title: np.ndarray
    nearness: np.ndarray

    def from_text(self) -> np.ndarray:
        return self.words + 4 * self.name**2 + 8 * self.nearness


class Predictability:
    """Each tag's area under the ROC curve, gathered batch by batch."""

    def __init__(self, tags: int) -> None:
        self.wins, self.contests, self.uses = np.zeros((3, tags))

    def add(self, batch: Batch) -> None:
        (rows, tags), scores = batch.tagged.nonzero(), batch.from_text()
        others = batch.tagged.toarray()[:, tags] == 0
        np.add.at(self.wins, tags, (others * (np.sign(scores[rows, tags] - scores[:, tags]) + 1) / 2).sum(0))
        np.add.at(self.contests, tags, others.sum(0))
        np.add.at(self.uses, tags, 1)

    @property
    def auc(self) -> np.ndarray:
        return (self.wins + 0.5) / (self.contests + 1)

    @property
    def unpredictable(self) -> np.ndarray:
        return (self.uses >= FEWEST_USES) & (self.auc < CHANCE_AUC)


def out_of_fold(model: KeyGen2VecModel, examples: Examples, tags: list[str]) -> Iterator[Batch]:
    tagged, folds, matcher = examples.tagged(tags), examples.folds(FOLDS), NameMatcher(tags)
    vectors, names = _untrained_vectors(model, examples, tags)
    keys, terms = examples.terms
    for number in tqdm(np.unique(folds), "Learning from the other folds", disable=None, leave=False, delay=2):
        inside, outside = np.flatnonzero(folds != number), np.flatnonzero(folds == number)
        if not len(inside):
            return
        words, fold = (
            fit_word_model(keys, terms[inside], tagged[inside]),
            _fold(number, tagged[inside], vectors[inside], names),
        )
        # Mixed, so that a file that is sorted by tag gives each batch documents with and without it.
        for rows in np.array_split(np.random.default_rng(0).permutation(outside), -(-len(outside) // BATCH_SIZE)):
            hashed = HashedTexts([examples.texts[row] for row in rows])
            logits, name, title = (signal.numpy() for signal in (words(hashed), *matcher(hashed)))
            yield Batch(fold, rows, tagged[rows], vectors[rows], logits, name, title, vectors[rows] @ fold.centres.T)


def _fold(number: int, tagged: sparse.csr_array, vectors: np.ndarray, names: np.ndarray) -> Fold:
    uses, together = tagged.sum(0), (tagged.T @ tagged).tocsr()
    together = (together - sparse.diags_array(together.diagonal())).tocsr()
    topics = centres = normalize(normalize(tagged.T @ vectors) + names / np.sqrt(uses + 1)[:, None])
    to_documents, to_tags = normalize(tagged.T, "l1"), normalize(tagged, "l1")
    for _ in range(TOPIC_STEPS):
        topics = normalize(to_documents @ (to_tags @ topics) + 0.1 * centres)
    companions = (tagged.sum(1) @ tagged + tagged.sum(1).mean()) / (uses + 1)
    return Fold(number, tagged.shape[0], uses, together, companions, names, centres, topics)


@torch.no_grad()
def _untrained_vectors(model: KeyGen2VecModel, examples: Examples, tags: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Centred unit vectors of the texts and the tags' names, made without any document's tags.

    They come from the table that `fast` starts with if the model began from a Hub backbone, and else from LSA.
    """
    texts = [*examples.texts, *(" ".join(tag_words(tag)) for tag in tags)]
    vectors = None
    if backbone := model.config.backbone_name:
        settings = keygen_settings("fast", None, backbone=backbone, seed=0, epochs=None)
        try:
            vectors = new_model(settings.model, tags[:2], Dataset.from_dict({"text": examples.texts})).encode(texts)
        except BackboneUnavailable:
            logger.warning(f"The backbone {backbone} cannot be fetched, so the corpus's own words alone must do.")
    if vectors is None:
        _, terms = term_matrix(texts)
        frequencies = terms.sum(0)
        weighted = normalize(terms @ sparse.diags_array((frequencies > 1) * np.log(len(texts) / frequencies)))
        width = min(LSA_WIDTH, len(examples) // 4 + 1, weighted.shape[1])
        vectors = normalize(TruncatedSVD(width, n_iter=2, random_state=0).fit_transform(weighted))
    vectors = normalize(vectors - vectors[: len(examples)].mean(0)).astype(np.float32)
    return vectors[: len(examples)], vectors[len(examples) :]
