"""Model cards, made from the templates in hub_cards/."""

import os
import re
import string
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unicodedata import normalize
from zlib import crc32

import yaml
from huggingface_hub import EvalResult, ModelCard, ModelCardData

from .. import __version__
from ..errors import UserError, first_line
from ..models.text_model import TextModel
from ..utils.outputs import staged_file
from ..utils.pages import ENVIRONMENT, render

REQUIREMENTS = ("transformers>=5.27,<6", "torch>=2.13,<3")  # of the code that travels with a model, as in setup.py
HUB_NAME = re.compile(r"([\w-]+/)?[\w.-]+", re.ASCII)  # all that the Hub takes for a data set's type or a base model
RESULTS = re.compile("<!-- results -->.*<!-- /results -->", re.DOTALL)
MODEL_IN_SNIPPET = re.compile(r'(?<=from_pretrained\(")[^"\n]*(?=", trust_remote_code)')


def public_name(source: object) -> str:
    """A Hub id as it is, and of a local path only its last part: cards are published."""
    if not isinstance(source, str | Path):
        return "unnamed"
    if source == "-":
        return "standard input"
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on a name like ~draft)
    return (path.resolve().name or "unnamed") if path.exists() else str(source)


def hub_name(name: str) -> str:
    """`name` in the letters that the Hub takes. A checksum keeps apart names that differ only in other letters."""
    if HUB_NAME.fullmatch(name):
        return name
    letters = re.sub(r"[^\w.-]", "-", normalize("NFKD", name).encode("ascii", "ignore").decode())
    return letters if letters and name.isascii() else f"{letters or 'data'}-{crc32(name.encode(errors='replace')):08x}"


def plain(text: object) -> str:
    """Users' text as Markdown that shows exactly that text, on one line."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return "".join(f"&#{ord(c)};" if c in string.punctuation and c not in "-," else c for c in line)


ENVIRONMENT.filters["plain"] = plain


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
    kind = model.config.model_type
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="feature-extraction",
        tags=[kind, "sentence-similarity", "custom_code"],
        base_model=backbone if backbone and HUB_NAME.fullmatch(backbone) and not Path(backbone).exists() else None,
        model_name=name,
        eval_results=results or None,
    )
    published = {section: {k: _without_path(v) for k, v in values.items()} for section, values in settings.items()}
    body = render(
        f"hub_cards/{kind}.md.jinja",
        config=model.config,
        name=name,
        backbone=backbone and public_name(backbone),
        parameters=model.num_parameters(),
        results=results,
        needs=_needs(),
        settings=yaml.safe_dump(published, sort_keys=False, default_flow_style=False).splitlines(),
        versions={"keygen2vec": __version__} | {library: version(library) for library in ("transformers", "torch")},
        **dict.fromkeys(("trained_on", "trust")) | facts,
    )
    return f"---\n{metadata.to_yaml()}\n---\n\n{body}"


def render_metric_card(repo_id: str, description: str) -> str:
    return render("hub_cards/metric.md.jinja", repo_id=repo_id, description=description)


def add_results(folder: Path, results: list[EvalResult]) -> None:
    """Put `results` into a saved card, in place of earlier ones of their kind. The rest of its text stays."""
    path = card_path(folder)
    card = read_card(path)
    merged = {
        result.unique_identifier + (result.metric_type,): result for result in (card.data.eval_results or []) + results
    }
    card.data.eval_results = list(merged.values())
    card.data.model_name = card.data.model_name or public_name(folder)
    table = render("hub_cards/results.md.jinja", results=card.data.eval_results).strip()
    card.text = RESULTS.sub(lambda _: table, card.text)
    with staged_file(path) as staged:
        card.save(staged)


def card_path(folder: Path) -> Path:
    if not (folder / "README.md").is_file():
        raise UserError(f"{folder} is not a folder with a model card (README.md), so there is none to update.")
    return folder / "README.md"


def read_card(path: Path) -> Any:
    """A saved card. One from the first release gains the versions that it needs, and names that the Hub takes."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        card: Any = ModelCard(text.replace("It needs only `torch` and `transformers`.", _needs()))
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
    return MODEL_IN_SNIPPET.sub(repo_id, card)


def _needs() -> str:
    return "It needs only " + " and ".join(f"`{requirement}`" for requirement in REQUIREMENTS) + "."


def _without_path(value: Any) -> Any:
    is_path = isinstance(value, str) and Path(value).name != value
    return public_name(value) if is_path else value
