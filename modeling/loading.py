"""Opening a trained model with the installed code, so that no code from its folder is run."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from safetensors import SafetensorError
from transformers import PreTrainedConfig

from .errors import UserError, first_line, option
from .text.quick_reader import with_quick_reader
from .utils.hardware import own_device
from .utils.progress import without_progress_bars

if TYPE_CHECKING:
    from .models.modeling_keygen2vec import KeyGen2VecModel
    from .models.modeling_multifacet import MultiFacetModel

MODEL_CLASSES = {"keygen2vec": "KeyGen2VecModel", "multifacet": "MultiFacetModel"}
TRAINED_BY = {"keygen2vec": "keygen2vec train", "multifacet": "keygen2vec facets train"}


@overload
def load_model(name: str | Path, kind: Literal["keygen2vec"]) -> "KeyGen2VecModel": ...
@overload
def load_model(name: str | Path, kind: Literal["multifacet"]) -> "MultiFacetModel": ...
@overload
def load_model(name: str | Path, kind: None = None) -> "KeyGen2VecModel | MultiFacetModel": ...
def load_model(name: str | Path, kind: str | None = None) -> "KeyGen2VecModel | MultiFacetModel":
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
    model_class = getattr(import_module(f".models.modeling_{found}", __package__), MODEL_CLASSES[found])
    if saved.get("encoder") == "onnx":
        model_class = import_module(".export.onnx_model", __package__).OnnxModel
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
