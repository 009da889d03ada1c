"""The CPU time of `triage replay` beside `train` and `index build`, and of `triage run` beside `triage init`.

python benchmarks/triage_speed.py CORPUS FOLDER [--only STEP...]

CORPUS has train.jsonl.gz and a later test.jsonl.gz. Each command is timed as a process of its own, imports included.
It has the distilled encoder, and no other step's vectors. FOLDER keeps what they make and print, and their times, so
the steps can be run one at a time. The step `agree` scores `train`'s model and its index beside the replay.
"""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from shutil import copytree, rmtree
from tempfile import TemporaryDirectory

from keygen2vec import Corpus, Index, evaluate_index, load_model, propose_fields
from keygen2vec.tagging.record import Trial
from keygen2vec.utils.cache import cache_folder

NEW_TICKETS = 50
RATIOS = {"replay": ("train", "index"), "run": ("init",), "run-all": ("init",)}


def commands(corpus: Path, folder: Path) -> dict[str, list[object]]:
    """Writes the two exports for `run`: the new tickets alone, and with all the others."""
    past, later = (
        list(map(json.loads, gzip.decompress((corpus / f"{split}.jsonl.gz").read_bytes()).splitlines()))
        for split in ("train", "test")
    )
    new = [{name: row[name] for name in ("id", "text", "date", "author")} for row in later[:NEW_TICKETS]]
    for name, rows in (("new", new), ("all", past + new)):
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    training = ["--preset", "fast", "--fields", ",".join(propose_fields(Corpus.of(corpus, split="train")))]
    replay = ["--since", min(row["date"] for row in later), "--out", folder / "replay.html", "--json"]
    return {
        "train": ["train", corpus, "--out", folder / "train", *training],
        "index": ["index", "build", folder / "train", corpus, "--split", "train", "--out", folder / "index"],
        "replay": ["triage", "replay", corpus, *replay, *training],
        "init": ["triage", "init", corpus, "--split", "train", "--out", folder / "init", *training],
        "run": ["triage", "run", folder / "run", folder / "new.jsonl"],
        "run-all": ["triage", "run", folder / "run-all", folder / "all.jsonl"],
    }


def cpu_seconds(arguments: list[object], output: Path) -> float:
    (distilled := cache_folder("token-vectors", "")).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as cache, output.open("wb") as printed:
        Path(cache, "keygen2vec").mkdir()
        Path(cache, "keygen2vec", distilled.name).symlink_to(distilled)
        command = [sys.executable, "-m", "keygen2vec", *map(str, arguments)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, check=True, stdout=printed, env=os.environ | {"HF_ASSETS_CACHE": cache})
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def print_agreement(corpus: Path, folder: Path) -> None:
    """The replay's own count, beside the scorers that the other benchmarks use."""
    replay, later = json.loads((folder / "replay.out").read_bytes()), Corpus.of(corpus, split="test")
    trial = Trial.of(load_model(folder / "train", "keygen2vec"), later)
    print("| Share | Replay | Model and index |\n|---|---|---|")
    for own in replay["fields"]:
        answers = trial.fields[own["name"]]
        print(f"| {own['name']} is right | {own['accuracy']:.3f} | {answers.right[answers.given != ''].mean():.3f} |")
    with TemporaryDirectory() as scratch, Index(copytree(folder / "index", Path(scratch, "index"))) as index:
        index.add(later, refit=False)
        scores = evaluate_index(index, later)
    own, recalls = replay["duplicates"], scores.rankings["index"]
    print(f"| Duplicates | {own['tickets']} | {scores.duplicates} |")
    for name, rank in (("first", 1), ("shortlisted", 5)):
        print(f"| The original is {name} | {own[name] / own['tickets']:.3f} | {recalls[f'recall_at_{rank}']:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="STEP", help="of train, index, replay, init, run, run-all, agree")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    record = args.folder / "seconds.json"
    seconds = json.loads(record.read_bytes()) if record.exists() else {}
    for step, arguments in commands(args.corpus, args.folder).items():
        if step in (args.only or [step]):
            rmtree(args.folder / step, ignore_errors=True)
            if step.startswith("run"):
                copytree(args.folder / "init", args.folder / step)
            seconds[step] = cpu_seconds(arguments, args.folder / f"{step}.out")
            record.write_text(json.dumps(seconds))
    print("| Step | CPU seconds | Ratio |\n|---|---|---|")
    for step, own in seconds.items():
        peers = RATIOS.get(step, ())
        is_known = peers and all(peer in seconds for peer in peers)
        ratio = f"{own / sum(seconds[peer] for peer in peers):.2f} of {' + '.join(peers)}" if is_known else ""
        print(f"| {step} | {own:.1f} | {ratio} |")
    if "agree" in (args.only or ["agree"]):
        print_agreement(args.corpus, args.folder)


if __name__ == "__main__":
    main()
