"""Time and peak memory of each whole command, on a corpus and on one about ten times its size.

    python benchmarks/scale.py USUAL LARGE --out DIR [--commands inspect,train,...]

Both are folders with train and test splits. Finished figures are kept in DIR, so a stopped run goes on.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

COMMANDS = {
    "inspect": "inspect {data}",
    "train": "train {data} --preset fast --out {out}/model --resume",
    "train-stream": "train {data} --preset fast --out {out}/streamed --resume --stream",
    "embed": "embed {out}/model {data} --out {out}/vectors.npy",
    "tag": "tag {out}/model {data}",
    "cluster": "cluster {out}/model {data} --out {out}/clusters",
    "search": "search {out}/model {data} visa",
    "search-again": "search {out}/model {data} passport",
    "duplicates": "duplicates {out}/model {data}",
    "index": "index build {out}/model {data} --out {out}/index",
    "triage-init": "triage init {data} --preset fast --out {out}/triage",
    "triage-run": "triage run {out}/triage {data} --split test",
}


def measure(name: str, data: Path, out: Path) -> str:
    words = [word.format(data=data, out=out) for word in COMMANDS[name].split()]
    # Vectors start uncached, but for the second search. Training keeps the usual cache, with its distilled table.
    cache = {} if name.startswith(("train", "triage")) else {"HF_ASSETS_CACHE": str(out / f"cache-{words[0]}")}
    command = [sys.executable, "-m", "keygen2vec", *words, *([] if "--split" in words else ["--split", "train"])]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | cache)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed on {data}.")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{wall:.0f} s, {cpu:.0f} CPU s, {usage.ru_maxrss * 1024 / 1e9:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--commands", default=",".join(COMMANDS))
    args = parser.parse_args()
    for data in args.corpora:
        out = args.out / data.name
        out.mkdir(parents=True, exist_ok=True)
        for name in args.commands.split(","):
            figures = out / f"{name}.txt"
            if not figures.exists():
                figures.write_text(measure(name, data, out))
            print(f"{data.name}, {name}: {figures.read_text()}", flush=True)


if __name__ == "__main__":
    main()
