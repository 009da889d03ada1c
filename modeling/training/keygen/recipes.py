"""Choosing a KeyGen2Vec preset, and checking its settings."""

import logging
from typing import Any

import pyarrow.compute as pc
from datasets import Dataset

from ...errors import UserError
from ...hardware import has_cuda
from ...models.tag_heads import HEADS
from ..settings import Config, Settings, given, load_settings, require

logger = logging.getLogger(__name__)

PRESET_OF_ENCODER = {"bigru": "paper", "static": "fast", "transformer": "best"}
# What a laptop's CPU fine-tunes on in some 20 minutes. Cores are not counted, so that a resumed run picks the same.
CPU_CHARACTERS = 3_000_000
CHARACTERS_READ = 600  # of one text, by `best`


def choose_preset(documents: Dataset, total: int | None = None) -> str:
    """`documents` may be a sample of a stream's `total`."""
    total = total or len(documents)
    lengths = pc.utf8_length(documents.with_format("arrow")["text"])
    characters = pc.sum(pc.min_element_wise(lengths, CHARACTERS_READ)).as_py() * total / len(documents)
    size = f"{total:,} documents ({characters / 1e6:.2f} million characters)"
    if has_cuda():
        preset, reason = "best", f"there is a GPU to fine-tune on {size}"
    elif characters <= CPU_CHARACTERS:
        preset, reason = "best", f"a CPU can fine-tune on {size} in minutes. --preset fast is quicker"
    else:
        preset, reason = "fast", f"there is no CUDA GPU, and fine-tuning on {size} is slow. --preset best scores higher"
    logger.info("Picked the preset %s: %s.", preset, reason)
    return preset


def keygen_settings(
    preset: str, config: Config, *, backbone: str | None, seed: int | None, epochs: int | None, earlier: Any = None
) -> Settings:
    if preset not in PRESET_OF_ENCODER.values():
        raise UserError(f"Unknown preset {preset!r}. Choose auto, paper, fast or best.")
    if backbone and preset == "paper":
        raise UserError("The paper preset trains from scratch. Drop --backbone, or choose fast or best.")
    flags: Settings = {"model": {"backbone": backbone}, "training": {"seed": seed, "epochs": epochs}}
    settings = load_settings(preset, config, given(flags))
    model, keywords = settings["model"], settings["keywords"]
    require(PRESET_OF_ENCODER.get(model["encoder"]) == preset, "model.encoder", "left alone: --preset chooses it")
    require(model["head"] in HEADS, "model.head", " or ".join(HEADS))
    require(model["dropout"] < 1, "model.dropout", "under 1")
    for name in ("hidden_size", "attention_size", "decoder_size", "max_tokens"):
        require(model.get(name, 4) >= 4, f"model.{name}", "4 or more")
    require(preset != "paper" or model["hidden_size"] % 2 == 0, "model.hidden_size", "even: half for each direction")
    require(keywords["max_tags"] >= 2, "keywords.max_tags", "2 or more")
    require(keywords.get("frozen_share", 0) <= 1, "keywords.frozen_share", "a share from 0 to 1")
    if earlier is not None:
        require(model == load_settings(preset)["model"], "section `model`", "left alone with --from")
        settings["model"] = {name: getattr(earlier.config, name) for name in model if name != "backbone"}
        settings["model"]["started_from"] = earlier.fingerprint()
    return settings
