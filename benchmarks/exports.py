"""How near each export comes to its model on real texts, and how quickly it encodes.

    python benchmarks/exports.py MODEL CORPUS [--task search] [--topic COLUMN] [--texts 1500]

Each export runs in its own library alone, on the corpus's test split.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

from keygen2vec import (
    Columns,
    KeyGen2VecModel,
    export_model2vec,
    export_onnx,
    export_sentence_transformers,
    load_documents,
    load_model,
)
from keygen2vec.evaluation.clustering import score_clustering
from keygen2vec.loading import GRAPH, open_session
from keygen2vec.models.text_model import VectorTask, batches_by_length, pad

Encode = Callable[[list[str]], np.ndarray]


def onnx_encoder(folder: Path) -> Encode:
    tokenizer, session = Tokenizer.from_file(str(folder / "tokenizer.json")), open_session(folder / GRAPH)

    def encode(texts: list[str]) -> np.ndarray:
        ids, vectors = [encoding.ids for encoding in tokenizer.encode_batch(texts)], dict[int, np.ndarray]()
        for rows in batches_by_length(list(map(len, ids)), 32):
            input_ids, mask = (tensor.numpy() for tensor in pad([ids[row] for row in rows], 0))
            (found,) = session.run(["sentence_embedding"], {"input_ids": input_ids, "attention_mask": mask})
            vectors.update(zip(rows, found, strict=True))
        return np.array([vectors[row] for row in range(len(texts))])

    return encode


def encoders(model: KeyGen2VecModel, task: VectorTask, folder: Path) -> Iterator[tuple[str, Encode]]:
    yield "the model", partial(model.encode, task=task)
    export_sentence_transformers(model, folder / "encoder", task=task)
    yield "sentence-transformers", SentenceTransformer(str(folder / "encoder")).encode
    if model.config.encoder == "static":
        export_model2vec(model, folder / "static", task=task)
        yield "model2vec", StaticModel.from_pretrained(folder / "static").encode
    export_onnx(model, folder / "onnx", task=task, quantize=True)
    yield "8-bit ONNX", onnx_encoder(folder / "onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus")
    parser.add_argument("--task", choices=["topic", "search"], default="topic")
    parser.add_argument("--topic", default="topic")
    parser.add_argument("--texts", type=int, default=1500)
    args = parser.parse_args()
    documents = load_documents(args.corpus, Columns(topic=args.topic), split="test", topic="required")
    texts, topics = documents["text"][: args.texts], documents["topic"][: args.texts]
    own, own_seconds = None, 0.0
    print("| Run by | Mean cosine | NMI | Rate, as a multiple of the model's | Lowest cosine to a text run alone |")
    with TemporaryDirectory() as folder:
        for name, encode in encoders(load_model(args.model, "keygen2vec"), args.task, Path(folder)):
            alone = np.concatenate([encode([text]) for text in texts[:30]])
            start = time.process_time()
            vectors = encode(texts)
            seconds = time.process_time() - start
            if own is None:
                own, own_seconds = vectors, seconds
            cosine, nmi = (vectors * own).sum(1).mean(), score_clustering(vectors, topics, runs=5)["nmi"]
            steadiness = (vectors[:30] * alone).sum(1).min()
            print(f"| {name} | {cosine:.4f} | {nmi:.3f} | {own_seconds / seconds:.1f} | {steadiness:.6f} |", flush=True)


if __name__ == "__main__":
    main()
