"""Model cards, made from the templates in hub_cards/."""

import os
import re
import string
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unicodedata import normalize
from zlib import crc32

import yaml
from huggingface_hub import EvalResult, ModelCard, ModelCardData
from transformers.utils import cached_file

from .. import __version__
from ..errors import UserError, first_line
from ..models.text_model import TextModel
from ..utils.outputs import staged_file
from ..utils.pages import ENVIRONMENT, render

NEEDS = "It needs only `transformers>=5,<6` and `torch`."
HUB_NAME = re.compile(r"([\w-]+/)?[\w.-]+", re.ASCII)  # all that the Hub takes for a data set's type or a base model
MODEL_IN_SNIPPET = re.compile(r'((?:\.from_pretrained|SentenceTransformer)\(")[^"\n]*')
FOLDER_IN_SNIPPET = '\n\nfolder = "path/to/this/folder"'
# What the owner of a model may have written into its card, and what holds for its exports too.
INHERITED = ("license", "license_name", "license_link", "base_model", "language", "datasets")
TOPICAL_WEIGHT, CROSS_CUTTING_WEIGHT = 0.5, 0.1


def public_name(source: object) -> str:
    """A Hub id as it is, and of a path, a pattern or an address only its last part: cards are published."""
    if not isinstance(source, str | Path):
        return "unnamed"
    if source == "-":
        return "standard input"
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on a name like ~draft)
    if path.exists():
        return path.resolve().name or "unnamed"
    is_hub_id = isinstance(source, str) and HUB_NAME.fullmatch(source.partition(":")[0]) and "://" not in source
    return str(source) if is_hub_id else Path(str(source).partition("?")[0]).name or "unnamed"


def hub_name(name: str) -> str:
    """`name` in the letters that the Hub takes. A checksum keeps apart names that differ only in other letters."""
    if HUB_NAME.fullmatch(name):
        return name
    letters = re.sub(r"[^\w.-]", "-", normalize("NFKD", name).encode("ascii", "ignore").decode())
    return letters if letters and name.isascii() else f"{letters or 'data'}-{crc32(name.encode(errors='replace')):08x}"


def plain(text: object) -> str:
    """Users' text as Markdown that shows exactly that text, on one line."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    escaped = "".join(f"&#{ord(c)};" if c in string.punctuation and c not in "-,.%/" else c for c in line)
    return re.sub(r"(?i)(www)\.", r"\1&#46;", escaped)  # or it would become a link


ENVIRONMENT.filters["plain"] = plain
ENVIRONMENT.filters["figure"] = lambda value: "" if value is None else f"{value:.2f}"


def as_results(scores: Mapping[str, float], *, task: str, dataset: str, split: str) -> list[EvalResult]:
    """Scores as entries of a card's `model-index`."""
    return [
        EvalResult(
            task_type=task,
            dataset_type=hub_name(dataset),
            dataset_name=dataset,
            dataset_split=split,
            metric_type=metric,
            metric_value=round(float(value), 4),
        )
        for metric, value in scores.items()
    ]


def render_card(
    model: TextModel,
    *,
    name: str,
    results: list[EvalResult],
    settings: Mapping[str, Mapping[str, Any]],
    backbone: str | None = None,
    **facts: Any,
) -> str:
    """The card from `hub_cards/MODEL_TYPE.md.jinja`, which extends `base.md.jinja` and may use any of `facts`.

    Those that only a training run knows may be left out.
    """
    kind, backbone = model.config.model_type, backbone or _backbone_name(model)
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="feature-extraction",
        tags=[kind, "sentence-similarity", "custom_code"],
        model_name=name,
        eval_results=results or None,
        **_origin(backbone),
    )
    published = {section: {k: _without_path(v) for k, v in values.items()} for section, values in settings.items()}
    return _card(
        metadata,
        kind,
        model,
        backbone=backbone and public_name(backbone),
        parameters=model.num_parameters(),
        needs=NEEDS,
        settings=yaml.safe_dump(published, sort_keys=False, default_flow_style=False).splitlines(),
        versions={"keygen2vec": __version__} | {library: version(library) for library in ("transformers", "torch")},
        **dict.fromkeys(("trained_on", "trust")) | facts,
    )


def render_export_card(
    model: TextModel, *, name: str, library: str, task: str, cosine: float, trust: Mapping[str, Any] | None = None
) -> str:
    """It takes the licence and the results that hold for it from the model's own card, where that is at hand."""
    own, with_tags = saved_card(model.name_or_path), library == "onnx"
    kinds = ["clustering"] * (task == "topic") + ["text-classification"] * with_tags
    results = as_results({"cosine_to_model": cosine}, task="feature-extraction", dataset="demo-tickets", split="sample")
    results += [result for result in (own and own.data.eval_results) or [] if result.task_type in kinds]
    metadata = ModelCardData(
        library_name=library,
        pipeline_tag="sentence-similarity" if library == "sentence-transformers" else "feature-extraction",
        tags=["keygen2vec", library, "feature-extraction"],
        model_name=name,
        eval_results=results,
        **_origin(_backbone_name(model)) | {key: own.data.get(key) for key in INHERITED if own and own.data.get(key)},
    )
    return _card(metadata, "export", model, library=library, task=task, with_tags=with_tags, trust=trust)


def render_metric_card(repo_id: str, description: str) -> str:
    return render("hub_cards/metric.md.jinja", repo_id=repo_id, description=description)


def add_results(folder: Path, results: list[EvalResult]) -> None:
    """Put `results` into a saved card, in place of earlier ones of their kind. The rest of its text stays."""
    card = read_card(card_path(folder))
    merged = {
        result.unique_identifier + (result.metric_type,): result for result in (card.data.eval_results or []) + results
    }
    card.data.eval_results = list(merged.values())
    card.data.model_name = card.data.model_name or public_name(folder)
    _save_with_part(card, folder, "results", card.data.eval_results)


def replace_trust(folder: Path, trust: Mapping[str, Any] | None) -> None:
    """Bring a saved card's account of the trust record up to date. The rest of its text stays."""
    _save_with_part(read_card(card_path(folder)), folder, "trust", trust)


def card_path(folder: Path) -> Path:
    if not (folder / "README.md").is_file():
        raise UserError(f"{folder} is not a folder with a model card (README.md), so there is none to update.")
    return folder / "README.md"


def saved_card(name: str | Path | None) -> Any:
    """The card in a folder or a repository, or None."""
    with suppress(OSError):
        if name and (path := cached_file(name, "README.md", _raise_exceptions_for_missing_entries=False)):
            return read_card(Path(path))
    return None


def read_card(path: Path) -> Any:
    """A saved card. One from the first release gains the versions that it needs, and names that the Hub takes."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        card: Any = ModelCard(text.replace("It needs only `torch` and `transformers`.", NEEDS))
    except (ValueError, TypeError, yaml.YAMLError) as error:
        raise UserError(
            f"{path} is not a model card ({first_line(error)}). Mend the YAML at its top, and save it as UTF-8."
        ) from error
    for result in card.data.eval_results or []:
        if not HUB_NAME.fullmatch(str(result.dataset_type)):
            result.dataset_type = hub_name(str(result.dataset_name))
    return card


def addressed_to(card: str, repo_id: str) -> str:
    """The card with its snippet loading from `repo_id`."""
    download = f'\nfrom huggingface_hub import snapshot_download\n\nfolder = snapshot_download("{repo_id}")'
    if FOLDER_IN_SNIPPET in card:
        return card.replace(FOLDER_IN_SNIPPET, download)
    return MODEL_IN_SNIPPET.sub(lambda found: found[1] + repo_id, card, count=1)


def _card(metadata: ModelCardData, template: str, model: TextModel, **facts: Any) -> str:
    weights = dict(zip(getattr(model.config, "tags", []), getattr(model.config, "tag_weights", []), strict=False))
    body = render(
        f"hub_cards/{template}.md.jinja",
        config=model.config,
        name=metadata.model_name,
        results=metadata.eval_results,
        topical=[tag for tag, weight in weights.items() if weight >= TOPICAL_WEIGHT],
        cross_cutting=[tag for tag, weight in weights.items() if weight < CROSS_CUTTING_WEIGHT],
        **facts,
    )
    return f"---\n{metadata.to_yaml()}\n---\n\n{body}"


def _save_with_part(card: Any, folder: Path, part: str, content: object) -> None:
    text = render(f"hub_cards/{part}.md.jinja", **{part: content}).strip()
    card.text = re.sub(f"<!-- {part} -->.*<!-- /{part} -->", lambda _: text, card.text, flags=re.DOTALL)
    with staged_file(folder / "README.md") as staged:
        card.save(staged)


def _backbone_name(model: TextModel) -> str | None:
    return model.config.to_dict().get("backbone_name")


def _origin(backbone: str | None) -> dict[str, Any]:
    """A model starts with its backbone's licence, as in the cards that transformers' `Trainer` writes."""
    if not backbone:
        return {}
    origin = {"base_model": backbone} if HUB_NAME.fullmatch(backbone) and not Path(backbone).exists() else {}
    with suppress(UserError):  # a fault in another's card is no reason to lose a training run
        if card := saved_card(backbone):
            origin |= {key: card.data.get(key) for key in INHERITED if key.startswith("license")}
    return origin


def _without_path(value: Any) -> Any:
    is_path = isinstance(value, str) and Path(value).name != value
    return public_name(value) if is_path else value
