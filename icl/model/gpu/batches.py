"""An epoch's batches as the fused kernels read them, with each repeated row computed once."""

import torch
from torch import Tensor
from torch.nn import functional

#: A batch is a vector of int32: the numbers of distinct and of all rows, then indices, then copies.
HEADER = 2


def distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows, and each row's index among them."""
    # Sorting one hash a row is far quicker than sorting rows; the comparison catches a collision.
    multipliers = torch.randint(-(2**62), 2**62, rows.shape[1:], generator=torch.Generator().manual_seed(0))
    bits = rows.view(torch.int32).long()
    hashes = ((bits ^ (bits >> 17)) * multipliers.to(rows.device)).sum(1)
    unique, inverse = hashes.unique(return_inverse=True)
    distinct = rows.new_empty(len(unique), rows.shape[1])
    distinct[inverse] = rows
    if torch.equal(distinct[inverse], rows):
        return distinct, inverse
    return rows, torch.arange(len(rows), device=rows.device)


def plan_batches(inverse: Tensor, capacity: int) -> Tensor:
    """Each member's row indices in an epoch, (members, n), as (steps, members, HEADER + 2 * capacity)."""
    members, n = inverse.shape
    steps = -(-n // capacity)
    filler = torch.iinfo(torch.int32).max
    padded = functional.pad(inverse.int(), (0, steps * capacity - n), value=filler)
    ordered = padded.reshape(members, steps, capacity).transpose(0, 1).sort(dim=-1).values
    real = ordered != filler
    starts = ordered != functional.pad(ordered[..., :-1], (1, 0), value=-1)
    slots = starts.cumsum(-1) - 1
    indices = torch.zeros_like(ordered).scatter_(-1, slots, ordered * real)
    counts = torch.zeros_like(ordered).scatter_add_(-1, slots, real.int())
    header = torch.stack([(starts & real).sum(-1), real.sum(-1)], dim=-1).int()
    return torch.cat([header, indices, counts], dim=-1).contiguous()
