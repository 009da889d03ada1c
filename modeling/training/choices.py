"""What `auto` chooses for KeyGen2Vec, a preset and a backbone, and the settings that follow."""

import logging
from collections.abc import Mapping
from typing import Any

from ..errors import UserError, option
from ..models.boilerplate import Boilerplate
from ..models.modeling_keygen2vec import KeyGen2VecModel
from ..models.text_model import hash_weights
from ..text.coverage import SAMPLE_TEXTS
from ..text.languages import ENGLISH_BACKBONE, FOREIGN_SHARE, choose_backbone, foreign_shares
from ..text.sampling import sample_texts
from ..utils.hardware import has_cuda
from .presets import keygen_presets, read_preset
from .recipes import RECIPES, Recipe
from .settings import Config, KeyGenSettings, as_begun, given

logger = logging.getLogger(__name__)

AUTO = "auto"
GPU_BACKBONE = "sentence-transformers/all-MiniLM-L12-v2"  # groups English better, in twice the time
CPU_CHARACTERS = 3_000_000  # what a laptop's CPU fine-tunes on in some 20 minutes
CHARACTERS_READ = 600  # of one text, by `best`
MULTILINGUAL_COST = 2  # that backbone has twice the layers


def choose_preset(texts: list[str], total: int | None = None) -> str:
    """`texts` may be a sample of a stream's `total`."""
    total = total or len(texts)
    scale = total / max(1, len(texts))
    characters = scale * sum(min(len(text), CHARACTERS_READ) for text in texts)
    # Counted in bytes, as a Chinese character costs about three English ones.
    work = scale * sum(min(len(text[:CHARACTERS_READ].encode(errors="replace")), CHARACTERS_READ) for text in texts)
    if work > CPU_CHARACTERS / MULTILINGUAL_COST and sum(foreign_shares(texts).values()) > FOREIGN_SHARE:
        work *= MULTILINGUAL_COST
    size = f"{total:,} documents ({characters / 1e6:.2f} million characters)"
    if has_cuda():
        preset, reason = "best", f"there is a GPU to fine-tune on {size}"
    elif work <= CPU_CHARACTERS:
        preset, reason = "best", f"a CPU can fine-tune on {size} in minutes. {option('preset', 'fast')} is quicker"
    else:
        preset = "fast"
        reason = f"there is no CUDA GPU, and fine-tuning on {size} is slow. {option('preset', 'best')} scores higher"
    logger.info("Picked the preset %s: %s.", preset, reason)
    return preset


def pick_backbone(texts: list[str], boilerplate: Boilerplate, encoder: str) -> str:
    """One that reads the languages of `texts`."""
    backbone, reason = choose_backbone(foreign_shares(list(map(boilerplate.strip, sample_texts(texts, SAMPLE_TEXTS)))))
    if backbone == ENGLISH_BACKBONE and encoder == "transformer" and has_cuda():
        backbone, reason = GPU_BACKBONE, f"{reason}, and there is a GPU"
    logger.info("Picked the backbone %s: %s.", backbone, reason)
    return backbone


def keygen_settings(
    preset: str,
    config: Config = None,
    *,
    backbone: str | None = None,
    seed: int | None = None,
    epochs: int | None = None,
    began: Mapping[str, Any] | None = None,
) -> KeyGenSettings:
    """The preset, under what an unfinished run `began` with, under the user's `config` and arguments."""
    recipe = _recipe_of(preset)
    if backbone and not recipe.is_pretrained:
        raise UserError(f"The {preset} preset trains from scratch. Drop {option('backbone')}, or choose fast or best.")
    arguments = given(model={"backbone": backbone}, training={"seed": seed, "epochs": epochs})
    earlier = as_begun(began, recipe.preset) if began and RECIPES.get(began.get("model.encoder", "")) is recipe else {}
    settings = recipe.settings_class.load(recipe.preset, read_preset(preset), earlier, config, arguments)
    if settings.model.backbone == AUTO and "model.backbone" in earlier:
        settings.model.backbone = earlier["model.backbone"]
    if RECIPES.get(settings.model.encoder) is not recipe:
        raise UserError(f"The setting model.encoder must be left alone: {option('preset')} chooses it.")
    return settings


def preset_after(earlier: KeyGen2VecModel, preset: str, backbone: str | None) -> str:
    """A model that goes on training keeps its encoder."""
    if (recipe := RECIPES.get(earlier.config.encoder)) is None:
        raise UserError(f"An export cannot be trained. Give {option('start_from')} the model that it was made from.")
    if backbone or (preset != "auto" and _recipe_of(preset) is not recipe):
        raise UserError(
            f"The model to start from is a {recipe.preset} model and stays one. "
            f"With {option('start_from')}, drop {option('preset')} and {option('backbone')}."
        )
    return recipe.preset if preset == "auto" else preset


def take_shape_of(earlier: KeyGen2VecModel, settings: KeyGenSettings, preset: str) -> None:
    """Replace the `model` section, which a trained model has settled."""
    if settings.model != keygen_settings(preset).model:
        raise UserError(f"The settings in the section `model` must be left alone with {option('start_from')}.")
    shape = {name: getattr(earlier.config, name) for name in settings.model.model_fields_set - {"backbone"}}
    settings.model = type(settings.model)(**shape, started_from=hash_weights(earlier))


def _recipe_of(preset: str) -> type[Recipe]:
    if preset not in keygen_presets():
        raise UserError(f"Unknown preset {preset!r}. Choose from auto, {', '.join(keygen_presets())}.")
    return RECIPES[read_preset(preset)["model"]["encoder"]]
