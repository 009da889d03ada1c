"""Bulk jobs and training on several real processes."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from launching import LAUNCH_CONFIGS, launch_two
from support import make_documents, write_jsonl
from training_support import assert_same_weights, tiny

from keygen2vec import Index, train
from keygen2vec.scripts.cli import main

# Runs each command in turn, noting the rank and size of each batch that is encoded. Rank 1 dies at a marked batch.
DRIVER = """
import json, os, pathlib, signal, sys
from keygen2vec import KeyGen2VecModel
from keygen2vec.scripts.cli import main
encode = KeyGen2VecModel.encode
def noting(model, texts, *args, **options):
    if len(texts) > 100:
        if "doomed" in texts and pathlib.Path("kill").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        with open("encoded", "a") as log:
            print(os.environ["RANK"], texts[0], file=log)
    return encode(model, texts, *args, **options)
KeyGen2VecModel.encode = noting
for command in json.loads(sys.argv[1]):
    assert main(command) == 0
"""


def test_two_processes_give_one_processs_output_and_resume_after_a_kill(trained_model, tmp_path, capsys):
    rows = make_documents(3 * 2048 + 200)
    for number in range(4):
        rows[2048 * number]["text"] = f"part{number}"
    rows[-1]["text"] = "doomed"
    data, model = str(write_jsonl(tmp_path / "data.jsonl", rows)), str(trained_model)

    def commands(name):
        return [
            ["embed", model, data, "--out", str(tmp_path / f"{name}.npy")],
            ["index", "build", model, data, "--out", str(tmp_path / name)],
            ["tag", model, data, "--top-k", "2"],
        ]

    (tmp_path / "driver.py").write_text(DRIVER)
    (tmp_path / "kill").touch()
    assert launch_two(["driver.py", json.dumps(commands("two"))], tmp_path).returncode != 0
    assert not (tmp_path / "two.npy").exists()
    (tmp_path / "kill").unlink()
    done = launch_two(["driver.py", json.dumps(commands("two"))], tmp_path)
    assert done.returncode == 0, done.stderr
    encoded = (tmp_path / "encoded").read_text().splitlines()
    assert set(encoded) == {"0 part0", "1 part1", "0 part2", "1 part3"} and encoded.count("1 part1") == 1

    capsys.readouterr()
    assert [main(command) for command in commands("one")] == [0, 0, 0]
    alone, together = (
        [line for line in out.splitlines() if line[0] == "{"] for out in (capsys.readouterr().out, done.stdout)
    )
    assert together == alone and len(alone) == len(rows)
    np.testing.assert_array_equal(np.load(tmp_path / "two.npy"), np.load(tmp_path / "one.npy"))
    with Index(tmp_path / "one") as one, Index(tmp_path / "two") as two:
        assert len(two) == len(rows) and two.search("yeast stew") == one.search("yeast stew")
    assert not list(tmp_path.glob(".*.parts"))


@pytest.fixture
def two_hosts():
    """Two network namespaces of this test's own, joined only to each other."""
    names = [f"kg2v{os.getpid()}{side}" for side in "ab"]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", names[0]], capture_output=True).returncode:
        pytest.skip("Network namespaces need Linux, iproute2 and root.")
    steps = [f"netns add {names[1]}", f"link add wire netns {names[0]} type veth peer name wire netns {names[1]}"]
    for number, name in enumerate(names, 1):
        steps += [
            f"-n {name} {step}"
            for step in (f"addr add 192.0.2.{number}/24 dev wire", "link set wire up", "link set lo up")
        ]
    try:
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "del", name])


def test_two_hosts_train_the_weights_of_one_process(two_hosts, corpus, tmp_path):
    training = {"epochs": 2, "adam_epsilon": 0.1}
    config = tiny(model={"dropout": 0}, keywords={"sampling_decay": 0}, training=training)
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--config_file",
        LAUNCH_CONFIGS / "many-machines.yaml",
    ]
    command = ["-m", "keygen2vec", "train", corpus, "--preset", "paper", "--config", "config.yaml", "--out", "two"]
    hosts = [
        subprocess.Popen(
            [
                "ip",
                "netns",
                "exec",
                name,
                *launch,
                "--machine_rank",
                str(rank),
                "--main_process_ip",
                "192.0.2.1",
                *command,
            ],
            cwd=tmp_path,
            env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "wire"},
        )
        for rank, name in enumerate(two_hosts)
    ]
    try:
        assert [host.wait(600) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.terminate()
    train(corpus, tmp_path / "one", preset="paper", config=config)
    assert_same_weights(tmp_path / "one", tmp_path / "two", 1e-5)
