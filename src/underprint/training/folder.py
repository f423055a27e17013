"""A folder of pictures, held in memory as squares to draw training batches from."""

from __future__ import annotations

import random
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from underprint.errors import OptionError
from underprint.pictures import Pixels, StrPath
from underprint.training.crops import random_crops
from underprint.training.squares import load_squares, picture_files

MEMORY_BYTES = 2 * 2**30
MOST_HELD_OUT = 64


@dataclass(frozen=True)
class PicturePool:
    """`squares` is N x 3 x side x side, uint8."""

    squares: Tensor

    @classmethod
    def from_folder(cls, folder: StrPath, side: int, *, limit: int | None = None) -> PicturePool:
        """The pictures under `folder` in the order of their names, each squashed whole."""
        return cls._of(load_squares(picture_files(folder), side, views=1, limit=limit), folder)

    @classmethod
    def for_training(cls, folder: StrPath, side: int, *, views: int = 3) -> tuple[PicturePool, PicturePool]:
        """A pool to train on, with `views` framings of each picture, and a pool of others to validate on.

        A folder too large for `MEMORY_BYTES` is sampled. The same folder always gives the same pools.
        """
        files = picture_files(folder)
        random.Random(0).shuffle(files)
        held_out = min(MOST_HELD_OUT, max(1, len(files) // 10))
        remaining = iter(files)
        validation = load_squares(remaining, side, views=1, limit=held_out)
        room = MEMORY_BYTES // (3 * side**2)
        training = load_squares(remaining, side, views=max(1, min(views, room // max(1, len(files)))), limit=room)
        return cls._of(training, folder), cls._of(validation, folder)

    @classmethod
    def _of(cls, squares: list[Pixels], folder: StrPath) -> PicturePool:
        if not squares:
            raise OptionError(f"{folder} holds too few readable pictures")
        return cls(torch.from_numpy(np.stack(squares)).permute(0, 3, 1, 2))

    def __len__(self) -> int:
        return len(self.squares)

    def to(self, device: torch.device) -> PicturePool:
        """This pool on `device`, so that no batch has to be copied there."""
        return PicturePool(self.squares.to(device))

    def batch(self, count: int, crop: int) -> Tensor:
        """Random crops, mirrored and transposed at random, as floats from 0 to 255."""
        crops = random_crops(self.squares, torch.randint(len(self), (count,), device=self.squares.device), crop)
        mirror, transpose = (torch.rand(2) < 0.5).tolist()
        crops = crops.flip(3) if mirror else crops
        return (crops.transpose(2, 3) if transpose else crops).float()
