"""TIFF. It is written without further loss, whatever the source's compression."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from underprint.errors import PictureError
from underprint.pictures.arrays import checked_samples
from underprint.pictures.catalogue import raw_file
from underprint.pictures.formats import tiff_limits, tiff_metadata
from underprint.pictures.inks import Inks
from underprint.pictures.metadata import Metadata, exif, ifd
from underprint.pictures.palette import Palette
from underprint.pictures.picture_file import (
    PREVIEWS,
    SIGNATURE,
    DecodeOptions,
    EncodeOptions,
    Loss,
    PictureFile,
    lost_frames,
    lost_low_depth,
    truncated,
)
from underprint.pictures.raster import Pixels, Raster, check_size, from_bits, quantised, white_level
from underprint.pictures.transparency import opacity, unpremultiplied

_COLOUR_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_KEPT_COMPRESSIONS = (COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ZSTD)
_MAX_CHANNELS = 8
_MAX_PAGES = 2000
_SUBFILE_TYPE, _PHOTOMETRIC, _INK_SET, _DNG_VERSION = 254, 262, 332, 50706


@dataclass(frozen=True)
class Encoding:
    compression: int = COMPRESSION.ADOBE_DEFLATE
    alpha: int = EXTRASAMPLE.UNASSALPHA


def decode(data: bytes, options: DecodeOptions) -> PictureFile:
    # tifffile would follow a chain of pages that loops for ever.
    everything = ifd.read_chain(data, _MAX_PAGES)
    if not everything[0].entries or any(other.next >= len(data) for other in everything):
        raise truncated()
    if _is_raw(data, everything):
        raise raw_file()
    pages = [other for other in everything if not _is_preview(other)] or everything
    directory = pages[0]
    # Microscopes' dialects would make tifffile read and trust much more of the file.
    with tifffile.TiffFile(io.BytesIO(data), is_lsm=False, is_ndpi=False, is_scanimage=False) as file:
        page = file.pages[next(number for number, other in enumerate(everything) if other is directory)].aspage()
        photometric = _checked_photometric(page, options)
        tiff_limits.check_segments(page, data, options)
        samples = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, -1)

    channels = _COLOUR_CHANNELS[photometric]
    # An extra sample of unspecified meaning is a saved selection or a spot colour. One with no entry at all is alpha.
    meanings = [*page.extrasamples, EXTRASAMPLE.UNASSALPHA][: samples.shape[2] - channels]
    alphas = [number for number, meaning in enumerate(meanings) if meaning != EXTRASAMPLE.UNSPECIFIED][:1]
    losses = lost_frames(len(pages), "pages") + lost_low_depth(page.bitspersample)
    found = {
        PREVIEWS: len(pages) < len(everything) or exif.SUBDIRECTORIES in directory.entries,
        SIGNATURE: any(tiff_metadata.C2PA in other.entries for other in everything),
        Loss("its Photoshop layers", serious=True): tiff_metadata.LAYERS in directory.entries,
        Loss("its extra channels", serious=True): samples.shape[2] > channels + len(alphas),
        Loss("its 64-bit precision"): page.bitspersample == 64,
    }
    losses += [loss for loss, present in found.items() if present]
    encoding = Encoding(
        page.compression if page.compression in _KEPT_COMPRESSIONS else Encoding.compression,
        meanings[alphas[0]] if alphas else Encoding.alpha,
    )
    metadata = tiff_metadata.read(data, directory)
    if photometric != PHOTOMETRIC.SEPARATED and not metadata.icc:
        grey = channels == 1 and photometric != PHOTOMETRIC.PALETTE
        metadata = tiff_metadata.with_colorimetry(metadata, directory, grey=grey)
    if samples.shape[2] > channels + len(alphas):
        samples = samples[..., [*range(channels), *(channels + number for number in alphas)]]
    raster = _raster(samples, page, photometric, encoding)
    lossy = page.compression in tiff_limits.JPEG
    return PictureFile(raster, "TIFF", metadata, losses, exif.orientation(metadata.exif), encoding, lossy=lossy)


def encode(raster: Raster, metadata: Metadata, options: EncodeOptions) -> bytes:
    encoding: Encoding = options.encoding or Encoding()
    if options.exact:
        encoding = replace(encoding, alpha=EXTRASAMPLE.UNASSALPHA)
    layout: dict[str, Any] = {"photometric": "rgb" if raster.colour.shape[2] == 3 else "minisblack"}
    samples = raster.colour
    if isinstance(raster.native, Inks):
        samples, layout = raster.native.amounts, {"photometric": "separated"}
    elif isinstance(raster.native, Palette) and raster.alpha is None:
        colours = np.zeros((3, 256), np.uint16)
        colours[:, : len(raster.native.entries)] = raster.native.entries[:, :3].T * np.uint16(257)
        samples, layout = raster.native.indices[..., None], {"photometric": "palette", "colormap": colours}
    if raster.alpha is not None:
        if encoding.alpha == EXTRASAMPLE.ASSOCALPHA:
            samples = quantised(samples * opacity(raster.alpha), samples.dtype)
        samples, layout["extrasamples"] = np.dstack([samples, raster.alpha]), [encoding.alpha]

    predictable = encoding.compression not in (COMPRESSION.NONE, COMPRESSION.PACKBITS) and "colormap" not in layout
    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        samples[..., 0] if samples.shape[2] == 1 else samples,
        byteorder=">" if ifd.byte_order(metadata.exif) == ">" else "<",
        bigtiff=False,
        planarconfig="contig" if samples.shape[2] > 1 else None,
        compression=encoding.compression,
        predictor=predictable and samples.dtype.kind == "u",
        resolution=metadata.dpi,
        software=False,
        metadata=None,
        **layout,
    )
    return tiff_metadata.with_metadata(buffer.getvalue(), metadata)


def _is_preview(directory: ifd.Directory) -> bool:
    return any(flags & 1 for flags in directory.integers(_SUBFILE_TYPE, 1))


def _is_raw(data: bytes, chain: list[ifd.Directory]) -> bool:
    """Most RAW files are TIFFs that open as a small preview, with the sensor's data in a later directory."""
    first = chain[0]
    directories = chain + [ifd.read(data, offset) for offset in first.integers(exif.SUBDIRECTORIES)[:8]]
    kinds = {kind for directory in directories for kind in directory.integers(_PHOTOMETRIC, 1)}
    return _DNG_VERSION in first.entries or bool(kinds & {PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW})


def _checked_photometric(page: tifffile.TiffPage, options: DecodeOptions) -> PHOTOMETRIC:
    """What the page's decoded samples will mean, if it is a page that we can decode."""
    check_size(page.imagelength, page.imagewidth, options.max_pixels)
    photometric = PHOTOMETRIC(page.photometric)
    if photometric == PHOTOMETRIC.YCBCR and page.compression in tiff_limits.JPEG:
        photometric = PHOTOMETRIC.RGB
    if photometric not in _COLOUR_CHANNELS:
        raise PictureError(f"a TIFF in {photometric.name} colour is not read; convert it to RGB")
    if photometric == PHOTOMETRIC.SEPARATED and page.tags.valueof(_INK_SET, 1) != 1:
        raise PictureError("a TIFF in inks other than CMYK is not read; convert it to CMYK or RGB")
    if not _COLOUR_CHANNELS[photometric] <= page.samplesperpixel <= _MAX_CHANNELS or page.imagedepth > 1:
        raise PictureError(f"a TIFF with {page.samplesperpixel} channels and {page.imagedepth} slices is not read")
    if page.dtype is None or not (page.dtype.kind == "f" or (page.dtype.kind in "bu" and page.dtype.itemsize <= 2)):
        raise PictureError(f"a TIFF of {page.dtype} samples is not read; convert it to 8 or 16 unsigned bits")
    if photometric == PHOTOMETRIC.PALETTE and page.bitspersample > 8:
        raise PictureError("a TIFF with a palette of over 256 colours is not read; convert it to RGB")
    return photometric


def _raster(samples: Pixels, page: tifffile.TiffPage, photometric: PHOTOMETRIC, encoding: Encoding) -> Raster:
    channels = _COLOUR_CHANNELS[photometric]
    scaled = checked_samples(samples if samples.dtype.kind == "f" else from_bits(samples, page.bitspersample))
    colour, alpha = scaled[..., :channels], scaled[..., channels] if scaled.shape[2] > channels else None
    if photometric == PHOTOMETRIC.PALETTE:
        colours = np.asarray(page.colormap).T
        colours = colours >> 8 if colours.max() > 255 else colours
        entries = np.column_stack([colours, np.full(len(colours), 255)]).astype(np.uint8)
        raster = Palette(samples[..., 0].astype(np.uint8), entries).raster()
        return raster if alpha is None else Raster(raster.colour, alpha)
    if alpha is not None and encoding.alpha == EXTRASAMPLE.ASSOCALPHA:
        colour = unpremultiplied(colour, alpha)
    if photometric == PHOTOMETRIC.SEPARATED:
        return Inks(colour).raster(alpha)
    return Raster(white_level(colour.dtype) - colour if photometric == PHOTOMETRIC.MINISWHITE else colour, alpha)
