"""The public interface as a list of facts. A release may add facts, and must keep every one that it had.

python tests/interface.py > tests/released/interface.txt
"""

import argparse
import inspect
import io
import json
from contextlib import redirect_stdout
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import keygen2vec
from keygen2vec.scripts.cli import build_parser, main
from keygen2vec.training.settings import load_settings

RELEASE = Path(__file__).with_name("released") / "format-1"
JSON_COMMANDS = [
    "inspect {data} --json",
    "evaluate {model} {data} --json",
    "tag {model} {data} --explain",
    "tag {model} {data} --audit --threshold 0",
    "search {model} {data} yeast --json",
    "duplicates {model} {data} --threshold 0.5 --json",
    "cluster {model} {data} --clusters 3 --out {out}",
    "facets show {facets} yeast --json",
    "facets similarity {facets} yeast dough --explain --json",
]
KEYED_BY_DATA = ("keywords", "topics")


def facts():
    yield from _json_facts()
    yield from _command_facts(build_parser())
    for name in keygen2vec.__all__:
        value = getattr(keygen2vec, name)
        yield from _class_facts(name, value) if inspect.isclass(value) else _function_facts(name, value)
    for preset in sorted(
        path.name[:-5] for path in files("keygen2vec.configs").iterdir() if path.name.endswith(".yaml")
    ):
        for section, values in load_settings(preset).items():
            if (section == "training") == (preset == "training"):
                yield from (f"setting {preset} {section}.{key}" for key in values)


def _command_facts(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _command_facts(command)
        elif not action.option_strings:
            yield f"{parser.prog} argument {parser._get_positional_actions().index(action)} {action.metavar}"
        elif action.dest != "help":
            for flag in action.option_strings:
                yield from (f"{parser.prog} {flag} {choice}".rstrip() for choice in ["", *(action.choices or ())])
                if _is_plain(action.default) and action.default not in (None, argparse.SUPPRESS):
                    yield f"{parser.prog} {flag} defaults to {action.default!r}"


def _json_facts():
    places = {"model": RELEASE / "fast", "facets": RELEASE / "facets-small", "data": RELEASE / "checkpoint/data.jsonl"}
    for command in JSON_COMMANDS:
        with TemporaryDirectory() as out, redirect_stdout(io.StringIO()) as printed:
            assert main([word.format(out=out, **places) for word in command.split()]) == 0, command
            text = Path(out, "clusters.json").read_text("utf-8") if "--out" in command else printed.getvalue()
        for value in [text] if text.startswith("{\n") else text.splitlines():
            yield from (f"JSON of `{command}` has {path}" for path in _key_paths(json.loads(value)))


def _key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from () if key in KEYED_BY_DATA else _key_paths(item, f"{path}.{key}")


def _is_plain(default):
    return default is None or isinstance(default, str | int | float)


def _class_facts(name, value):
    yield name
    ours = [base for base in value.__mro__ if base.__module__.startswith("keygen2vec")]
    yield from (f"{name}.{field}" for base in ours for field in inspect.get_annotations(base) if field[0] != "_")
    for member in sorted({member for base in ours for member in vars(base)}):
        if (member == "__init__" or member[0] != "_") and inspect.isroutine(getattr(value, member)):
            function = getattr(value, member)
            if function.__module__.startswith("keygen2vec") and not (member == "__init__" and name.endswith("Config")):
                yield from _function_facts(f"{name}.{member}", function)


def _function_facts(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name == "self":
            continue
        position = f" at {place}" * (parameter.kind == parameter.POSITIONAL_OR_KEYWORD)
        yield f"{name}({parameter.name}){position}" + " is optional" * (parameter.default is not parameter.empty)
        if _is_plain(parameter.default):
            yield f"{name}({parameter.name}) defaults to {parameter.default!r}"


if __name__ == "__main__":
    print(*dict.fromkeys(facts()), sep="\n")
