"""Suggest tags and fields for each document, report how far each can be trusted, or review the tags that are there."""

import argparse
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError
from .arguments import add_data, add_model, columns_from, corpus_from, positive_int, share
from .terminal import print_json, printable

if TYPE_CHECKING:
    from ..data.corpus import Corpus
    from ..models.modeling_keygen2vec import KeyGen2VecModel
    from ..tagging.suggestions import Tagger

logger = logging.getLogger(__name__)

SHOWN_TAGS, SHOWN_FINDINGS = 40, 12
NOT_WITH = {
    "audit": ("precision",),
    "report": ("threshold", "add_tag", "save_model"),
    "labels": ("threshold", "precision", "add_tag", "save_model"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument(
        "--top-k", metavar="K", type=positive_int, default=5, help="the most tags a document (default: 5)"
    )
    parser.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        help="write .csv, .xlsx or .parquet; for --report also .html",
    )
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument("--threshold", metavar="X", type=share, help="leave out probabilities, or findings, under X")
    cut.add_argument("--precision", metavar="P", type=share, help="keep only what is proven to be right for a share P")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--explain", action="store_true", help="add the words that moved each probability")
    mode.add_argument("--audit", action="store_true", help="list tags that are probably wrong")
    mode.add_argument("--report", action="store_true", help="show which tags and fields are safe to automate")
    mode.add_argument("--labels", action="store_true", help="list variants, synonyms, dead and unpredictable tags")
    parser.add_argument("--index", metavar="DIR", type=Path, help="with --explain: add the closest tickets that agree")
    parser.add_argument("--update", action="store_true", help="with --report: add DATA to the model's record of trust")
    parser.add_argument(
        "--add-tag", metavar="NAME[=DESCRIPTION]", action="append", help="also suggest a tag that has no example yet"
    )
    parser.add_argument("--save-model", metavar="DIR", type=Path, help="keep the model with its added tags")


def run(args: argparse.Namespace) -> None:
    from ..loading import load_model
    from ..tagging.suggestions import add_tags, save_model
    from ..utils.outputs import claim_output, lock_folder
    from ..utils.processes import is_main

    mode = next((name for name in NOT_WITH if getattr(args, name)), "suggest")
    if clash := [name for name in NOT_WITH.get(mode, ()) if getattr(args, name) is not None]:
        cure = "Use --threshold." if mode == "audit" else "Leave it out."
        raise UserError(f"--{clash[0].replace('_', '-')} does not go with --{mode}. {cure}")
    for flag, needed in (("index", "explain"), ("update", "report")):
        if getattr(args, flag) and not getattr(args, needed):
            raise UserError(f"--{flag} needs --{needed}.")
    if args.update and not Path(args.model, "model.safetensors").is_file():
        raise UserError(f"--update changes a model's own folder, and {args.model} is none. Use what `train` wrote.")
    if not is_main() and mode != "suggest":
        return  # only suggestions are shared among processes
    saves = args.save_model and is_main()
    with (
        _claim(args, mode),
        claim_output(args.save_model, "model", folder=True) if saves else nullcontext(),
        lock_folder(Path(args.model)) if args.update else nullcontext(),
    ):
        model = load_model(args.model, "keygen2vec")
        if not model.can_tag and (mode in ("audit", "labels") or not model.config.fields):
            raise UserError("This model was trained with no tags, so it cannot tag. Train one on tagged documents.")
        if args.add_tag:
            add_tags(model, {name: about.strip() for name, _, about in (tag.partition("=") for tag in args.add_tag)})
        {"suggest": _suggest, "audit": _audit, "report": _report, "labels": _labels}[mode](model, args)
        if saves:
            save_model(model, args.model, args.save_model)


def _claim(args: argparse.Namespace, mode: str) -> AbstractContextManager[None]:
    from ..data.writers import claim_table
    from ..utils.processes import is_main

    if args.out is None or not is_main():
        return nullcontext()
    if mode == "report":
        from ..tagging.report import claim_report

        return claim_report(args.out, [args.data])
    if mode == "labels":
        from ..tagging.labels import claim_tag_changes

        return claim_tag_changes(args.out, [args.data])
    return claim_table(args.out, "tag audit" if mode == "audit" else "suggested tags", inputs=[args.data])


def _suggest(model: "KeyGen2VecModel", args: argparse.Namespace) -> None:
    from ..data.corpus import DataSource
    from ..data.writers import write_table
    from ..tagging.suggestions import Tagger, as_table, tag_batches
    from ..tagging.trust import describe_precision, describe_threshold
    from ..utils.processes import is_main, shared_work

    if args.precision is not None:
        for line in describe_precision(model, args.precision, args.top_k):
            logger.info(line)
    elif args.threshold and model.can_tag:
        logger.info(describe_threshold(model, args.threshold, args.top_k))
    options = {"top_k": args.top_k, "precision": args.precision, "explain": args.explain}
    tagger = Tagger(model, threshold=args.threshold or 0.0, **options)
    source = DataSource(
        args.data, columns_from(args, model), args.split, keywords="ignored", other_columns="all" if args.out else False
    )
    with shared_work(args.data, args.out) as shared:
        if args.index:
            tagged = _with_precedents(tagger, source.load(), args.index) if is_main() else iter(())
        else:
            tagged = tag_batches(tagger, source, shared)
        if args.out and is_main():
            tables = (as_table(batch, answers, explain=args.explain) for batch, answers in tagged)
            logger.info(f"Wrote {write_table(args.out, tables):,} documents with their tags to {args.out}.")
            return
        for batch, answers in tagged:
            for name, answer in zip(batch.ids, answers, strict=True):
                print_json({"id": name, **answer})


def _with_precedents(tagger: "Tagger", corpus: "Corpus", folder: Path) -> Iterator[tuple["Corpus", list[dict]]]:
    from ..search.index import Index
    from ..tagging.explanations import CLOSEST, add_precedents

    answers = tagger.documents(corpus)
    with Index(folder) as index:
        for answer, closest in zip(answers, index.iter_matches(corpus, top_k=CLOSEST), strict=True):
            add_precedents(answer, closest)
    yield corpus, answers


def _audit(model: "KeyGen2VecModel", args: argparse.Namespace) -> None:
    from dataclasses import fields

    from ..data.writers import write_table
    from ..tagging.audit import DEFAULT_THRESHOLD, TagFinding, audit_tags

    threshold = DEFAULT_THRESHOLD if args.threshold is None else args.threshold
    findings = list(map(asdict, audit_tags(model, corpus_from(args, model), threshold=threshold)))
    if args.out:
        write_table(args.out, [{field.name: [row[field.name] for row in findings] for field in fields(TagFinding)}])
    else:
        for finding in findings:
            print_json(finding)
    logger.info(f"{len(findings):,} tags are probably wrong.")


def _report(model: "KeyGen2VecModel", args: argparse.Namespace) -> None:
    from ..tagging.record import update_trust
    from ..tagging.report import field_lines, report_tags, save_tag_report, tag_lines, with_all_columns
    from ..tagging.suggestions import save_model
    from ..tagging.trust import DEFAULT_PRECISION

    precision = DEFAULT_PRECISION if args.precision is None else args.precision
    corpus = with_all_columns(args.data, model, columns_from(args, model), args.split)
    report = report_tags(model, corpus, precision=precision, top_k=args.top_k)
    shown = [row for place, row in enumerate(report.tags) if place < SHOWN_TAGS or row.safe == "yes"]
    for rows, lines in ((report.fields, field_lines(report.fields)), (shown, tag_lines(shown))):
        if rows:
            print(*(f"{figures}  {printable(name)}" for figures, name in lines), "", sep="\n")
    print(printable(report.summary()))
    if args.update:
        if count := update_trust(model, corpus):
            save_model(model, args.model, Path(args.model))
        logger.info(f"Added {count:,} documents to the record of {args.model}.")
        report = replace(report, changed=[])
    elif report.changed:
        logger.warning(
            f"These documents change what is safe for {len(report.changed):,}, such as {report.changed[0]!r}. "
            "Add --update, so that the model acts on that."
        )
    if args.out:
        save_tag_report(report, args.out)
        logger.info(f"Wrote all {len(report.tags):,} tags to {args.out}.")
    else:
        logger.info(f"For all {len(report.tags):,} tags, with reasons and mistakes, add --out report.html.")


def _labels(model: "KeyGen2VecModel", args: argparse.Namespace) -> None:
    from ..tagging.labels import PROBLEMS, review_labels, save_tag_changes

    findings = review_labels(model, corpus_from(args, model))
    for problem, heading in PROBLEMS.items():
        found = [finding for finding in findings if finding.problem == problem]
        print(f"{heading}: {len(found):,}")
        for finding in found[:SHOWN_FINDINGS] if problem != "rare" else ():
            pair = f"{finding.tag} -> {finding.to}" if finding.to else finding.tag
            print(f"  {finding.action:<6} {finding.documents:>6,}  {printable(pair)}: {finding.reason}")
    if args.out:
        save_tag_changes(findings, args.out)
        logger.info(f"Edit the columns `action` and `to` of {args.out}, then train with --tag-changes {args.out}.")
    else:
        logger.info("For all of them, as a file that you can edit and train with, add --out changes.csv.")
