"""Exporting a `fast` or `best` model to ONNX, checked against torch."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

from ..errors import UserError, first_line, import_extra, option
from ..loading import GRAPH, INPUTS, OUTPUTS, TAG_WEIGHTS, open_session
from ..migrations.fingerprints import format_1_fingerprint
from ..models.encoders import StaticEncoder, TransformerEncoder
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.tag_heads import TagSoftmax
from ..models.text_model import pad
from ..utils.outputs import claim_output, staged_folder

logger = logging.getLogger(__name__)

# The least mean cosine with torch's vectors and logits.
EXACT, QUANTIZED = 0.9999, 0.95


class Graph(nn.Module):
    """Right-padded tokens of any length in, unit vectors, tag logits and the unit contexts behind those out."""

    def __init__(self, model: KeyGen2VecModel) -> None:
        super().__init__()
        self.encoder, self.attention, self.limit = model.encoder, model.attention, model.config.max_tokens
        self.topic_map = model.topic_map
        self.has_closing_token = bool(model.reader.backend.num_special_tokens_to_add(False))
        self.output = deepcopy(model.head.output.linear)
        self.output.weight.data = model.config.logit_scale * F.normalize(self.output.weight.data)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # `cut_to_limit`, with no branch on the length, which a graph cannot hold.
        positions = torch.arange(torch.sym_min(input_ids.shape[1], self.limit))
        ids, mask = input_ids.index_select(1, positions), attention_mask.index_select(1, positions)
        if self.has_closing_token:
            closing = input_ids.gather(1, (attention_mask.sum(1, keepdim=True) - 1).clamp(min=0))
            ids = torch.where(positions == self.limit - 1, closing, ids)
        memory = self.attention.read(self.encoder(ids, mask))
        vectors, contexts = memory.context, F.normalize(memory.context)
        if (topics := self.topic_map) is not None:
            weights = (self.attention.first_scores(memory.states) + memory.bias).softmax(-1)
            vectors = topics(vectors, topics.shift(ids, weights) if topics.has_shifts else None)
        return F.normalize(vectors), contexts @ self.output.weight.T + self.output.bias, contexts


def export_onnx(model: KeyGen2VecModel, out: str | Path, *, quantize: bool = False) -> float:
    """Write model.onnx with its tokenizer, in a folder that `load_model` opens too.

    Args:
        model: a `fast` or `best` model.
        out: a new or empty folder, or one that holds an earlier export.
        quantize: store the weights as 8-bit integers.

    Returns:
        The mean cosine between the export's vectors and the model's, on texts made of its tags.
    """
    _check_exportable(model)
    for library in ("onnxruntime", "onnxscript"):
        import_extra(library, "onnx")
    with claim_output(Path(out), "onnx", folder=True), staged_folder(Path(out), last="config.json") as staging:
        copy = deepcopy(model).to("cpu", torch.float32).eval()
        with _quietly():
            _write_graph(copy, staging / GRAPH)
            if quantize:
                _quantize(staging / GRAPH)
        cosine = _compare(copy, staging / GRAPH, QUANTIZED if quantize else EXACT)
        _write_the_rest(copy, staging, quantize)
    if model.config.boilerplate:
        logger.warning(
            "This model drops boilerplate. So does the export's AutoTokenizer, but not tokenizer.json alone."
        )
    return cosine


def _check_exportable(model: KeyGen2VecModel) -> None:
    if not isinstance(model.encoder, StaticEncoder | TransformerEncoder):
        raise UserError(
            "Only a `fast` or `best` model can be exported to ONNX: not `paper`, a facets model or an export. "
            f"Train with {option('preset', 'fast')}."
        )
    if not isinstance(model.head, TagSoftmax) or not model.config.logit_scale:
        raise UserError("An ONNX export needs the presets' own model.head and model.logit_scale. Train with those.")


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantizer warn of their own workings, some on the root logger."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


def _write_graph(model: KeyGen2VecModel, path: Path) -> None:
    if isinstance(model.encoder, TransformerEncoder):
        model.encoder.backbone.set_attn_implementation("eager")
    example = pad(model.reader.token_ids(["a b", "a", ""]), model.config.pad_token_id)
    axes = {0: "batch", 1: "tokens"}
    try:
        torch.onnx.export(
            Graph(model).eval(),
            example,
            path,
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_shapes=(axes, axes),
            external_data=False,
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        raise UserError(
            f"This backbone cannot be exported to ONNX ({first_line(error.__cause__ or error)})."
        ) from error
    _tidy(path)


def _tidy(path: Path) -> None:
    """The exporter notes each node's source file, and shapes that the quantizer trips over."""
    onnx = import_extra("onnx", "onnx")
    saved = onnx.load(path)
    for part in (saved.graph, *saved.graph.node):
        part.ClearField("metadata_props")
    saved.graph.ClearField("value_info")
    onnx.save(saved, path)


def _quantize(path: Path) -> None:
    # Seven bits of range, or products overflow on x86 processors without VNNI.
    import_extra("onnxruntime.quantization", "onnx").quantize_dynamic(path, path, per_channel=True, reduce_range=True)


@torch.no_grad()
def _compare(model: KeyGen2VecModel, path: Path, least: float) -> float:
    """On batches of other sizes and lengths than the example, one of them past the token limit."""
    session, names = open_session(path), model.config.tags[:64]
    phrases = [" ".join(names[start : start + 6]) for start in range(len(names))]
    cosines = []
    for texts in (names[:1], phrases, ["", " ".join(phrases[:1] * model.config.max_tokens)]):
        tokens = model.tokenizer(texts, padding=True, padding_side="right", return_tensors="pt", verbose=False)
        output, found = model(**tokens), session.run(OUTPUTS[:2], {name: tokens[name].numpy() for name in INPUTS})
        pairs = zip((output.pooler_output, output.logits), map(torch.from_numpy, found), strict=True)
        cosines.append(torch.stack([F.cosine_similarity(ours, theirs) for ours, theirs in pairs], 1))
    vectors, logits = torch.cat(cosines).mean(0).tolist()
    if not np.minimum(vectors, logits) >= least:
        cure = f" Export it without {option('quantize', True)}." if least == QUANTIZED else ""
        raise UserError(f"The export strays from the model: cosine {vectors:.4f}, and {logits:.4f} for tags.{cure}")
    return vectors


def _write_the_rest(model: KeyGen2VecModel, folder: Path, quantized: bool) -> None:
    """The tokenizer, and what `load_model` needs to give calibrated tags."""
    model.tokenizer.save_pretrained(folder)
    model.reader.backend.save(str(folder / "tokenizer.json"), pretty=False)  # with truncation on
    weights = {
        name: tensor for name, tensor in model.state_dict().items() if not name.startswith(("encoder.", "topic_map."))
    }
    save_file(weights, folder / TAG_WEIGHTS, {"format": "pt"})
    origin = {"fingerprints": [model.fingerprint(), format_1_fingerprint(model)], "quantized": quantized}
    origin["topic_map"] = model.config.topic_map
    model.config.update({"encoder": "onnx", "backbone": None, "topic_map": None, "exported_from": origin})
    vars(model.config).pop("auto_map", None)
    model.config.to_json_file(folder / "config.json")
