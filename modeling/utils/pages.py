"""The one Jinja environment, for pages and cards."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined, select_autoescape


def render(template: str, **facts: Any) -> str:
    """Fill a template, named by its place in the package, such as "tagging/report.html".

    In an HTML template every value is escaped. A page takes its look from `{% include "utils/style.css" %}`.
    """
    return ENVIRONMENT.get_template(template).render(facts)


def _read(template: str) -> str:
    package, _, name = template.rpartition("/")
    return files(f"keygen2vec.{package.replace('/', '.')}").joinpath(name).read_text(encoding="utf-8")


ENVIRONMENT = Environment(
    loader=FunctionLoader(_read),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
ENVIRONMENT.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
