"""The watermarker of a diffusers pipeline."""

from __future__ import annotations

import itertools
import warnings
from typing import TYPE_CHECKING

from underprint.errors import PictureError, UnderprintError
from underprint.keys import Key

if TYPE_CHECKING:
    from torch import Tensor

    from underprint.watermark.payload import Payloads


class UnmarkedPictureWarning(UserWarning):
    """A generated picture could not hold a mark, and goes out without one."""


class Watermarker:
    """Marks what a pipeline generates: `pipe.watermark = Watermarker(key)`.

    Attributes:
        payload: one for every picture, or a list with one for each of a batch. It may be changed between calls.
        errors: for each picture of the last batch, None if its mark was read back, or else why it has none.
    """

    def __init__(
        self, key: Key, *, payload: Payloads = None, psnr: float | None = None, effort: int | None = None
    ) -> None:
        self.key, self.payload, self.psnr, self.effort = key, payload, psnr, effort
        self.errors: list[UnderprintError | None] = []
        self._batches = itertools.count(1)

    @property
    def marked(self) -> list[bool]:
        """Which pictures of the last batch were marked."""
        return [error is None for error in self.errors]

    def apply_watermark(self, images: Tensor) -> Tensor:
        """Mark B x C x H x W pictures in -1..1. One that cannot be marked comes back as it was, with a warning."""
        from underprint.watermark.tensors import mark_each

        self.errors, batch = [], next(self._batches)
        # A decoder overshoots its range, and in half precision it may give NaN. The pipeline clamps too.
        finite = images.isfinite().flatten(1).all(1)
        pictures = (images.float() / 2 + 0.5).clamp(0, 1)
        pictures[~finite] = 0
        marked, errors = mark_each(pictures, self.key, payload=self.payload, psnr=self.psnr, effort=self.effort)
        result = (marked * 2 - 1).to(images.dtype)
        for index, error in enumerate(errors):
            if error:
                errors[index] = error if finite[index] else PictureError("the picture has NaN or infinite pixels")
                result[index] = images[index]
                # Python shows a text only once, so each has its batch's number.
                message = f"picture {index} of batch {batch} was not marked: {errors[index]}"
                warnings.warn(message, UnmarkedPictureWarning, stacklevel=2)
        self.errors = errors
        return result
