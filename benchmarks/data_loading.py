"""Time and peak memory of loading a folder of JSON lines, beside Datasets and pandas.

python benchmarks/data_loading.py FOLDER...
"""

import argparse
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

PEER = "datasets.load_dataset"
METHODS = ("load_documents", "iter_documents", PEER, "pandas.read_json")


def measure(method: str, folder: Path) -> tuple[int, float, float]:
    """Rows, CPU seconds and the growth of peak memory in MB, after the imports. Datasets starts with no cache."""
    os.environ.update(HF_HUB_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_DATASETS_DISABLE_PROGRESS_BARS="1")
    import datasets
    import pandas as pd

    from keygen2vec.data import iter_documents, load_documents

    files = sorted(map(str, folder.glob("*.jsonl*")))
    with TemporaryDirectory() as cache:
        count_rows = {
            "load_documents": lambda: len(load_documents(folder, topic="optional")),
            "iter_documents": lambda: sum(len(batch["id"]) for batch in iter_documents(folder, topic="optional")),
            PEER: lambda: len(datasets.load_dataset("json", data_files=files, split="train", cache_dir=cache)),
            "pandas.read_json": lambda: len(pd.concat(pd.read_json(file, lines=True) for file in files)),
        }[method]
        memory, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        rows = count_rows()
        return rows, time.process_time() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="the fastest of these is reported")
    args = parser.parse_args()
    print(f"| Data | Rows | Method | CPU seconds | Time / {PEER} | Added memory, MB |\n|---|---|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for folder in args.folders:
            results = {
                method: min(fresh.submit(measure, method, folder).result() for _ in range(args.runs))
                for method in METHODS
            }
            for method, (rows, seconds, memory) in results.items():
                ratio = seconds / results[PEER][1]
                print(f"| {folder.name} | {rows:,} | `{method}` | {seconds:.2f} | {ratio:.1f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
