"""Score a model: k-means against known topics, and suggested tags against known tags."""

import argparse
from pathlib import Path

from .arguments import add_data, add_model, columns_from
from .terminal import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument("--update-card", action="store_true", help="also write the scores into the model's card")


def run(args: argparse.Namespace) -> None:
    from ..evaluation.model_scores import evaluate_model, scoring_split
    from ..hub.card import add_results, as_results, card_path, public_name
    from ..loading import load_model

    model = load_model(args.model)
    if args.update_card:
        card_path(Path(args.model))
    split = args.split or scoring_split(args.data)
    scores = evaluate_model(model, args.data, columns=columns_from(args), split=split)
    means = {name: value for name, value in scores.items() if not name.endswith("_std")}
    if args.json:
        print_json(scores)
    else:
        for name, value in means.items():
            spread = f" ± {scores[f'{name}_std']:.3f}" if f"{name}_std" in scores else ""
            print(f"{name:<16}{value:.3f}{spread}")
    if args.update_card:
        tagging = {name: value for name, value in means.items() if "_at_" in name}
        clustering = {name: value for name, value in means.items() if name not in tagging}
        where = {"dataset": public_name(args.data), "split": split or "all"}
        results = as_results(clustering, task="clustering", **where) + as_results(
            tagging, task="text-classification", **where
        )
        add_results(Path(args.model), results)
