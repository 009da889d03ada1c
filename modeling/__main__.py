"""Lets `accelerate launch -m keygen2vec` and `torchrun -m keygen2vec` start the command."""

import os
import sys

from .scripts.cli import main

code = main()
# After a failure the other processes may still be waiting, and ending their group would wait for them in turn.
if code == 0 and "WORLD_SIZE" in os.environ:
    from torch import distributed

    if distributed.is_initialized():
        distributed.destroy_process_group()
sys.exit(code)
