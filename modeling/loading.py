"""Opening a trained model, or an ONNX export of one, with the installed code. No code from its folder is run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn, get_args, overload

import torch
from safetensors import SafetensorError
from tokenizers import normalizers
from transformers import PreTrainedConfig
from transformers.utils import cached_file

from .errors import UserError, first_line, import_extra, option
from .models.configuration_keygen2vec import KeyGen2VecConfig
from .models.encoders import Encoded, TokenEncoder
from .models.modeling_keygen2vec import KeyGen2VecModel
from .models.modeling_multifacet import MultiFacetModel
from .models.text_model import TextModel, VectorTask
from .text.quick_reader import with_quick_reader
from .utils.hardware import own_device
from .utils.progress import without_progress_bars

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

MODEL_CLASSES: dict[str, type[TextModel]] = {"keygen2vec": KeyGen2VecModel, "multifacet": MultiFacetModel}
TRAINED_BY = {"keygen2vec": "keygen2vec train", "multifacet": "keygen2vec facets train"}

GRAPH = "model.onnx"
# Not model.safetensors, or transformers would load the folder with an untrained encoder.
TAG_WEIGHTS = "model.tags.safetensors"
INPUTS = ["input_ids", "attention_mask"]


@overload
def load_model(name: str | Path, kind: Literal["keygen2vec"]) -> KeyGen2VecModel: ...
@overload
def load_model(name: str | Path, kind: Literal["multifacet"]) -> MultiFacetModel: ...
@overload
def load_model(name: str | Path, kind: None = None) -> KeyGen2VecModel | MultiFacetModel: ...
def load_model(name: str | Path, kind: str | None = None) -> KeyGen2VecModel | MultiFacetModel:
    """A trained model, or an ONNX export of one, ready to use. `using_device` chooses where it runs.

    Args:
        name: its folder or Hub id.
        kind: "keygen2vec" or "multifacet", to refuse the other.
    """
    saved = _saved_config(name)
    found = saved.get("model_type", "nameless")
    if found not in MODEL_CLASSES:
        raise UserError(f"{name} is a {found} model, not one of ours. Make one with `keygen2vec train`.")
    if kind and found != kind:
        raise UserError(f"{name} is a {found} model, and this needs a {kind} model, from `{TRAINED_BY[kind]}`.")
    model_class = OnnxModel if saved.get("encoder") == "onnx" else MODEL_CLASSES[found]
    try:
        with without_progress_bars():
            model, report = model_class.from_pretrained(name, output_loading_info=True)
    except UserError:
        raise
    except (SafetensorError, RuntimeError) as error:
        raise UserError(f"The weights of {name} are damaged ({first_line(error)}). Copy or fetch it again.") from error
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load {name}: {first_line(error)}") from error
    if odd := [*report["missing_keys"], *report["unexpected_keys"]]:
        raise UserError(f"The weights of {name} do not fit its config.json, at {min(odd)}. Copy or fetch it again.")
    return with_quick_reader(model).to(own_device())


def check_task(model: object, task: VectorTask) -> None:
    """Refuse a vector that the model lacks, before the work starts."""
    if task not in get_args(VectorTask):
        raise UserError(f"{option('task')} must be topic or search, not {task!r}.")
    if task == "search" and not (isinstance(model, KeyGen2VecModel) and model.has_search_vector):
        raise UserError(
            f"This model has no search vector. Drop {option('task')}, or train a `fast` or `best` one anew."
        )


def _saved_config(name: str | Path) -> dict[str, Any]:
    path = Path(name)
    if path.exists() and not (path / "config.json").is_file():
        if (path / "checkpoint.pt").exists():
            raise UserError(f"{name} holds an unfinished run. To finish it, train with {option('resume', True)}.")
        raise UserError(f"{name} is not a model's folder: it has no config.json.")
    try:
        return PreTrainedConfig.get_config_dict(str(name))[0]
    except (OSError, ValueError) as error:
        if path.exists():
            raise UserError(f"{path / 'config.json'} is damaged. Copy or fetch the model again.") from error
        raise UserError(
            f"{name} is not a folder here, and no such model could be fetched from the Hub. "
            "Check the name and your connection; for a private model, run `hf auth login`."
        ) from error


def open_session(path: Path | str) -> "InferenceSession":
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
        graphs = config.exported_from.get("graphs", {"topic": GRAPH})
        self.sessions = {
            task: open_session(str(cached_file(str(config.name_or_path), file))) for task, file in graphs.items()
        }

    def run(self, task: VectorTask, output: str, input_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        inputs = dict(zip(INPUTS, (input_ids.cpu().numpy(), mask.cpu().numpy()), strict=True))
        options = import_extra("onnxruntime", "onnx").RunOptions()
        options.only_execute_path_to_fetches = True
        return torch.from_numpy(self.sessions[task].run([output], inputs, options)[0]).to(input_ids.device)

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor, **further: Any) -> Encoded:
        states = self.run("topic", "context", input_ids, mask)[:, None]
        return Encoded(states, states.new_zeros(len(states), 1))


class OnnxModel(KeyGen2VecModel):
    """A folder from `export_onnx`. Its encoder runs in onnxruntime, and its tags come from the usual code."""

    encoder: OnnxEncoder
    encoders = {"onnx": OnnxEncoder}

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(*args, variant="tags", **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        # Its tokenizer starts with a rough cleaning for other programs. Our reader does that exactly.
        if rough := model.config.exported_from.get("cleaning_steps"):
            own = list(model.reader.backend.normalizer)[rough:]
            model.reader.backend.normalizer = own[0] if len(own) == 1 else normalizers.Sequence(own)
        return loaded

    @property
    def has_topic_map(self) -> bool:
        """It is inside the graph."""
        return bool(self.config.exported_from.get("topic_map"))

    @property
    def has_search_vector(self) -> bool:
        return "search" in self.encoder.sessions

    def vectors(
        self,
        input_ids: torch.Tensor,
        mask: torch.Tensor,
        task: VectorTask = "topic",
        context: torch.Tensor | None = None,
    ) -> torch.Tensor:
        return self.encoder.run(task, "sentence_embedding", input_ids, mask)

    def fingerprint(self) -> str:
        origin = self.config.exported_from
        return origin["fingerprints"][0] + ("-int8" if origin["quantized"] else "")

    def attended_words(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UserError("An ONNX export cannot explain its tags. Use the model that it was exported from.")

    def save_pretrained(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UserError(
            "An ONNX export cannot be saved again. Use the model that it was made from, or export that anew."
        )
