"""PyTorch batches, B x C x H x W, to arrays and back. No gradient passes through."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from underprint.errors import PictureError
from underprint.pictures import Pixels, to_depth

if TYPE_CHECKING:
    from torch import Tensor


def is_batch(picture: object) -> bool:
    return hasattr(picture, "__torch_function__")


def unbatched(batch: Tensor) -> list[Pixels]:
    if batch.ndim != 4 or not len(batch):
        raise PictureError(f"a tensor of pictures is B x C x H x W, not {tuple(batch.shape)}")
    samples = batch.detach().cpu().permute(0, 2, 3, 1)
    return list((samples.float() if samples.is_floating_point() else samples).numpy())


def batched(pictures: Sequence[object], like: Tensor) -> Tensor:
    """`pictures` as a batch with the type and device of `like`."""
    import torch

    arrays = [np.atleast_3d(picture) for picture in pictures if isinstance(picture, np.ndarray)]
    if len(arrays) < len(pictures) or len({array.shape for array in arrays}) > 1:
        raise PictureError("these secrets are not pictures of one size, as a tensor needs; reveal them from arrays")
    samples = to_depth(np.stack(arrays), unbatched(like[:1])[0].dtype)
    return torch.from_numpy(samples).permute(0, 3, 1, 2).to(like)
