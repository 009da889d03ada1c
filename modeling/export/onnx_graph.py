"""Exporting a `fast` or `best` model to ONNX: a graph for each of its vectors."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from ..errors import UserError, first_line, import_extra, option
from ..loading import GRAPH, INPUTS, TAG_WEIGHTS, OnnxModel
from ..migrations.fingerprints import format_1_fingerprint
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.search_vector import place_weights
from ..models.tag_heads import TagSoftmax
from ..models.text_model import VectorTask, pad
from .folders import Encode, check_exportable, write_export, write_mean_pooling
from .plain_tokenizer import cleaning_steps, for_transformers, plain_tokenizer


class Graph(nn.Module):
    """Right-padded tokens of any length in, unit vectors out. The topic's graph also gives what the tags need."""

    table: torch.Tensor | None

    def __init__(self, model: KeyGen2VecModel, task: VectorTask) -> None:
        super().__init__()
        self.model, self.task, self.limit = model, task, model.config.max_tokens
        self.has_closing_token = bool(model.reader.backend.num_special_tokens_to_add(False))
        self.register_buffer("table", model.token_table(task) if model.config.encoder == "static" else None)
        self.output_names = ["sentence_embedding"]
        if task == "topic":
            self.output_names += ["logits", "context"] if model.config.tags else ["context"]

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        model, (ids, mask) = self.model, self.cut_to_limit(input_ids, attention_mask)
        context = model.attention.read(model.encoder(ids, mask)).context if self.task == "topic" else None
        if self.table is not None:
            weights = mask * place_weights(torch.arange(ids.shape[1])) if self.task == "search" else mask
            vectors = F.normalize((F.embedding(ids, self.table) * weights[..., None]).sum(1))
        else:
            vectors = model.vectors(ids, mask, self.task, context)
        if context is None:
            return (vectors,)
        return vectors, *([model.head.output(context)] if model.config.tags else []), F.normalize(context)

    def cut_to_limit(self, input_ids: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """As the model's, with no branch on the length, which a graph cannot hold."""
        positions = torch.arange(torch.sym_min(input_ids.shape[1], self.limit))
        ids = input_ids.index_select(1, positions)
        if self.has_closing_token:
            closing = input_ids.gather(1, (mask.sum(1, keepdim=True) - 1).clamp(min=0))
            ids = torch.where(positions == self.limit - 1, closing, ids)
        return ids, mask.index_select(1, positions)


def export_onnx(
    model: KeyGen2VecModel, out: str | Path, *, task: VectorTask = "topic", quantize: bool = False
) -> float:
    """Write model.onnx with its tokenizer, in a folder that `load_model` opens too.

    Args:
        model: a `fast` or `best` model.
        out: a new or empty folder, or one that holds an earlier export.
        task: the vector that model.onnx gives. The other's graph lies beside it, as topic.onnx or search.onnx.
        quantize: store the weights as 8-bit integers.

    Returns:
        The mean cosine between the export's vectors and the model's, on the bundled tickets.
    """
    check_exportable(model, task)
    if not isinstance(model.head, TagSoftmax):
        raise UserError("An ONNX export needs the presets' own model.head. Train with that.")
    for library in ("onnxruntime", "onnxscript"):
        import_extra(library, "onnx")
    tasks: list[VectorTask] = ["topic", "search"] if model.has_search_vector else ["topic"]
    graphs = {name: GRAPH if name == task else f"{name}.onnx" for name in tasks}

    def write(folder: Path) -> Encode:
        copy = deepcopy(model).to("cpu", torch.float32).eval()
        for name, file in graphs.items():
            _write_graph(Graph(copy, name).eval(), folder / file, quantize)
        _write_the_rest(copy, folder, {"graphs": graphs, "quantized": quantize})
        return partial(OnnxModel.from_pretrained(folder).encode, task=task)

    cure = f"Export it without {option('quantize', True)}." if quantize else "Choose another backbone."
    return write_export(model, Path(out), "onnx", task, write, cure)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own workings, some on the root logger."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


def _write_graph(graph: Graph, path: Path, quantize: bool) -> None:
    from onnx import save

    from .quantization import quantize_graph

    model = graph.model
    for part in model.modules():
        if isinstance(part, PreTrainedModel) and part is not model:
            part.set_attn_implementation("eager")
    example, axes = pad(model.reader.token_ids(["a b", "a", ""]), model.config.pad_token_id), {0: "batch", 1: "tokens"}
    try:
        with _quietly():
            program = torch.onnx.export(
                graph,
                example,
                input_names=INPUTS,
                output_names=graph.output_names,
                dynamic_shapes=(axes, axes),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = first_line(error.__cause__ or error)
        raise UserError(f"This backbone cannot be exported to ONNX ({cause}).") from error
    assert program is not None
    saved = program.model_proto
    for noted in (saved.graph, *saved.graph.node):
        noted.ClearField("metadata_props")  # the path of each node's source file
    if quantize:
        quantize_graph(saved.graph, products=graph.table is None)
    save(saved, path)


def _write_the_rest(model: KeyGen2VecModel, folder: Path, origin: dict[str, object]) -> None:
    """The tokenizer, and what `load_model` needs to give calibrated tags and fields."""
    for_transformers(model).save_pretrained(folder)
    plain_tokenizer(model).save(str(folder / "tokenizer.json"), pretty=False)  # with truncation on
    in_graphs = ("encoder.", "topic_map.", "search.")
    weights = {name: tensor for name, tensor in model.state_dict().items() if not name.startswith(in_graphs)}
    save_file(weights, folder / TAG_WEIGHTS, {"format": "pt"})
    config = model.config.for_sharing()
    origin = origin | {"fingerprints": [model.fingerprint(), format_1_fingerprint(model)]}
    origin["cleaning_steps"] = len(list(cleaning_steps(model.reader.boilerplate)))
    config.update({"encoder": "onnx", "backbone": None, "topic_map": None, "search": None})
    config.update({"exported_from": origin | {"topic_map": model.config.topic_map}})
    # text-embeddings-inference asks for these and for a pooling, and then takes `sentence_embedding`.
    layers = (model.config.backbone or {}).get("num_hidden_layers", 0)
    config.update({"max_position_embeddings": config.max_tokens, "num_hidden_layers": layers})
    write_mean_pooling(folder / "1_Pooling", config.hidden_size)
    for of_remote_code in ("auto_map", "custom_pipelines"):
        vars(config).pop(of_remote_code, None)
    config.to_json_file(folder / "config.json")
