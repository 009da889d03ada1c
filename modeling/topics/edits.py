"""edits.yaml: the user's names, merges, seeds and exclusions, which later runs respect."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, NonNegativeInt, ValidationError

from ..errors import UserError, first_line

EDITS_NAME = "edits.yaml"
MOST_BYTES = 300_000
DEEPEST = 6  # levels of nesting. The sections need four
# After one space, a sign that a word or a number follows is part of a name. A comment's sign stands further off.
_REST_OF_NAME = re.compile(r" #(?:[^\s#]| \d)(?:(?!\s\s#|\s#\s\D).)*")
TEMPLATE = """\
# Your changes to the groups. Write them here, and run `keygen2vec cluster` again with --follow on this folder.
# The file is carried into each later run. Groups go by their numbers, which the page and assignments.csv show.

rename:
  # 3: Payments

rename_subgroups:
  # 17: Refunds

merge:          # the others join the first
  # - [2, 5]

seed:           # a group of your own: its name, and perhaps the words that mark its documents
  # Dark mode: [dark mode, night theme]

exclude:        # tags and words to keep out of names; * stands for anything
  # - "team-*"
"""
PAGE_HEADING = "# Saved by the topics page.\n"
_COMMENTED = re.compile(r"^\s*#|\s#\s|\s\s#")


def _as_list(value: Any) -> Any:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value or []


def _as_numbers(value: Any) -> Any:
    """Numbers hold no sign, so what follows one is a comment."""
    items = _as_list(value.partition("#")[0] if isinstance(value, str) else value)
    return [item.partition("#")[0] if isinstance(item, str) else item for item in items]


_Words = Annotated[list[str], BeforeValidator(_as_list)]
_Numbers = Annotated[list[NonNegativeInt], BeforeValidator(_as_numbers)]


class EditRules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    rename: dict[NonNegativeInt, str] = {}
    rename_subgroups: dict[NonNegativeInt, str] = {}
    merge: list[_Numbers] = []
    seed: dict[str, _Words] = {}
    exclude: _Words = []


@dataclass(frozen=True)
class Edits:
    """The rules, and the file's own text, so that the user's comments are carried on."""

    rules: EditRules = field(default_factory=EditRules)
    text: str = TEMPLATE
    path: Path = Path(EDITS_NAME)

    @property
    def digest(self) -> str:
        return digest(self.text)

    @property
    def has_numbers(self) -> bool:
        """Whether it speaks of the groups of one particular clustering."""
        return bool(self.rules.rename or self.rules.rename_subgroups or self.rules.merge)

    @property
    def comments(self) -> tuple[str, ...]:
        """Each line in which the user has written a comment, all of it as a comment."""
        lines = [line for line in self.text.splitlines() if line not in TEMPLATE and _COMMENTED.search(line)]
        return tuple("# " + line.strip().removeprefix("#").strip() for line in lines)

    def with_comments(self, comments: Sequence[str]) -> "Edits":
        """A page is passed on, so it holds no comments. The file that it saves gets the earlier ones back."""
        if not self.text.startswith(PAGE_HEADING):
            return self
        return replace(self, text="".join(f"{line}\n" for line in comments) + self.text.removeprefix(PAGE_HEADING))

    def check_numbers(self, groups: int, subgroups: int) -> None:
        mentioned: Sequence[tuple[str, list[int], int]] = (
            ("group", [*self.rules.rename, *(number for merge in self.rules.merge for number in merge)], groups),
            ("sub-group", list(self.rules.rename_subgroups), subgroups),
        )
        for noun, numbers, count in mentioned:
            if max(numbers, default=0) >= count:
                raise UserError(f"{self.path} names {noun} {max(numbers)}, but the {noun}s go from 0 to {count - 1}.")


class _Loader(yaml.BaseLoader):
    """Every value stays text, as `no` and `3.10` are names too."""

    def __init__(self, text: str) -> None:
        self.text, self.depth = text.replace("\xa0", " ").expandtabs(4), 0  # YAML would take neither for a space
        super().__init__(self.text)

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        if self.depth == DEEPEST:
            raise yaml.MarkedYAMLError(problem="it is nested too deeply", problem_mark=self.get_mark())
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        if isinstance(node, yaml.ScalarNode) and not node.style and self.depth > 1:
            # YAML would cut `Bug #1 priority` at the sign.
            rest = _REST_OF_NAME.match(self.text, node.end_mark.index)
            if rest and (node.value or rest[0][2].isdigit()):
                node.value = (node.value + rest[0]).strip()
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """A key that is given twice would silently lose a value. One that is left empty loses none."""
        mapping: dict[Any, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key is a list", problem_mark=key.start_mark)
            name = str(int(key.value)) if re.fullmatch("0[0-9]{1,9}", key.value) else key.value
            if mapping.get(name) and value.value:
                raise yaml.MarkedYAMLError(problem=f"{name} is given twice", problem_mark=key.start_mark)
            mapping[name] = mapping.get(name) or self.construct_object(value, deep)
        return mapping


def read_edits(path: Path) -> Edits:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UserError(f"{path} is over {MOST_BYTES:,} bytes, which is too large for a file of edits.")
        text = path.read_text(yaml.reader.Reader(path.read_bytes()).encoding).removeprefix("\ufeff")
        written = yaml.load(text, _Loader) or {}
        rules = {key: value for key, value in written.items() if value} if isinstance(written, dict) else written
        edits = Edits(EditRules.model_validate(rules), text, path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeError, yaml.reader.ReaderError) as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except yaml.YAMLError as error:
        line = f" near line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        problem = getattr(error, "problem", None) or first_line(error)
        cure = "Give each key once, and quote a name that has a colon or a #, or starts with *."
        raise UserError(f"{path} is not valid YAML{line} ({problem}). {cure}") from error
    except ValidationError as error:
        place, problem = " > ".join(map(str, error.errors()[0]["loc"][:2])) or "the top", error.errors()[0]["msg"]
        sections = ", ".join(EditRules.model_fields)
        raise UserError(f"{path}, at {place}: {problem}. Groups go by number. The sections are {sections}.") from error
    if any(len(set(merge)) < 2 for merge in edits.rules.merge):
        raise UserError(f"{path}: a merge needs two groups or more on one line, as in `- [2, 5]`.")
    return edits


def edits_in(folder: Path) -> Edits:
    return read_edits(folder / EDITS_NAME) if (folder / EDITS_NAME).exists() else Edits(path=folder / EDITS_NAME)


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()
