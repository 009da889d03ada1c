"""Quicker ways on a CPU to what torch's own functions give."""

import torch
from torch.nn import functional as F

GROUP_SIZE = 16
MANY_ROWS = 64


def linear(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """`F.linear` for inference. oneDNN uses AVX-512 on any processor, where MKL does so only on Intel's."""
    is_plain = rows.is_cpu and rows.dtype == weight.dtype == torch.float32 and not torch.is_grad_enabled()
    has_kernel = hasattr(torch.ops.mkldnn, "_linear_pointwise") and torch.backends.cpu.get_cpu_capability() == "AVX512"
    if is_plain and has_kernel and len(rows) >= MANY_ROWS and weight.numel():
        return torch.ops.mkldnn._linear_pointwise(rows, weight.contiguous(), bias, "none", [], "")
    return F.linear(rows, weight, bias)


def top_scores(scores: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """`scores.topk(count)` for (rows, columns). The best scores must lie in the groups that have the best maxima."""
    groups = scores.shape[1] // GROUP_SIZE
    if groups < 8 * count:
        return scores.topk(count)
    whole = groups * GROUP_SIZE
    chosen = scores[:, :whole].unflatten(1, (GROUP_SIZE, groups)).amax(1).topk(count, sorted=False).indices
    members = chosen[:, :, None] + torch.arange(0, whole, groups, device=scores.device)
    left_over = torch.arange(whole, scores.shape[1], device=scores.device).expand(len(scores), -1)
    columns = torch.cat([members.flatten(1), left_over], 1)
    best, places = scores.gather(1, columns).topk(count)
    return best, columns.gather(1, places)
