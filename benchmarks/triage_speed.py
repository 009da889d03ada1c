"""The CPU time of `triage replay` beside `train` and `index build`, and of `triage run` beside `triage init`.

python benchmarks/triage_speed.py CORPUS FOLDER [--only STEP...]

CORPUS has a train and a later test split. Each command is timed as a process of its own, imports included, and with
no cache of vectors. FOLDER keeps what they make, and their times, so the steps can be run one at a time.
"""

import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path
from shutil import copytree, rmtree

import pandas as pd

from keygen2vec import Corpus, propose_fields

NEW_TICKETS = 50
RATIOS = {"replay": ("train", "index"), "run": ("init",), "run-all": ("init",)}


def commands(corpus: Path, folder: Path) -> dict[str, list[object]]:
    """Writes the two exports for `run`: the new tickets alone, and with all the others."""
    past, later = (
        pd.read_json(next(corpus.glob(f"{split}.*")), lines=True, dtype=False, convert_dates=False)
        for split in ("train", "test")
    )
    new = later.head(NEW_TICKETS)[["id", "text", "date", "author"]]
    new.to_json(folder / "new.jsonl", orient="records", lines=True)
    pd.concat([past, new]).to_json(folder / "all.jsonl", orient="records", lines=True)
    training = ["--preset", "fast", "--fields", ",".join(propose_fields(Corpus.of(corpus, split="train")))]
    return {
        "train": ["train", corpus, "--out", folder / "train", *training],
        "index": ["index", "build", folder / "train", corpus, "--split", "train", "--out", folder / "index"],
        "replay": [
            "triage",
            "replay",
            corpus,
            "--since",
            later["date"].min(),
            "--out",
            folder / "replay.html",
            *training,
        ],
        "init": ["triage", "init", corpus, "--split", "train", "--out", folder / "init", *training],
        "run": ["triage", "run", folder / "run", folder / "new.jsonl"],
        "run-all": ["triage", "run", folder / "run-all", folder / "all.jsonl"],
    }


def cpu_seconds(arguments: list[object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "keygen2vec", *map(str, arguments)], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="STEP", help="of train, index, replay, init, run and run-all")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    record = args.folder / "seconds.json"
    seconds = json.loads(record.read_bytes()) if record.exists() else {}
    for step, arguments in commands(args.corpus, args.folder).items():
        if step in (args.only or [step]):
            rmtree(args.folder / step, ignore_errors=True)
            if step.startswith("run"):
                copytree(args.folder / "init", args.folder / step)
            seconds[step] = cpu_seconds(arguments)
            record.write_text(json.dumps(seconds))
    print("| Step | CPU seconds | Ratio |\n|---|---|---|")
    for step, own in seconds.items():
        peers = RATIOS.get(step, ())
        is_known = peers and all(peer in seconds for peer in peers)
        ratio = f"{own / sum(seconds[peer] for peer in peers):.2f} of {' + '.join(peers)}" if is_known else ""
        print(f"| {step} | {own:.1f} | {ratio} |")


if __name__ == "__main__":
    main()
