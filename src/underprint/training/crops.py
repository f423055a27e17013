"""Random crops of pictures that are held as one tensor."""

from __future__ import annotations

import torch
from torch import Tensor


def random_crops(squares: Tensor, chosen: Tensor, side: int) -> Tensor:
    """A crop of each of the `chosen` of N x C x H x H `squares`, in one step on their own device."""
    top, left = torch.randint(squares.shape[2] - side + 1, (2, len(chosen)), device=squares.device)
    return squares.unfold(2, side, 1).unfold(3, side, 1)[chosen, :, top, left]
