"""Hiding with a model in the paper's form. It has no key: whoever has the model can read the secrets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from underprint.errors import OptionError, PictureError
from underprint.hiding.contents import Floats, FoundSecret, Recipient, Secret, SecretFile
from underprint.hiding.udh.model_file import Model, PaperSpec
from underprint.hiding.udh.tiles import tiled
from underprint.keys import Key
from underprint.pictures import Pixels, quantised
from underprint.pictures.operations import Size, added, opaque_rgb, resized, size_of
from underprint.pictures.raster import check_size

_TILE_PIXELS = 384
_HIDER_HALO, _REVEALER_HALO = 3, 6  # in the U-Net's innermost cells, and in pixels


@dataclass(frozen=True)
class PaperMethod:
    """`recipient` picks the R that reveals, counting from 1."""

    model: Model[PaperSpec]
    recipient: int = 1

    keyed = False
    needs_opaque_cover = False

    @property
    def name(self) -> str:
        return self.model.spec.name

    @property
    def survives_jpeg(self) -> bool:
        return self.model.spec.survives_jpeg

    def hide(self, covers: list[Pixels], recipients: list[Recipient]) -> list[Pixels]:
        spec, stack = self.model.spec, self._stacked(covers)
        if len(recipients) > spec.recipients:
            raise OptionError(f"this model serves at most {spec.recipients} recipients, not {len(recipients)}")
        size, cell = size_of(covers[0]), spec.cover_multiple
        grid = (-(-size[0] // cell), -(-size[1] // cell))
        residual: Floats = np.zeros(stack.shape, np.float32)
        for index, recipient in enumerate(recipients):
            secrets = _padded(self._secrets(recipient.secrets, size), cell * spec.secret_scale)
            run = partial(self.model.run, f"hide{index}")
            (share,) = tiled(run, [secrets, _padded(stack, cell)], grid, _HIDER_HALO, _TILE_PIXELS // cell)
            residual += share[:, : size[0], : size[1]]
        return np.dsplit(added(stack, residual).transpose(1, 2, 0), spec.covers)

    def reveal(self, containers: list[Pixels], key: Key | None = None) -> list[FoundSecret]:
        spec = self.model.spec
        if not 1 <= self.recipient <= spec.recipients:
            raise OptionError(f"this model's recipients are numbered 1 to {spec.recipients}, not {self.recipient}")
        run = partial(self.model.run, f"reveal{self.recipient - 1}")
        (secrets,) = tiled(run, [self._stacked(containers)], size_of(containers[0]), _REVEALER_HALO, _TILE_PIXELS)
        pictures = np.dsplit(quantised(secrets.transpose(1, 2, 0), np.uint8), spec.secrets)
        return [FoundSecret(partial(_within_limit, picture)) for picture in pictures]

    def _stacked(self, covers: list[Pixels]) -> Pixels:
        spec = self.model.spec
        if len(covers) != spec.covers:
            raise OptionError(f"this model takes {spec.covers} covers at a time, not {len(covers)}")
        if any(cover.shape != (*size_of(covers[0]), spec.cover_channels) for cover in covers):
            kind = "grey" if spec.cover_channels == 1 else "colour"
            raise PictureError(f"this model takes {kind} covers, all of one size")
        return np.dstack(covers).transpose(2, 0, 1)

    def _secrets(self, secrets: list[Secret], size: Size) -> Pixels:
        spec = self.model.spec
        pictures = [secret for secret in secrets if not isinstance(secret, SecretFile)]
        if not len(secrets) == len(pictures) == spec.secrets:
            raise OptionError(f"this model hides {spec.secrets} pictures for each recipient, and no other files")
        sent_size = (size[0] * spec.secret_scale, size[1] * spec.secret_scale)
        return np.dstack([resized(opaque_rgb(picture), sent_size) for picture in pictures]).transpose(2, 0, 1)


def _within_limit(picture: Pixels, max_pixels: int) -> Pixels:
    check_size(*size_of(picture), max_pixels)
    return picture


def _padded(planes: Pixels, multiple: int) -> Pixels:
    return np.pad(planes, [(0, 0), *((0, -length % multiple) for length in planes.shape[1:])], "edge")
