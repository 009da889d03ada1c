"""Fitting a trained model's topic map, so that tags which cut across topics do not make its groups worse."""

import logging
from copy import deepcopy

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize

from ..data.corpus import Corpus
from ..errors import option
from ..models.encoders import StaticEncoder
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.topic_map import SHIFT_WIDTH, TopicMap
from ..tagging.tag_matrix import tag_matrix
from ..utils.backbone import Backbone
from ..utils.linalg import principal_components, procrustes_ridge, ridge, token_ridge
from .settings import KeyGenSettings
from .token_table import token_contexts
from .topic_targets import centred, tag_worth, topic_targets

logger = logging.getLogger(__name__)

FEWEST_DOCUMENTS = 300
MOST_DOCUMENTS = {"static": 24_000, "transformer": 4000}
MOST_TOKENS = {"static": 1_500_000, "transformer": 300_000}
MOST_UNTAGGED = 50_000
HALF_TRUST_DOCUMENTS = 500
LOW_TRUST = 0.8  # under this, a static model's pretrained view counts for enough to be worth the backbone's time
BACKBONE_TOKENS, BACKBONE_CHARACTERS, BACKBONE_WIDTH = 40_000, 600, 96
CONTEXT_WEIGHT = 2.0
MAP_RIDGE = {"static": 0.5, "transformer": 0.02}  # with no shifts, all must come from the context's faint directions
TOKEN_RIDGE = 3.0


class TopicFit:
    """Make one before training, while the encoder has learnt nothing from these tags."""

    def __init__(
        self,
        model: KeyGen2VecModel,
        tagged: Corpus,
        untagged: list[str],
        settings: KeyGenSettings,
        earlier: KeyGen2VecModel | None,
    ) -> None:
        self.earlier, self.pretrained = earlier, np.empty((0, 0), np.float32)
        if not settings.keywords.topic_map or settings.keywords.teacher:
            self.earlier = None
            return
        untagged = list(filter(None, untagged[:: len(untagged) // MOST_UNTAGGED + 1]))
        self.texts, tags = _sample(model, tagged.texts + untagged, tagged.tags + [[]] * len(untagged))
        self.documents = len(tagged) + len(untagged)
        learnt = (earlier.config.topic_map or {}).get("documents", 0) if earlier else 0
        if self.documents < learnt / 2 or (learnt and len(self.texts) < FEWEST_DOCUMENTS):
            return
        if len(self.texts) < FEWEST_DOCUMENTS:
            logger.info(f"Under {FEWEST_DOCUMENTS} documents are too few to tell which tags mark topics, so all count.")
            return
        is_static = isinstance(model.encoder, StaticEncoder) and earlier is None
        self.pretrained = (
            _from_table(model, self.texts) if is_static else centred((earlier or model).encode(self.texts))
        )
        worth = tag_worth(tag_matrix(tags, model.config.tags), self.pretrained)
        self.trust = worth * len(tagged) / (len(tagged) + HALF_TRUST_DOCUMENTS)
        _tell(self.trust, worth)
        if is_static and self.trust < LOW_TRUST:
            self.pretrained = _from_backbone(model, Backbone.load(settings.model.backbone), self.texts, self.pretrained)

    def finish(self, model: KeyGen2VecModel) -> None:
        """Give the trained `model` its map. One that went on from a far larger corpus keeps the earlier map."""
        if not len(self.pretrained):
            if self.earlier is not None and self.earlier.topic_map is not None:
                model.config.topic_map = deepcopy(self.earlier.config.topic_map)
                model.topic_map = deepcopy(self.earlier.topic_map).to(model.device)
            return
        tokens, bags = np.empty(0, int), None
        if isinstance(model.encoder, StaticEncoder):
            tokens, bags, table = _bags(model, self.texts)
            contexts = bags @ table
            bags = sparse.diags_array(1 / np.linalg.norm(contexts, axis=1)) @ bags  # as the contexts are scaled
            contexts = normalize(contexts)
        else:
            contexts = model.encode(self.texts)
        targets = topic_targets(contexts, self.pretrained, self.trust)
        weight = procrustes_ridge(contexts, targets, MAP_RIDGE[model.config.encoder])

        model.config.topic_map = {"trust": round(self.trust, 2), "documents": self.documents, "tokens": len(tokens)}
        fitted = TopicMap(model.config)
        fitted.weight.copy_(torch.from_numpy(weight))
        if bags is not None:
            fitted.slots[tokens] = torch.arange(1, len(tokens) + 1)
            left = (targets - contexts @ weight)[:, :SHIFT_WIDTH]
            fitted.shifts[1:] = torch.from_numpy(token_ridge(bags, left, TOKEN_RIDGE))
        model.topic_map = fitted.to(model.device)


def _sample(model: KeyGen2VecModel, texts: list[str], tags: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """Readable documents in a random order. Those with no tags show where the topics lie as well as any."""
    kind = model.config.encoder
    rows = np.random.default_rng(0).permutation(len(texts))[: MOST_DOCUMENTS[kind]]
    drawn = [texts[row] for row in rows]
    ids = model.tokenize(drawn)
    affordable = np.cumsum(list(map(len, ids))) <= MOST_TOKENS[kind]
    rows = rows[affordable & ~model.unreadable(drawn, ids)]
    return [texts[row] for row in rows], [tags[row] for row in rows]


def _tell(trust: float, worth: float) -> None:
    message = f"The tags get {trust:.0%} of the say in the topic vector, and the texts' own meaning the rest."
    if worth < 0.5:
        message += (
            " Documents that share a tag are not much alike, as with priorities and workflow labels. "
            f"Such tags are still suggested; {option('tag_changes')} drops them."
        )
    logger.info(message)


@torch.no_grad()
def _bags(model: KeyGen2VecModel, texts: list[str]) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """A static model's tokens that occur, each text's weights for them (texts, tokens), and their vectors."""
    assert isinstance(model.encoder, StaticEncoder)
    ids, starts, shares = (
        part.cpu().numpy() for part in model.encoder.weigh(model.reader.tokens(texts), model.attention.first_scores)
    )
    tokens, columns = np.unique(ids, return_inverse=True)
    bags = sparse.csr_array((shares, columns, np.append(starts, len(ids))))
    bags.sum_duplicates()
    return tokens, bags, model.encoder.embeddings.weight[tokens].float().cpu().numpy()


def _from_table(model: KeyGen2VecModel, texts: list[str]) -> np.ndarray:
    """A token that was distilled alone says little, so each moves toward the texts that hold it."""
    _, bags, table = _bags(model, texts)
    return centred(bags @ (table + CONTEXT_WEIGHT * token_contexts(bags, normalize(bags @ table))))


def _from_backbone(model: KeyGen2VecModel, backbone: Backbone, texts: list[str], rough: np.ndarray) -> np.ndarray:
    """The backbone reads the first texts, and a regression from words and `rough` vectors carries its view to all."""
    openings = [model.reader.boilerplate.strip(text)[:BACKBONE_CHARACTERS] for text in texts[: BACKBONE_TOKENS // 8]]
    count = int((model.reader.tokens(openings).lengths.cumsum() <= BACKBONE_TOKENS).sum())
    logger.info(f"The backbone reads {count:,} of the texts.")
    known = principal_components(normalize(backbone.embed(openings[:count])), BACKBONE_WIDTH)
    estimates, bags = rough @ ridge(rough[:count], known, 1.0), _bags(model, texts)[1]
    return centred(estimates + bags @ token_ridge(bags[:count], known - estimates[:count], 1.0))
