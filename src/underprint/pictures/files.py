"""Picture files to rasters and back."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from underprint.atomic import StrPath
from underprint.errors import PictureError
from underprint.keys.line import looks_like_key
from underprint.pictures.catalogue import SIGNATURE_BYTES, Format, identify, writable
from underprint.pictures.conversion import described_for, fitted
from underprint.pictures.limits import MAX_METADATA_BYTES, too_many
from underprint.pictures.orientation import inverse, swaps_sides, turned
from underprint.pictures.picture_file import PREVIEWS, SIGNATURE, DecodeOptions, EncodeOptions, PictureFile, damaged
from underprint.pictures.raster import MAX_PIXELS, Pixels, Raster, to_depth
from underprint.pictures.transparency import without_hidden_pixels

Source = StrPath | bytes

MAX_GROWTH = 1.25
_DAMAGED = "the file is damaged, so only a part was searched"


def read(source: Source, *, max_pixels: int = MAX_PIXELS) -> PictureFile:
    """Decode a file, given by its path or as its bytes. The raster is upright, and the metadata has no previews."""
    with _opened(source) as (format, data):
        stored: PictureFile = format.codec.decode(data, DecodeOptions(max_pixels))
        if stored.damaged:
            raise damaged()
        if stored.metadata.size > MAX_METADATA_BYTES:
            raise too_many("bytes of metadata", MAX_METADATA_BYTES)
        unsigned = stored.metadata.without_credentials()
        metadata = unsigned.without_previews()
    losses = stored.losses + [SIGNATURE] * (unsigned != stored.metadata) + [PREVIEWS] * (metadata != unsigned)
    raster = turned(stored.raster, stored.orientation)
    return replace(stored, raster=raster, metadata=metadata, losses=list(dict.fromkeys(losses)), data=data)


def read_for_detection(source: Source, min_pixels: int, *, max_pixels: int = MAX_PIXELS) -> Raster:
    """Decode an upright raster as cheaply as possible: perhaps luma only, and reduced to no fewer than `min_pixels`.

    Of a damaged file it gives what decodes, and of several frames the first. The raster's `caveat` then says so.
    """
    return with_caveat(read_cheaply(source, min_pixels, max_pixels=max_pixels))


def read_cheaply(source: Source, min_pixels: int, *, max_pixels: int = MAX_PIXELS) -> PictureFile:
    """`read_for_detection`'s pixels, with what tells how much more the file holds."""
    with _opened(source) as (format, data):
        codec, options = format.codec, DecodeOptions(max_pixels, salvage=True)
        stored: PictureFile = (
            codec.decode_luma(data, min_pixels, options) if format.name == "JPEG" else codec.decode(data, options)
        )
    return replace(stored, raster=turned(stored.raster, stored.orientation), data=data)


def with_caveat(picture: PictureFile) -> Raster:
    """Its raster, which says what a search of only that misses."""
    caveats = [_DAMAGED] * picture.damaged + [loss.unsearched for loss in picture.losses if loss.unsearched]
    return replace(picture.raster, caveat=", and ".join(caveats) or None)


def encode(picture: PictureFile | None, new_colour: Pixels, format: str, *, exact: bool = False) -> bytes:
    """A file in `format` with the upright `new_colour`, and all else from `picture` but its `losses_in` that format.

    With `exact`, reading the file gives `new_colour` back sample for sample, so inks and palettes become RGB.
    """
    target = writable(format)
    if picture is None:
        picture = PictureFile(Raster.from_channels(new_colour), format="")
        raster, metadata = picture.raster, picture.metadata
    elif exact:
        alpha = picture.raster.alpha
        raster = Raster(new_colour, None if alpha is None else to_depth(alpha, new_colour.dtype))
        metadata = picture.metadata.for_channels(new_colour.shape[2])
    else:
        raster, metadata = picture.raster.recoloured(new_colour), picture.metadata

    _check_fits(raster.colour, target, exact)
    same_format = target.name == picture.format
    with explained(f"cannot write the picture as {target.name}"):
        if not exact:
            raster = without_hidden_pixels(raster)
        if same_format and target.name == "JPEG":
            # Stored as before, it keeps its block grid, its gain map's alignment and the regions in its metadata.
            raster = turned(raster, inverse(picture.orientation))
        else:
            metadata = metadata.upright(*raster.colour.shape[:2], sides_swapped=swaps_sides(picture.orientation))
            if "gain_map" not in target.holds:
                metadata = metadata.without_gain_map()
        if not same_format:
            metadata = described_for(target, raster, metadata)
        budget = MAX_GROWTH * len(picture.data) if picture.lossy and picture.format else math.inf
        options = EncodeOptions(picture.encoding if same_format else None, exact, budget, picture.raster.colour)
        return bytes(target.codec.encode(*fitted(raster, metadata, target, exact=exact), options))


def _check_fits(colour: Pixels, target: Format, exact: bool) -> None:
    if max(colour.shape[:2]) > target.max_side:
        raise PictureError(f"{target.name} holds at most {target.max_side} pixels a side; write a PNG or TIFF")
    needs = {"exact", colour.dtype.name, "grey" if colour.shape[2] == 1 else "rgb"}
    if exact and not needs <= {"uint8", "rgb", *target.holds}:
        raise PictureError(f"{target.name} would not keep every pixel exactly; write a PNG or TIFF")


@contextmanager
def _opened(source: Source) -> Iterator[tuple[Format, bytes]]:
    """A file's format and bytes. Whatever goes wrong within becomes one line that names the file."""
    if not isinstance(source, bytes | str | os.PathLike):
        raise PictureError(f"a picture file is given by its path or its bytes, not by {type(source).__name__}")
    if isinstance(source, str) and looks_like_key(source):
        raise PictureError("a key was given where a picture belongs")
    try:
        format, data = (
            (identify(source[:SIGNATURE_BYTES]), source) if isinstance(source, bytes) else _load(Path(source))
        )
        with explained(f"the {format.name} file is damaged or truncated"):
            yield format, data
    except PictureError as error:
        if isinstance(source, bytes):
            raise
        raise error.about(os.fspath(source)) from error.__cause__


def _load(path: Path) -> tuple[Format, bytes]:
    try:
        with path.open("rb") as file:
            # Look before reading it all: the file may be a film.
            start = file.read(SIGNATURE_BYTES)
            return identify(start, path.suffix), start + file.read()
    except OSError as error:
        raise PictureError(f"cannot read it: {error.strerror}") from error


@contextmanager
def explained(trouble: str) -> Iterator[None]:
    """Codecs report bad data through every exception type there is."""
    try:
        yield
    except PictureError:
        raise
    except MemoryError as error:
        raise PictureError("there is not enough memory for this picture") from error
    except Exception as error:
        raise PictureError(f"{trouble} ({' '.join(str(error).split())[:120]})") from error
