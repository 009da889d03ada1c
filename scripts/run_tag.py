"""Suggest tags for each document, or audit the tags that it has, as JSON lines."""

import argparse
import logging
from dataclasses import asdict
from typing import Any

from ..errors import UserError
from .arguments import add_data, add_model, columns_from, positive_int, share
from .terminal import print_json, with_progress

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument(
        "--top-k", metavar="K", type=positive_int, default=5, help="the most tags a document (default: 5)"
    )
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument("--threshold", metavar="X", type=share, help="leave out tags, or findings, that score under X")
    cut.add_argument(
        "--precision", metavar="P", type=share, help="use the threshold that had precision P on held-out documents"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--explain", action="store_true", help="add the words that each tag attended to")
    mode.add_argument("--audit", action="store_true", help="list tags that are probably missing or probably wrong")


def run(args: argparse.Namespace) -> None:
    from ..data import iter_documents
    from ..loading import load_model
    from ..tagging.suggestions import describe_threshold, suggest_tags, threshold_for

    model = load_model(args.model, "keygen2vec")
    if args.audit:
        return _audit(model, args)
    threshold = args.threshold if args.precision is None else threshold_for(model, args.precision)
    if threshold:
        logger.info(describe_threshold(model, threshold))
    batches = with_progress(
        iter_documents(args.data, columns_from(args), split=args.split, keywords="ignored"), "tagging"
    )
    for record in suggest_tags(model, batches, top_k=args.top_k, threshold=threshold or 0.0, explain=args.explain):
        print_json(record)


def _audit(model: Any, args: argparse.Namespace) -> None:
    from ..data import load_documents
    from ..tagging.audit import DEFAULT_THRESHOLD, audit_tags

    if args.precision is not None:
        raise UserError("--precision was measured for suggestions only. With --audit, use --threshold.")
    documents = load_documents(args.data, columns_from(args), split=args.split, keywords="required")
    findings = audit_tags(model, documents, threshold=DEFAULT_THRESHOLD if args.threshold is None else args.threshold)
    for finding in findings:
        print_json(asdict(finding))
    wrong = sum(finding.problem == "wrong" for finding in findings)
    logger.info("%d tags are probably wrong, and %d probably missing.", wrong, len(findings) - wrong)
