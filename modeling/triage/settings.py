"""A triage folder's settings file."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt, ValidationError

from ..errors import UserError
from ..tagging.trust import DEFAULT_PRECISION
from .actions import Policy

TEMPLATE = """\
# Where the tickets come from. A token goes in GITHUB_TOKEN or GITEA_TOKEN, never here.
source: {source}

# What may be done with no person looking. `keygen2vec triage replay` shows what is worth turning on.
# A field or tag is set only if this share was right on tickets that the model had not seen: see trust.html.
precision: {precision}
# ['*'] allows all, [] none, and ['*', '!wontfix'] all but one.
fields: {fields}
tags: {tags}
# One comment on a ticket that likely duplicates an open one.
comment: {comment}

# The most tickets that one `run --apply` changes. The others wait for the next.
most_tickets: {most_tickets}
# Train again once people have labelled this many more tickets. 0 is never.
retrain_after: {retrain_after}
"""

Names = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]


class TriageSettings(BaseModel):
    """What triage.yaml holds. Its comments explain each key. A list of names that is left out allows none."""

    source: str = ""
    precision: Annotated[float, Field(gt=0, le=1)] = DEFAULT_PRECISION
    fields: Names = []
    tags: Names = []
    comment: bool = False
    most_tickets: NonNegativeInt = 30
    retrain_after: NonNegativeInt = 0

    @property
    def policy(self) -> Policy:
        return Policy(self.precision, tuple(filter(None, self.fields)), tuple(filter(None, self.tags)), self.comment)

    def as_text(self) -> str:
        return TEMPLATE.format_map({name: as_yaml(value) for name, value in self})


def as_yaml(value: object) -> str:
    """On one line, and quoted where it must be."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=2**30).strip()[1:-1]


def read_settings(path: Path) -> TriageSettings:
    try:
        content = yaml.load(path.read_bytes(), yaml.BaseLoader)  # all is text, so the label 007 stays 007
    except FileNotFoundError:
        raise UserError(
            f"{path} is missing. Put it back, or make a new folder with `keygen2vec triage init`."
        ) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise UserError(f"{path} is not valid YAML{place}. Put a name that starts with * or ! in quotes.") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold settings, such as `precision: 0.8`.")
    known = list(TriageSettings.model_fields)
    if unknown := [name for name in content if name not in known]:
        close = get_close_matches(unknown[0], known, 1)
        cure = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(known)}."
        raise UserError(f"{path} has the unknown setting {unknown[0]!r}. {cure}")
    try:
        return TriageSettings.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Input ")
        raise UserError(f"In {path}, {fault['loc'][0]} is {fault['input']!r}: it {cause}.") from error
