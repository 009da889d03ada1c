"""Presets, and the user's changes to them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from ..errors import UserError

Settings = dict[str, dict[str, Any]]  # section -> key -> value
Config = str | Path | Mapping[str, Any] | None


@dataclass(frozen=True)
class TrainingSettings:
    """The `training` section. configs/training.yaml explains each key."""

    seed: int
    epochs: int
    min_steps: int
    max_steps: int
    batch_size: int
    accumulation_steps: int
    learning_rate: float
    schedule: str
    warmup: float
    adam_betas: list[float]
    adam_epsilon: float
    weight_decay: float
    max_grad_norm: float
    mixed_precision: str
    eval_steps: int
    patience: int
    checkpoint_seconds: float
    trackers: list[str]

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "accumulation_steps"):
            require(getattr(self, name) >= 1, f"training.{name}", "1 or more")
        require(self.seed < 2**32, "training.seed", "under 2**32")
        require(self.warmup <= 1, "training.warmup", "a share from 0 to 1")
        require(len(self.adam_betas) == 2 and max(self.adam_betas) < 1, "training.adam_betas", "two numbers under 1")
        require(self.schedule in ("linear", "constant"), "training.schedule", "linear or constant")
        precisions = ("no", "bf16", "fp16", "auto")
        require(self.mixed_precision in precisions, "training.mixed_precision", "no, bf16, fp16 or auto")


def require(holds: bool, key: str, expected: str) -> None:
    if not holds:
        raise UserError(f"The setting {key} must be {expected}.")


def load_settings(preset: str, *changes: Config) -> Settings:
    """configs/training.yaml, under the preset's file, under each of `changes`: a YAML file or a dict of sections.

    The preset is the schema: a change may only set a key that it has, to a value of the same type.
    """
    settings: Settings = {}
    for name in ("training", preset):
        for section, values in yaml.safe_load(
            files("keygen2vec.configs").joinpath(f"{name}.yaml").read_bytes()
        ).items():
            settings.setdefault(section, {}).update(values)
    known = [f"{section}.{key}" for section, values in settings.items() for key in values]
    for change in changes:
        for name, value in _flatten(change).items():
            if name not in known:
                close = [key for key in known if key.endswith(f".{name}")] or get_close_matches(name, known, 1)
                cure = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."
                raise UserError(f"Unknown setting {name!r} for the preset {preset}. {cure}")
            section, key = name.split(".")
            settings[section][key] = _like(settings[section][key], value, name)
            if name == "training.epochs" and "training.min_steps" not in _flatten(change):
                settings["training"]["min_steps"] = 0  # who asks for two epochs wants two
    TrainingSettings(**settings["training"])
    return settings


def given(flags: Settings) -> Settings:
    return {name: {k: v for k, v in section.items() if v is not None} for name, section in flags.items()}


def _flatten(config: Config) -> dict[str, Any]:
    content: Any = config
    if isinstance(config, str | Path):
        try:
            content = yaml.safe_load(Path(config).read_bytes())
        except OSError as error:
            raise UserError(f"Cannot read the config {config}: {error.strerror}.") from error
        except yaml.YAMLError as error:
            raise UserError(f"{config} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content or {}, Mapping):
        raise UserError(f"{config} must hold sections of settings, such as `training: {{epochs: 3}}`.")
    flat = {}
    for section, values in (content or {}).items():
        if isinstance(values, Mapping):
            flat.update({f"{section}.{key}": value for key, value in values.items()})
        elif values is not None:
            flat[str(section)] = values
    return flat


def _like(default: Any, value: Any, name: str) -> Any:
    """`value` in the type of `default`."""
    if isinstance(default, bool):
        require(isinstance(value, bool), name, f"true or false, not {value!r}")
    elif isinstance(default, int | float):
        try:
            number = float(str(value))  # YAML reads 1e-3 as text
        except ValueError:
            number = math.nan
        whole = isinstance(default, int)
        fits = 0 <= number < math.inf and (number.is_integer() or not whole)
        require(fits, name, f"a {'whole ' * whole}number of 0 or more, not {value!r}")
        return type(default)(number)
    elif isinstance(default, list):
        items = value if isinstance(value, list | tuple) else [value]
        return [_like(default[0] if default else "", item, name) for item in items]
    elif isinstance(default, str):
        value = "no" if value is False else value  # YAML reads a bare `no` as false
        require(isinstance(value, str | Path), name, f"text, not {value!r}")
        return str(value)
    return value
