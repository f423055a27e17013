"""Writing frames as they come. Pillow's writers of GIF and PNG would hold them all, so stills are joined instead."""

from __future__ import annotations

import io
import itertools
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from PIL import Image

from underprint.pictures.animations.reading import Animation, Frame
from underprint.pictures.catalogue import writable
from underprint.pictures.conversion import described_for, losses_in
from underprint.pictures.files import explained
from underprint.pictures.formats import gif, png
from underprint.pictures.metadata import Metadata
from underprint.pictures.orientation import swaps_sides
from underprint.pictures.palette import Palette
from underprint.pictures.picture_file import EncodeOptions, Loss
from underprint.pictures.pillow_images import from_image
from underprint.pictures.raster import Pixels, Raster
from underprint.pictures.transparency import without_hidden_pixels

Changed = tuple[Frame, Pixels]
"""A frame, and its new colours."""

_LOSSY_WEBP = re.compile(rb"ANMF.{20}(VP8 |ALPH)", re.DOTALL)
_WEBP_QUALITY, _AVIF_QUALITY, _AVIF_SPEED = 90, 85, 8
_LONGEST_DELAY = 0xFFFF
_GIF_KEEP, _GIF_CLEAR, _GIF_TABLE = 1 << 2, 2 << 2, 0x87


def losses_of_animation(animation: Animation, format: str) -> list[Loss]:
    """As `losses_in`, for a copy with every frame."""
    picture = animation.picture
    found = {
        Loss("its full bit depth"): picture.raster.colour.dtype != np.uint8 or getattr(picture.encoding, "bits", 8) > 8,
        Loss("its HDR or wide-gamut colour space", serious=True): format == "AVIF" and picture.metadata.needs_cicp,
        Loss("its count of plays, so the copy loops for ever"): format == "AVIF" and animation.plays > 0,
    }
    of_stills = [loss for loss in losses_in(picture, format) if not loss.unsearched]
    return of_stills + [loss for loss, present in found.items() if present]


def encode_animation(animation: Animation, frames: Iterable[Changed], format: str) -> bytes:
    """A file with the new colours of each of `animation`'s frames, and its timing and metadata."""
    picture = animation.picture
    size, swapped = picture.raster.colour.shape[:2], swaps_sides(picture.orientation)
    metadata = picture.metadata.upright(*size, sides_swapped=swapped).for_channels(3)
    if format != picture.format:
        metadata = described_for(writable(format), Raster(np.empty((*size, 3))), metadata)
    if format != "PNG":  # only it can have a still besides its frames
        frames = (changed for changed in frames if changed[0].milliseconds is not None)
    with explained(f"cannot write the animation as {format}"):
        if format == "GIF":
            return b"".join(_gif_blocks(animation, frames, metadata))
        if format == "PNG":
            return png.join(_png_chunks(animation, frames, metadata))
        return _through_pillow(animation, frames, metadata, format)


def _with_all_channels(animation: Animation, changed: Changed) -> Raster:
    frame, colour = changed
    if animation.has_alpha and frame.raster.alpha is None:
        return Raster(colour, np.full(colour.shape[:2], 255, np.uint8))
    return without_hidden_pixels(Raster(colour, frame.raster.alpha))


def _gif_blocks(animation: Animation, frames: Iterable[Changed], metadata: Metadata) -> Iterator[bytes]:
    elapsed, last = 0.0, None
    drawn: Pixels | None
    for number, (frame, colour) in enumerate(frames):
        if animation.has_alpha:
            drawn = np.full(colour.shape[:2], True) if frame.raster.alpha is None else frame.raster.alpha >= 128
        else:  # each frame is laid over the last, so only what changes is stored
            drawn, last = None if last is None else (colour != last).any(axis=2), colour
        still = gif.encode(_with_palette(frame.raster, colour, drawn), metadata, EncodeOptions())
        *others, image = gif.blocks_of(still)
        start, metadata = gif.first_block(still), Metadata()
        control = next((block for block in others if block.startswith(b"!\xf9")), bytes(8))
        if not number:
            yield still[:start]
            if animation.plays != 1:
                yield b"!\xff\x0bNETSCAPE2.0\x03\x01" + struct.pack("<Hx", min(max(animation.plays - 1, 0), 0xFFFF))
            yield from (block for block in others if block is not control)
        # Each delay is rounded so that the errors do not add up.
        delay = -round(elapsed / 10) + round((elapsed := elapsed + (frame.milliseconds or 0)) / 10)
        flags = control[3] & 1 | (_GIF_CLEAR if animation.has_alpha else _GIF_KEEP)
        yield b"!\xf9\x04" + struct.pack("<BHBx", flags, min(delay, _LONGEST_DELAY), control[6])
        yield image[:9] + bytes([still[10] & _GIF_TABLE]) + still[13:start] + image[10:]
    yield b";"


def _with_palette(before: Raster, colour: Pixels, drawn: Pixels | None) -> Raster:
    """The dither is ordered, so that what stands still does not crawl. What is not `drawn` gets a clear entry."""
    size = 256 if drawn is None else 255
    image = Image.fromarray(without_hidden_pixels(before).colour)
    palette = from_image(image.quantize(size, dither=Image.Dither.NONE)).native
    assert isinstance(palette, Palette)
    changed = palette.recoloured(palette.raster().colour, colour, size)
    if drawn is None:
        return changed.raster()
    entries = np.vstack([changed.entries, np.zeros(4, np.uint8)])
    return Palette(np.where(drawn, changed.indices, np.uint8(len(entries) - 1)), entries).raster()


def _png_chunks(animation: Animation, frames: Iterable[Changed], metadata: Metadata) -> Iterator[tuple[bytes, bytes]]:
    sequence, encoding = itertools.count(), animation.picture.encoding if animation.picture.format == "PNG" else None
    for number, changed in enumerate(frames):
        raster, milliseconds = _with_all_channels(animation, changed), changed[0].milliseconds
        chunks = png.split(png.encode(raster, Metadata() if number else metadata, EncodeOptions(encoding)))[0]
        if not number:
            yield from (chunk for chunk in chunks if chunk[0] not in (b"IDAT", b"IEND"))
            yield b"acTL", struct.pack(">II", len(animation) - animation.has_still, animation.plays)
        if milliseconds is not None:
            seconds = Fraction(milliseconds / 1000)
            delay = seconds.limit_denominator(max(1, int(_LONGEST_DELAY / max(float(seconds), 1))))
            timing = min(delay.numerator, _LONGEST_DELAY), delay.denominator
            yield b"fcTL", struct.pack(">III8xHH2x", next(sequence), *raster.colour.shape[1::-1], *timing)
        for rows in (content for kind, content in chunks if kind == b"IDAT"):
            yield (b"fdAT", next(sequence).to_bytes(4) + rows) if number else (b"IDAT", rows)
    yield b"IEND", b""


def _through_pillow(animation: Animation, frames: Iterable[Changed], metadata: Metadata, format: str) -> bytes:
    picture, stream, file = animation.picture, _Stream(animation, iter(frames)), io.BytesIO()
    settings: dict[str, Any] = {"quality": _AVIF_QUALITY, "speed": _AVIF_SPEED}
    if format == "WEBP":
        lossless = picture.format != "AVIF" and not (picture.format == "WEBP" and _LOSSY_WEBP.search(picture.data))
        # With key frames it would encode each frame twice, and keep several waiting.
        settings = {"lossless": lossless, "quality": _WEBP_QUALITY, "loop": animation.plays, "kmin": 0, "kmax": 0}
    metadata = replace(metadata.with_profile(grey=False), xmp=metadata.whole_xmp)
    described = {"icc_profile": metadata.icc, "exif": metadata.exif, "xmp": metadata.xmp}
    stream.save(file, format, save_all=True, duration=stream.durations, **settings, **described)
    return file.getvalue()


class _Stream(Image.Image):
    """Frames that Pillow takes for those of an open file. It can only go forward."""

    is_animated = True

    def __init__(self, animation: Animation, frames: Iterator[Changed]) -> None:
        super().__init__()
        self._animation, self._frames = animation, frames
        self.durations: list[int] = []
        self.n_frames, self._elapsed = len(animation) - animation.has_still, 0.0
        self.seek(0)

    def tell(self) -> int:
        return len(self.durations) - 1

    def seek(self, frame: int) -> None:
        if frame <= self.tell():
            return
        if (changed := next(self._frames, None)) is None:
            raise EOFError
        image = Image.fromarray(_with_all_channels(self._animation, changed).channels())
        self.im, self._mode, self._size = image.im, image.mode, image.size
        before, self._elapsed = self._elapsed, self._elapsed + (changed[0].milliseconds or 0)
        self.durations.append(round(self._elapsed) - round(before))
