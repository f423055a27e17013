"""Cover files to the pixels that the methods take, and containers back to files."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from underprint import pictures
from underprint.errors import OptionError
from underprint.hiding.contents import has_transparency, loses_depth
from underprint.hiding.methods import Method
from underprint.pictures import Loss, PictureFile, Pixels
from underprint.pictures.catalogue import writable
from underprint.pictures.conversion import described_for, in_srgb, on_white

LOSSLESS_FORMATS = ("PNG", "TIFF", "BMP", "WEBP", "JXL")
LOSSY_FORMATS = ("JPEG", "AVIF")


@dataclass(frozen=True)
class Cover:
    """A cover as its container will be read back: 8 bits of grey or RGB, in `format`. `losses` is what that costs."""

    file: PictureFile
    format: str
    losses: list[str]

    @classmethod
    def of(cls, source: PictureFile, format: str, method: Method, allow_loss: bool) -> Cover:
        file, lost = source, []
        if format in LOSSY_FORMATS:
            # As a new file: a JPEG's own tables and orientation would coarsen or move the blocks that hold the secret.
            lost += [Loss(what) for what in getattr(source.encoding, "extras", ())]
            file = replace(source, format="", encoding=None)
        if source.metadata.gain_map:  # it would have to be turned upright with the picture, and no chat app keeps it
            lost.append(Loss("its HDR gain map"))
            file = replace(file, metadata=file.metadata.without_gain_map())
        if loses_depth(source.raster):
            lost.append(Loss("its full bit depth, since a container has 8 bits a sample"))
        raster = source.raster
        if _loses_profile(source, format):
            raster, file = (
                in_srgb(source),
                replace(file, metadata=replace(file.metadata, icc=b"", implied_icc=b"", cicp=None)),
            )
            lost.append(Loss("its inks or colour profile, which became sRGB"))
        raster = pictures.without_hidden_pixels(raster.at_depth(np.uint8))
        if has_transparency(raster) and (method.needs_opaque_cover or format == "JPEG"):
            limited = format if format == "JPEG" else method.name
            lost.append(Loss(f"its transparency, which {limited} cannot keep", serious=True))
            raster = on_white(raster)
        if format == "WEBP" and raster.colour.shape[2] == 1:
            raster = replace(raster, colour=raster.colour.repeat(3, 2))
        metadata = file.metadata.for_channels(raster.colour.shape[2])
        file = replace(file, raster=raster, metadata=metadata, losses=[*file.losses, *lost])
        return cls(file, format, pictures.check_losses(file, format, allow_loss))

    @property
    def pixels(self) -> Pixels:
        return self.file.raster.colour

    def encode(self, container: Pixels) -> bytes:
        return pictures.encode(self.file, container, self.format, exact=self.format in LOSSLESS_FORMATS)


def _loses_profile(source: PictureFile, format: str) -> bool:
    """Whether the colours must be converted, which has to be done before anything is hidden in them."""
    target = writable(format)
    space = described_for(target, source.raster, source.metadata).icc_space
    return bool(space) and (
        space == b"CMYK" or "icc" not in target.holds or (space == b"GRAY" and "grey" not in target.holds)
    )


def check_survives(method: Method, format: str) -> None:
    if format in LOSSLESS_FORMATS or (method.survives_jpeg and format in LOSSY_FORMATS):
        return
    remedy = "write a PNG, or use the method robust" if format in LOSSY_FORMATS else "no method can; write a PNG"
    raise OptionError(f"{method.name} would not survive {format}: {remedy}")
