"""Lets `accelerate launch -m keygen2vec` and `torchrun -m keygen2vec` start the command."""

import sys

from .scripts.cli import main

sys.exit(main())
