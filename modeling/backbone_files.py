"""Reading a Hub encoder's files, and naming what is wrong with them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer
from transformers.utils import cached_file
from transformers.utils import logging as transformers_logging

from .errors import UserError, first_line
from .loading import without_progress_bars


class BackboneUnavailable(UserError):
    pass


def load_checked(name: str, other_cure: str) -> tuple[Any, Any]:
    """The encoder and its tokenizer. `other_cure` ends the message if they cannot be fetched."""
    try:
        with without_progress_bars(), _without_loading_report():
            return _load_model(name), _load_tokenizer(name)
    except UserError:
        raise
    except (OSError, ValueError, ImportError) as error:
        cause = first_line(error).rstrip(".")
        if Path(name).exists():
            raise BackboneUnavailable(f"Cannot load the backbone {name}: {cause}. Check that folder.") from error
        raise BackboneUnavailable(
            f"Cannot load or download the backbone {name}: {cause}. Check its name and your connection, {other_cure}."
        ) from error


def _load_model(name: str) -> Any:
    try:
        model, report = AutoModel.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, ignore_mismatched_sizes=True
        )
    except (SafetensorError, RuntimeError) as error:
        raise UserError(f"The weights of {name} are damaged ({first_line(error)}). Copy or fetch it again.") from error
    if model.config.is_encoder_decoder or model.main_input_name != "input_ids":
        raise UserError(f"The backbone {name} is not a plain text encoder. Choose another.")
    absent = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    if absent := sorted(key for key in absent if not key.startswith("pooler.")):
        raise UserError(
            f"The weights of {name} lack {len(absent)} of the tensors that its config.json asks for, such as "
            f"{absent[0]}, so those would be random. Copy or fetch it again, or choose another."
        )
    return model.eval()


def _load_tokenizer(name: str) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except OSError:
        raise
    except Exception as error:  # `tokenizers` raises plain exceptions
        # Without SentencePiece, transformers tries the file as tiktoken's, and blames that package.
        if any(package in str(error).lower() for package in ("sentencepiece", "tiktoken", "protobuf")):
            raise UserError(
                f"The backbone {name} has no tokenizer.json. To convert its SentencePiece tokenizer, "
                "run: pip install sentencepiece protobuf"
            ) from error
        raise UserError(f"The tokenizer of {name} cannot be read ({first_line(error)}). Fetch it again.") from error
    if not tokenizer.is_fast:
        raise UserError(f"The tokenizer of {name} has no version for the `tokenizers` library. Choose another.")
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:  # what transformers makes up where it finds no files
        raise UserError(f"The backbone {name} has no tokenizer files. Save its tokenizer beside it.")
    return tokenizer


def ignored_settings(name: str) -> Iterator[str]:
    """What sentence-transformers would do with this encoder, beyond a mean of its token states."""
    for module in _read_json(name, "modules.json") or []:
        if module["type"].endswith("Dense"):
            yield "dense layer"
        elif module["type"].endswith("Pooling"):
            settings = _read_json(name, f"{module['path']}/config.json") or {}
            modes = [key.split("_")[2] for key, on in settings.items() if key.startswith("pooling_mode_") and on]
            modes += np.atleast_1d(settings.get("pooling_mode", [])).tolist()
            yield from (f"{mode} pooling" for mode in modes if not mode.startswith("mean"))
    prompts = (_read_json(name, "config_sentence_transformers.json") or {}).get("prompts") or {}
    if used := [kind for kind, prompt in prompts.items() if prompt]:
        yield f"prompts ({', '.join(used[:3])})"


def _read_json(name: str, file: str) -> Any:
    try:
        path = cached_file(name, file)
        return path and json.loads(Path(path).read_bytes())
    except (OSError, ValueError):
        return None


@contextmanager
def _without_loading_report() -> Iterator[None]:
    """Keep transformers' own table of odd weights, and its advice, from burying our one line."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
