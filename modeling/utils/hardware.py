"""The one place that chooses a device, for training, distilling and inference alike."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..errors import UserError, option

_CHOSEN: ContextVar[torch.device | None] = ContextVar("device", default=None)


@contextmanager
def using_device(device: str | None) -> Iterator[None]:
    """Within the block, models load and train on this device.

    Args:
        device: "cpu", "cuda", "cuda:1" or "mps". None or "auto" takes a CUDA GPU if there is one, and else the CPU.
    """
    token = _CHOSEN.set(_CHOSEN.get() if device in (None, "auto") else _checked(str(device)))
    try:
        yield
    finally:
        _CHOSEN.reset(token)


def own_device() -> torch.device:
    """Each launched process takes the GPU of its local rank."""
    # Accelerate's CPU launch leaves the GPUs visible, and only says not to use them.
    may_use_gpu = os.environ.get("ACCELERATE_USE_CPU", "").lower() not in ("1", "true")
    device = _CHOSEN.get() or torch.device("cuda" if may_use_gpu and torch.cuda.is_available() else "cpu")
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")) % max(1, torch.cuda.device_count()))
    return device


def enter_own_device() -> torch.device:
    """Make it torch's current GPU too, or NCCL's barriers would open GPU 0 from every process."""
    if has_cuda():
        torch.cuda.set_device(own_device())
    return own_device()


def has_cuda() -> bool:
    return own_device().type == "cuda"


def has_fast_bfloat16() -> bool:
    from ..models.text_model import is_quick_in_bfloat16

    return is_quick_in_bfloat16(own_device())


@contextmanager
def repeatable_kernels() -> Iterator[None]:
    """On CUDA, `index_add` and others add up in any order unless told not to, and a resumed run would drift."""
    if not has_cuda() or torch.are_deterministic_algorithms_enabled():
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        with sdpa_kernel(SDPBackend.MATH):  # under `warn_only`, the fused kernels' backward pass stays unordered
            yield
    finally:
        torch.use_deterministic_algorithms(False)


@contextmanager
def plain_attention(model: torch.nn.Module) -> Iterator[None]:
    """For training the backbones in `model` on a CPU, where torch's own attention is slower in every form."""
    from transformers import PreTrainedModel

    parts = [part for part in model.modules() if isinstance(part, PreTrainedModel) and part is not model]
    fused = [part for part in parts if part.config._attn_implementation == "sdpa" and own_device().type == "cpu"]
    for backbone in fused:
        backbone.set_attn_implementation("eager")
    try:
        yield
    finally:
        for backbone in fused:
            backbone.set_attn_implementation("sdpa")


def _checked(name: str) -> torch.device:
    gpus = ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    present = ["cpu", *(gpus if torch.cuda.is_available() else []), *(["mps"] if torch.mps.is_available() else [])]
    if name not in present:
        raise UserError(f"There is no device {name!r} here. Give {option('device')} one of: {', '.join(present)}.")
    if ":" in name and int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise UserError(f"Several processes cannot share {name}. Choose their GPUs with CUDA_VISIBLE_DEVICES.")
    return torch.device(name)
