"""Checks a request and its reply against the schemas that GitHub publishes."""

import json
import re
from functools import cache

import graphql
from jsonschema import Draft4Validator
from tools import tool

_passed = set()


def check(exchange):
    """A fault's reply is left out, since the schemas describe neither rate limits nor most servers' errors."""
    if (key := repr(exchange)) not in _passed:
        (_check_graphql if exchange.path == "/graphql" else _check_rest)(exchange)
        _passed.add(key)


@cache
def _rest():
    """With OpenAPI's `nullable` put as JSON Schema says it."""

    def plain(part):
        return {"anyOf": [{"type": "null"}, part]} if part.get("nullable") is True else part

    return json.loads(tool("github-rest.json").read_bytes(), object_hook=plain)


@cache
def _graphql():
    return graphql.build_schema(tool("github.graphql").read_text(encoding="utf-8"), assume_valid=True, no_location=True)


def _resolved(part):
    if "$ref" not in part:
        return part
    *_, kind, name = part["$ref"].split("/")
    return _rest()["components"][kind][name]


def _validate(value, schema):
    Draft4Validator(schema | {"components": _rest()["components"]}).validate(value)


def _check_rest(exchange):
    paths = [path for path in _rest()["paths"] if path.count("/") == exchange.path.count("/") and "{repo}" in path]
    matching = [path for path in paths if re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), exchange.path)]
    operation = _rest()["paths"][min(matching, key=lambda path: path.count("{"))][exchange.method.lower()]
    parameters = {
        each["name"]: each["schema"] for each in map(_resolved, operation["parameters"]) if each["in"] == "query"
    }
    for name, value in exchange.query.items():
        if name != "after":  # the cursor of a link, which the schema leaves out
            _validate(int(value) if value.isdigit() else value, parameters[name])
    if exchange.body is not None:
        _validate(exchange.body, operation["requestBody"]["content"]["application/json"]["schema"])
    if not exchange.is_fault:
        content = _resolved(operation["responses"][str(exchange.reply.status)]).get("content")
        _validate(exchange.reply.body, content["application/json"]["schema"] if content else {"type": "null"})


def _check_graphql(exchange):
    """Run on the reply's own data, the query must give that reply back."""
    query = graphql.parse(exchange.body["query"])
    assert graphql.validate(_graphql(), query) == []
    if not exchange.is_fault:
        data, variables = exchange.reply.body["data"], exchange.body["variables"]
        result = graphql.execute_sync(
            _graphql(), query, data, variable_values=variables, type_resolver=lambda *_: "Issue"
        )
        assert (result.errors, result.data) == (None, data)
