"""Which device this process may use, and what it can do."""

import os

import torch


def has_cuda() -> bool:
    """Accelerate's CPU launch leaves the GPUs visible, and only says not to use them."""
    return torch.cuda.is_available() and os.environ.get("ACCELERATE_USE_CPU", "").lower() not in ("1", "true")


def own_device() -> str:
    return f"cuda:{int(os.environ.get('LOCAL_RANK', '0')) % torch.cuda.device_count()}" if has_cuda() else "cpu"


def has_fast_bfloat16() -> bool:
    if has_cuda():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return not torch.backends.mps.is_available() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
