"""Every method by name. A file of word vectors named NAME adds `avg-NAME` and `dc-NAME`."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from .annif import Annif
from .method import Method, Setup
from .networks import Autoencoder, Classifier, Preset
from .sentence_encoders import BerTopic, FineTunedEncoder, Model2Vec, SentenceEncoder
from .taggers import FastText, LabelTree, OneVsRest, SetFit
from .word_models import TRAINED_TABLES, Lda, ParagraphVectors, TfIdf, WordCovariance, WordMean

LDA_TOPIC_COUNTS: tuple[int, ...] = (5, 10, 20, 50, 100)
TAGGERS = {"best", "fast", "paper", "st-finetuned", "fasttext", "tfidf-ovr", "softm-mult-lbl", "sigm-mult-lbl"}
TAGGERS |= {"napkinxc", "setfit", "annif"}


class Entry(NamedTuple):
    make: Callable[[Setup], Method]
    about: str
    reads_topics: bool = False
    by_default: bool = True


_OURS = {
    "best": Entry(partial(Preset, preset="best"), "KeyGen2Vec, a fine-tuned backbone"),
    "fast": Entry(partial(Preset, preset="fast"), "KeyGen2Vec, a static token table"),
    "paper": Entry(partial(Preset, preset="paper"), "KeyGen2Vec as published"),
}
_PEERS = {
    "st-finetuned": Entry(FineTunedEncoder, "the backbone, tuned by sentence-transformers on (document, tags) pairs"),
    "minilm": Entry(SentenceEncoder, "the backbone, untouched"),
    "mpnet": Entry(
        partial(SentenceEncoder, name="sentence-transformers/all-mpnet-base-v2"),
        "all-mpnet-base-v2, untouched; also the stand-in for the paper's 768-wide S-BERT",
    ),
    "bertopic": Entry(BerTopic, "BERTopic's UMAP of the backbone, fitted to the scored texts, with k-means"),
    "model2vec": Entry(Model2Vec, "model2vec, distilled from the backbone"),
    "fasttext": Entry(FastText, "fastText, supervised on the tags"),
    "tfidf-ovr": Entry(OneVsRest, "a linear SVM on TF-IDF for each of the 2,000 commonest tags"),
    "napkinxc": Entry(LabelTree, "napkinXC's label tree on TF-IDF"),
    "setfit": Entry(SetFit, "SetFit on the backbone; in the few-shot study only"),
}
_PAPERS = {
    "fc-mult-cls": Entry(partial(Classifier, target="topic"), "the upper bound: **trained on the topics**", True),
    "softm-mult-lbl": Entry(partial(Classifier, target="softmax"), "a dense tag classifier, softmax"),
    "sigm-mult-lbl": Entry(partial(Classifier, target="sigmoid"), "a dense tag classifier, sigmoid"),
    "s2s-ae": Entry(Autoencoder, "the `paper` network, rebuilding a text's first 16 common words"),
    "lda": Entry(partial(Lda, topics=10), "LDA with 10 topics"),
    "d2v-dbow": Entry(partial(ParagraphVectors, distributed_memory=False), "paragraph vectors, DBOW"),
    "d2v-pvdm": Entry(partial(ParagraphVectors, distributed_memory=True), "paragraph vectors, PV-DM"),
    "tfidf": Entry(TfIdf, "TF-IDF"),
}
_ON_REQUEST = {
    "annif": Entry(Annif, "Annif with Omikuji's Bonsai trees"),
    **{
        f"{preset}-extracted": Entry(
            partial(Preset, preset=preset, extract_keywords=True), f"`{preset}` with no tags: `--extract-keywords`"
        )
        for preset in ("best", "fast")
    },
    **{f"lda-{count}": Entry(partial(Lda, topics=count), f"LDA with {count} topics") for count in LDA_TOPIC_COUNTS},
    "lda-all-words": Entry(partial(Lda, topics=10, keep_stop_words=True), "LDA with 10 topics, stop words kept"),
}


def methods(word_vectors: Iterable[str] = ()) -> dict[str, Entry]:
    """`word_vectors` names the files at hand."""
    found = _OURS | _PEERS | _PAPERS
    for table in (*word_vectors, *TRAINED_TABLES):
        origin = "vectors trained on the corpus" if table in TRAINED_TABLES else "vectors from a file"
        found[f"avg-{table}"] = Entry(partial(WordMean, table=table), f"the mean of word {origin}")
        found[f"dc-{table}"] = Entry(partial(WordCovariance, table=table), f"the covariance of word {origin}")
    return found | {name: entry._replace(by_default=False) for name, entry in _ON_REQUEST.items()}
