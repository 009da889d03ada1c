"""The public names explain themselves, and the folders import one way."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import keygen2vec

# A layer may import those before it.
LAYERS = "models utils text data migrations evaluation hub tagging training facets export search topics triage serving benchmarking".split()  # noqa: SIM905, E501


@pytest.mark.parametrize("name", keygen2vec.__all__)
def test_a_public_name_explains_its_arguments_and_returns_public_types(name):
    value = getattr(keygen2vec, name)
    arguments = [] if inspect.isclass(value) else list(inspect.signature(value).parameters)
    assert value.__doc__ and not value.__doc__.startswith(f"{name}(")  # a dataclass's own
    assert [argument for argument in arguments if argument not in value.__doc__] == []
    members = [member for key, member in vars(value).items() if key[0] != "_"] if inspect.isclass(value) else [value]
    returned = " ".join(str(getattr(member, "__annotations__", {}).get("return")) for member in members)
    assert set(re.findall(r"keygen2vec[\w.]*\.(\w+)", returned)) <= set(keygen2vec.__all__)


def test_imports_point_one_way():
    root = Path(keygen2vec.__file__).parent
    for rank, layer in enumerate(LAYERS):
        for path in (root / layer).rglob("*.py"):
            depth = len(path.relative_to(root).parts)
            imports = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
            reached = {(node.module or node.names[0].name).split(".")[0] for node in imports if node.level == depth}
            assert not reached & {*LAYERS[rank + 1 :], "scripts"}, path
            assert layer != "models" or not reached, path
