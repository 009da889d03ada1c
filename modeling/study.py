"""The released import path `keygen2vec.study.benchmark`."""

import sys

from .benchmarking import benchmark

sys.modules[f"{__name__}.benchmark"] = benchmark
