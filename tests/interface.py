"""The public interface as a list of facts. A release may add facts, and must keep every one that it had.

python tests/interface.py > tests/released/interface.txt
"""

import argparse
import inspect
from importlib.resources import files

import keygen2vec
from keygen2vec.scripts.cli import build_parser
from keygen2vec.training.settings import load_settings


def facts():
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


if __name__ == "__main__":
    print(*dict.fromkeys(facts()), sep="\n")
