"""A small corpus with a known answer, and ways to run code as an outside program would."""

import json
import os
import random
import subprocess
import sys

# topic -> tag -> the words that call for it
TOPICS = {
    "cooking": {"bread": "dough yeast loaf", "slow cooker": "stew simmer broth", "slow-roast": "oven lamb baste"},
    "code": {"C++": "template pointer compiler", "machine-learning": "neural gradient model", "007": "agent spy bot"},
    "garden": {"Roses": "thorn petal prune", "machine": "mower blade engine", "café": "bean shrub harvest"},
}
_QUICK = {"epochs": 8, "batch_size": 24, "learning_rate": 0.01, "mixed_precision": "no"}
_SMALL = {"hidden_size": 32, "attention_size": 8, "decoder_size": 16, "dropout": 0.1, "max_tokens": 32}
_TUNED = {"encoder_learning_rate": 0.003, "keep_start": 0}  # a random backbone has no start worth keeping
PRESET_CHANGES = {
    "paper": {"model": _SMALL, "keywords": {"encoder_learning_rate": 0.01}, "training": _QUICK},
    "fast": {"model": _SMALL, "training": _QUICK},
    "best": {"keywords": _TUNED, "training": _QUICK},
    "best-decoder": {"model": {"head": "decoder"}, "keywords": _TUNED, "training": _QUICK | {"epochs": 10}},
}


def make_documents(count=240, seed=0):
    chance = random.Random(seed)
    documents = []
    for number in range(count):
        topic = list(TOPICS)[number % 3]
        tags = chance.sample(list(TOPICS[topic]), chance.choice([1, 2, 2]))
        words = [word for tag in tags for word in chance.sample(TOPICS[topic][tag].split(), 2)]
        words += chance.sample(["how", "do", "i", "the", "my", "why", "is", "with"], chance.randint(1, 4))
        chance.shuffle(words)
        documents.append({"id": f"{seed}-{number}", "text": " ".join(words), "keywords": tags, "topic": topic})
    return documents


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def run_without_package(code, folder, **environment):
    """Run `code` where neither this package nor its other dependencies import, with an empty module cache."""
    hidden = ["keygen2vec", "datasets", "accelerate", "evaluate", "sklearn", "scipy", "pandas"]
    script = f"import sys; sys.modules.update(dict.fromkeys({hidden}))\n{code}"
    environment = {**os.environ, "HF_MODULES_CACHE": str(folder / "modules"), **environment}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=environment, capture_output=True, text=True, input=""
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
