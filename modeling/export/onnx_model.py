"""A model whose encoder runs in onnxruntime. Its tags come from the same code as any other model's."""

from pathlib import Path
from typing import Any, NoReturn

import torch
from transformers.utils import cached_file

from ..errors import UserError, first_line, import_extra
from ..models.configuration_keygen2vec import KeyGen2VecConfig
from ..models.encoders import ENCODERS, Encoded, TokenEncoder
from ..models.modeling_keygen2vec import KeyGen2VecModel

GRAPH = "model.onnx"
# Not model.safetensors, or transformers would load the folder with an untrained encoder.
TAG_WEIGHTS = "model.tags.safetensors"
INPUTS = ["input_ids", "attention_mask"]
OUTPUTS = ["sentence_embedding", "logits", "context"]


def open_session(path: Path | str) -> Any:
    runtime = import_extra("onnxruntime", "onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch needs the cores in between
    try:
        return runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        raise UserError(f"{path} cannot be opened ({first_line(error)}). Export the model again.") from error


class OnnxEncoder(TokenEncoder):
    """Gives each text one state, its finished context, which attention then passes on unchanged."""

    def __init__(self, config: KeyGen2VecConfig) -> None:
        super().__init__()
        self.session = open_session(str(cached_file(str(config.name_or_path), GRAPH)))
        self.options = import_extra("onnxruntime", "onnx").RunOptions()
        self.options.only_execute_path_to_fetches = True

    def run(self, output: str, input_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        inputs = dict(zip(INPUTS, (input_ids.cpu().numpy(), mask.cpu().numpy()), strict=True))
        return torch.from_numpy(self.session.run([output], inputs, self.options)[0]).to(input_ids.device)

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor) -> Encoded:
        states = self.run("context", input_ids, mask)[:, None]
        return Encoded(states, states.new_zeros(len(states), 1))


ENCODERS["onnx"] = OnnxEncoder


class OnnxModel(KeyGen2VecModel):
    """What `load_model` makes of a folder from `export_onnx`."""

    encoder: OnnxEncoder

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        return super().from_pretrained(*args, variant="tags", **kwargs)

    @property
    def has_topic_map(self) -> bool:
        """It is inside the graph."""
        return bool(self.config.exported_from.get("topic_map"))

    def topic_vectors(
        self, input_ids: torch.Tensor, mask: torch.Tensor, context: torch.Tensor | None = None
    ) -> torch.Tensor:
        return self.encoder.run("sentence_embedding", input_ids, mask)

    def fingerprint(self) -> str:
        origin = self.config.exported_from
        return origin["fingerprints"][0] + ("-int8" if origin["quantized"] else "")

    def has_fingerprint(self, stored: str) -> bool:
        """The vectors are close enough to the original's to use the groups that it found."""
        return stored.removesuffix("-int8") in self.config.exported_from["fingerprints"]

    def attended_words(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UserError("An ONNX export cannot explain its tags. Use the model that it was exported from.")

    def save_pretrained(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UserError("An ONNX export cannot be saved again. Use the model that it was exported from.")
