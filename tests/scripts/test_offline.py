"""With local data and a local backbone, no command opens a connection."""

import json
import os
import subprocess
import sys

import facet_support
from support import PRESET_CHANGES

# The hook stops an attempt before it leaves the process, and remembers it in case a library swallows the error.
WATCHED = """
import json, socket, sys

attempts = []

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        attempts.append(event)
        raise OSError("no connections here")

sys.addaudithook(refuse)
from keygen2vec.scripts.cli import main

codes = [main(command) for command in json.loads(sys.argv[1])]
made = list(attempts)
try:
    socket.getaddrinfo("127.0.0.1", 0)
except OSError:
    pass
print(json.dumps({"codes": codes, "attempts": made, "watching": len(attempts) > len(made)}))
"""


def test_local_work_opens_no_connection(corpus, tiny_backbone, tmp_path):
    (tmp_path / "fast.yaml").write_text(json.dumps(PRESET_CHANGES["fast"]))
    (tmp_path / "facets.yaml").write_text(json.dumps(facet_support.tiny()))
    commands = [
        ["inspect", corpus],
        ["train", corpus, "--out", "m", "--preset", "fast", "--backbone", tiny_backbone, "--config", "fast.yaml"],
        ["embed", "m", corpus, "--out", "vectors.npy"],
        ["tag", "m", corpus],
        ["evaluate", "m", corpus, "--update-card"],
        ["cluster", "m", corpus, "--out", "topics"],
        ["search", "m", corpus, "yeast"],
        ["duplicates", "m", corpus],
        ["export", "m", "--format", "model2vec", "--out", "static"],
        ["facets", "train", facet_support.prose_file(), "--out", "f", "--word-space", tiny_backbone]
        + ["--config", "facets.yaml"],
        ["facets", "show", "f", "lamb stew"],
    ]
    online = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    done = subprocess.run(
        [sys.executable, "-c", WATCHED, json.dumps(commands, default=str)],
        cwd=tmp_path,
        env=online | {"HF_HOME": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == {"codes": [0] * len(commands), "attempts": [], "watching": True}
