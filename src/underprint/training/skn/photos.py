"""Photos as the paper takes them: squashed to 5/4 of the network's side, then cropped."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from underprint.errors import OptionError
from underprint.pictures import StrPath
from underprint.stats.normality import BATCH
from underprint.training.crops import random_crops
from underprint.training.folder import PicturePool

HELD_OUT = range(1000, 5001)


@dataclass(frozen=True)
class Photos:
    """`squares` is N x channels x 5/4 side x 5/4 side, uint8."""

    squares: Tensor
    side: int

    @classmethod
    def for_training(cls, folder: StrPath, side: int) -> tuple[Photos, Photos]:
        """Photos to train on, and others to test on: a tenth, within `HELD_OUT`, but never more than half."""
        pools = PicturePool.for_training(folder, _squashed_side(side), views=1)
        squares = torch.cat([pool.squares for pool in pools])
        held_out = min(max(HELD_OUT[0], len(squares) // 10), HELD_OUT[-1], len(squares) // 2)
        if held_out < BATCH:
            raise OptionError(
                f"{folder} holds {len(squares)} readable pictures; training needs {2 * BATCH}, and thousands are better"
            )
        return cls(squares[held_out:], side), cls(squares[:held_out], side)

    @classmethod
    def from_folder(cls, folder: StrPath, side: int, limit: int | None = None) -> Photos:
        return cls(PicturePool.from_folder(folder, _squashed_side(side), limit=limit).squares, side)

    def __len__(self) -> int:
        return len(self.squares)

    def digest(self) -> str:
        """Tells one collection from another."""
        return hashlib.sha256(self.squares[:, :, ::16, ::16].numpy().tobytes()).hexdigest()

    def with_channels(self, channels: int) -> Photos:
        if channels == self.squares.shape[1]:
            return self
        greys = [cv2.cvtColor(square, cv2.COLOR_RGB2GRAY) for square in self.squares.permute(0, 2, 3, 1).numpy()]
        return Photos(torch.from_numpy(np.stack(greys))[:, None], self.side)

    def to(self, device: torch.device) -> Photos:
        return Photos(self.squares.to(device), self.side)

    def centres(self) -> Tensor:
        """Every photo's central crop, uint8."""
        start = (self.squares.shape[2] - self.side) // 2
        return self.squares[..., start : start + self.side, start : start + self.side]

    def random_crops(self, chosen: Tensor) -> Tensor:
        """A crop of each of the `chosen` photos, mirrored at random, uint8."""
        crops = random_crops(self.squares, chosen, self.side)
        return torch.where(torch.rand(len(crops), 1, 1, 1, device=crops.device) < 0.5, crops.flip(3), crops)


def as_views(crops: Tensor) -> Tensor:
    """8-bit crops on the network's scale."""
    return crops.float().div_(127.5).sub_(1)


def _squashed_side(side: int) -> int:
    return side * 5 // 4
