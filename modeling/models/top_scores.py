"""The best few of many thousand scores, found several times as quickly as by `topk` on a CPU."""

import torch

GROUP_SIZE = 16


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
