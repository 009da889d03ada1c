"""The one Jinja environment, for pages and cards, and the way that pages write figures."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined, select_autoescape

LINKS_PLACE = "<!-- pages -->"
UNKNOWN = "–"


def render(template: str, **facts: Any) -> str:
    """Fill a template, named by its place in the package, such as "tagging/report.html".

    In an HTML template every value is escaped. A page extends "utils/base.html".
    """
    return ENVIRONMENT.get_template(template).render(facts)


def with_links(page: str, pages: Mapping[str, str], current: str) -> str:
    """A finished page with links to the others of its server. `pages` holds their names by address."""
    links = vars(ENVIRONMENT.get_template("utils/components.html").module)["links"]
    return page.replace(LINKS_PLACE, links(pages, current), 1)


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:.2f}" if isinstance(value, float) else f"{value:,}"


def percent(share: float | None) -> str:
    """Nothing is rounded to "never" or to "always"."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def in_words(probability: float) -> str:
    """With a frequency, since people read the words alone in very different ways."""
    tenths = int(10 * probability + 0.5)
    if tenths == 10:
        return "almost certain (over 9 in 10)"
    if tenths == 0:
        return "very unlikely (under 1 in 10)"
    words = "unlikely" if tenths < 4 else "could go either way" if tenths < 7 else "likely"
    return f"{words} ({tenths} in 10)"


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
ENVIRONMENT.filters.update(number=number, percent=percent, in_words=in_words)
ENVIRONMENT.globals["LINKS_PLACE"] = LINKS_PLACE
