"""Starting a command as several CPU processes, the way a user does."""

import os
import socket
import subprocess
import sys
from importlib.resources import files

LAUNCH_CONFIGS = files("keygen2vec.configs") / "accelerate"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def launch_two(command, folder):
    launch = ["-m", "accelerate.commands.launch", "--config_file", LAUNCH_CONFIGS / "many-gpus.yaml"]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", free_port()]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": loopback}
    words = [sys.executable, *map(str, launch), *map(str, command)]
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
