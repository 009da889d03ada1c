"""Show what is understood of a data source, before anything is trained."""

import argparse
import logging
import shlex
from itertools import islice
from typing import Any

from .arguments import add_data, columns_from
from .terminal import print_json, printable

logger = logging.getLogger(__name__)
WIDTH = 100
BOILERPLATE_LINES = 15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")


def run(args: argparse.Namespace) -> None:
    from ..data import inspect_documents

    report = inspect_documents(args.data, columns_from(args), split=args.split)
    if args.json:
        print_json(report, indent=2)
    else:
        _print_report(report)
    for warning in report["warnings"]:
        logger.warning(warning)


def _print_report(report: dict[str, Any]) -> None:
    read_from, tags, topics = report["read_from"], report["keywords"], report["topics"]
    lines = {
        "Rows": f"{report['rows']:,}: {report['used']:,} to train on, {report['skipped']:,} skipped",
        "Columns": ", ".join(report["columns"]),
        "Id": read_from["id"] or "the row number",
        "Text": f"{' + '.join(read_from['text'])} (median {report['median_characters']:,} characters)",
        "Tags": f"{read_from['keywords']} ({len(tags):,} distinct)" if read_from["keywords"] else "none",
        "Topics": f"{read_from['topic']} ({len(topics):,} distinct, for scoring only)"
        if read_from["topic"]
        else "none",
    }
    if dates := report["dates"]:
        lines["Dates"] = f"{read_from['date']} ({dates['first'][:10]} to {dates['last'][:10]})"
    lines |= {role.title(): read_from[role] for role in ("author", "closed") if read_from[role]}
    if report["fields"]:
        lines["Fields"] = f"to route by these, train with --fields {shlex.quote(','.join(report['fields']))}"
    if report["rows"] > report["without_text"]:
        lines["Backbone"] = f"{report['languages']['backbone']}: {report['languages']['reason']}"
    for label, line in lines.items():
        print(f"{label:<9}{printable(line, 3 * WIDTH)}")
    if tags:
        print("\nCommonest tags")
    for tag, count in islice(tags.items(), 10):
        print(f"{count:>7,}  {printable(tag, WIDTH)}")
    _print_boilerplate(report["boilerplate"])
    if report["examples"]:
        print("\nExamples")
    for example in report["examples"]:
        print(f"  {printable(example.get('without_boilerplate', example['text']), WIDTH)}")
        print(f"    {printable(' '.join(f'[{tag}]' for tag in example['keywords']) or 'no tags', WIDTH)}")


def _print_boilerplate(boilerplate: dict[str, Any]) -> None:
    lines, quoting = boilerplate["lines"], boilerplate["quoted_replies"]
    if lines or quoting:
        print(f"\nBoilerplate: {boilerplate['share']:.0%} of the text, left unread unless you add --keep-boilerplate")
    if quoting:
        print(f"{quoting:>7.0%}  (quoted replies)")
    for line, share in islice(lines.items(), BOILERPLATE_LINES):
        print(f"{share:>7.0%}  {printable(line, WIDTH)}")
    if len(lines) > BOILERPLATE_LINES:
        print(f"{'':9}and {len(lines) - BOILERPLATE_LINES:,} more lines, which --json lists")
