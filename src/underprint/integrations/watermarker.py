"""The watermarker of a diffusers pipeline."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from underprint.errors import PictureError, UnderprintError
from underprint.keys import Key

if TYPE_CHECKING:
    from torch import Tensor

    from underprint.watermark.payload import Payloads


class UnmarkedPictureWarning(UserWarning):
    """A generated picture could not hold a mark, and goes out without one."""


class _NoneMarked(list[bool]):
    """An empty list of which `all` is false, so that neither way of asking takes no pictures for marked ones."""

    def __iter__(self) -> Iterator[bool]:
        return iter([False])


class Watermarker:
    """Marks what an SDXL pipeline generates: `pipe.watermark = Watermarker(key)`. `mark_outputs` suits any pipeline.

    Attributes:
        errors: for each picture of the last batch, None if its mark was read back, or else why it has none.
    """

    def __init__(
        self, key: Key, *, payload: Payloads = None, psnr: float | None = None, effort: int | None = None
    ) -> None:
        self.key, self._payload, self.psnr, self.effort = key, payload, psnr, effort
        self.errors: list[UnderprintError | None] = []
        self._batches = itertools.count(1)

    @property
    def payload(self) -> Payloads:
        """One for every picture, or a list with one for each of a batch. Setting it forgets the last batch."""
        return self._payload

    @payload.setter
    def payload(self, payload: Payloads) -> None:
        self._payload, self.errors = payload, []

    @property
    def marked(self) -> list[bool]:
        """Which pictures of the last batch were marked. Until there is one, `all(marked)` is false."""
        return [error is None for error in self.errors] or _NoneMarked()

    def apply_watermark(self, images: Tensor) -> Tensor:
        """Mark B x C x H x W pictures in -1..1. One that cannot be marked comes back as it was, with a warning."""
        from underprint.watermark.tensors import mark_each

        self.errors, batch = [], next(self._batches)
        # A decoder overshoots its range, and in half precision it may give NaN. The pipeline clamps too.
        finite = images.isfinite().flatten(1).all(1)
        pictures = (images.float() / 2 + 0.5).clamp(0, 1)
        pictures[~finite] = 0
        marked, errors = mark_each(
            pictures, self.key, payload=self.payload, psnr=self.psnr, effort=self.effort, replace=True
        )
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
