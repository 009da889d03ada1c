"""Typed settings, from a preset and the user's changes to it. The YAML files in configs/ explain each key."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..errors import UserError
from .presets import read_preset

Sections = dict[str, dict[str, Any]]  # section -> key -> value
Config = str | Path | Mapping[str, Any] | None


def _as_number(value: Any) -> Any:
    try:
        return float(str(value))  # YAML reads 1e-3 as text
    except ValueError:
        return str(value)


Count = Annotated[int, Field(ge=0), BeforeValidator(_as_number)]
PositiveCount = Annotated[Count, Field(ge=1)]
Size = Annotated[Count, Field(ge=4)]
Amount = Annotated[float, Field(ge=0), BeforeValidator(_as_number)]
Share = Annotated[Amount, Field(le=1)]
Dropout = Annotated[Amount, Field(lt=1)]
Text = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)]
_YAML_NO = BeforeValidator(lambda value: "no" if value is False else value)  # YAML reads a bare `no` as false
_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class TrainingSettings(Section):
    """The `training` section. configs/training.yaml explains each key."""

    seed: Annotated[Count, Field(lt=2**32)]
    epochs: PositiveCount
    min_steps: Count
    max_steps: Count
    batch_size: PositiveCount
    accumulation_steps: PositiveCount
    learning_rate: Amount
    schedule: Literal["linear", "constant"]
    warmup: Share
    adam_betas: Annotated[list[Annotated[Amount, Field(lt=1)]], Field(min_length=2, max_length=2)]
    adam_epsilon: Amount
    weight_decay: Amount
    max_grad_norm: Amount
    mixed_precision: Annotated[Literal["no", "bf16", "fp16", "auto"], _YAML_NO]
    eval_steps: Count
    patience: Count
    checkpoint_seconds: Amount
    trackers: Annotated[list[str], _ONE_OR_MANY]


class Settings(Section):
    """What the loop needs. Each model adds its own sections."""

    training: TrainingSettings

    @classmethod
    def load(cls, preset: str, *changes: Config) -> Self:
        try:
            return cls.model_validate(load_settings(preset, *changes))
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Input ").removeprefix("Value error, ")
            name = ".".join(map(str, fault["loc"][:2]))
            found = f"{name} is {fault['input']!r}: " if name else ""
            raise UserError(f"The setting {found}{cause}.") from error

    def sections(self) -> Sections:
        """The preset's keys and their values, as a card shows them."""
        return self.model_dump(exclude_unset=True)


class ModelSettings(Section):
    """KeyGen2Vec's sizes. Here and below, a key with a default is not in every preset."""

    encoder: Text
    backbone: Text = ""
    head: Literal["decoder", "softmax"]
    hidden_size: Size = 256
    attention_size: Size
    decoder_size: Size
    dropout: Dropout
    logit_scale: Amount
    max_tokens: Size
    started_from: str = ""  # a hash of that model's weights, which a resumed run must match


class KeywordSettings(Section):
    max_tags: Annotated[Count, Field(ge=2)]
    sampled_tags: Count = 0
    encoder_learning_rate: Amount
    frozen_share: Share = 0.0
    keep_start: Count = 0
    sampling_decay: Amount
    topic_pull: Amount = 0.0
    topic_steps: Count = 0
    teacher: str = ""  # a hash of the teacher's weights, likewise


class KeyGenSettings(Settings):
    model: ModelSettings
    keywords: KeywordSettings


class BiGRUModelSettings(ModelSettings):
    hidden_size: Annotated[Size, Field(multiple_of=2)]  # half for each direction


class BiGRUSettings(KeyGenSettings):
    model: BiGRUModelSettings


def load_settings(preset: str, *changes: Config) -> Sections:
    """configs/training.yaml, under the preset's file, under each of `changes`: a YAML file or a dict of sections.

    A change may only set a key that the preset has. `Settings.load` checks the values.
    """
    settings = read_preset("training")
    for section, values in read_preset(preset).items():
        settings.setdefault(section, {}).update(values)
    known = [f"{section}.{key}" for section, values in settings.items() for key in values]
    for change in map(_flatten, changes):
        for name, value in change.items():
            if name not in known:
                close = [key for key in known if key.endswith(f".{name}")] or get_close_matches(name, known, 1)
                cure = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."
                raise UserError(f"Unknown setting {name!r} for the preset {preset}. {cure}")
            section, key = name.split(".")
            settings[section][key] = value
        if "training.epochs" in change and "training.min_steps" not in change:
            settings["training"]["min_steps"] = 0  # who asks for two epochs wants two
    return settings


def as_begun(began: Mapping[str, Any], preset: str) -> dict[str, Any]:
    """An unfinished run's settings, as a change to `preset`. So it resumes even if a release has changed a default."""
    known = _flatten(load_settings(preset))
    return {name: value for name, value in began.items() if name in known}


def given(**sections: dict[str, Any]) -> Sections:
    """The arguments that are not None, as a change to the settings."""
    return {name: {k: v for k, v in section.items() if v is not None} for name, section in sections.items()}


def _flatten(config: Config) -> dict[str, Any]:
    content: Any = config
    if isinstance(config, str | Path):
        try:
            content = yaml.safe_load(Path(config).read_bytes())
        except OSError as error:
            raise UserError(f"Cannot read the config {config}: {error.strerror}.") from error
        except (yaml.YAMLError, ValueError) as error:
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
