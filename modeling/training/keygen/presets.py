"""Choosing a KeyGen2Vec preset, and loading its settings."""

import logging

import pyarrow.compute as pc
from datasets import Dataset

from ...errors import UserError, option
from ...models.modeling_keygen2vec import KeyGen2VecModel
from ...models.text_model import hash_weights
from ...text.languages import FOREIGN_SHARE, foreign_shares
from ...utils.hardware import has_cuda
from ..presets import keygen_presets, read_preset
from ..settings import Config, given
from .recipes import RECIPES, Recipe
from .settings import KeyGenSettings

logger = logging.getLogger(__name__)

# What a laptop's CPU fine-tunes on in some 20 minutes. Cores are not counted, so that a resumed run picks the same.
CPU_CHARACTERS = 3_000_000
CHARACTERS_READ = 600  # of one text, by `best`
MULTILINGUAL_COST = 2  # that backbone has twice the layers


def choose_preset(documents: Dataset, total: int | None = None) -> str:
    """`documents` may be a sample of a stream's `total`."""
    total = total or len(documents)
    texts = documents.with_format("arrow")["text"]
    characters, work = (
        pc.mean(pc.min_element_wise(measure(texts), CHARACTERS_READ)).as_py() * total
        for measure in (pc.utf8_length, pc.binary_length)  # a Chinese character costs about three English ones
    )
    if work > CPU_CHARACTERS / MULTILINGUAL_COST and sum(foreign_shares(documents["text"]).values()) > FOREIGN_SHARE:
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


def keygen_settings(
    preset: str,
    config: Config = None,
    *,
    backbone: str | None = None,
    seed: int | None = None,
    epochs: int | None = None,
) -> KeyGenSettings:
    recipe = _recipe_of(preset)
    if backbone and not recipe.is_pretrained:
        raise UserError(f"The {preset} preset trains from scratch. Drop {option('backbone')}, or choose fast or best.")
    arguments = given(model={"backbone": backbone}, training={"seed": seed, "epochs": epochs})
    settings = recipe.settings_class.load(recipe.preset, read_preset(preset), config, arguments)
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


def _recipe_of(preset: str) -> Recipe:
    if preset not in keygen_presets():
        raise UserError(f"Unknown preset {preset!r}. Choose from auto, {', '.join(keygen_presets())}.")
    return RECIPES[read_preset(preset)["model"]["encoder"]]
