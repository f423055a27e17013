"""Secrets to bytes within a budget, and back. A file is kept exactly; a picture as well as the budget allows."""

from __future__ import annotations

import math
import struct
import zlib
from collections.abc import Callable
from functools import partial

import numpy as np

from underprint import pictures
from underprint.errors import CapacityError, PictureError
from underprint.hiding.contents import MAX_FILE_BYTES, FoundSecret, Recipient, Secret, SecretFile, lost_detail
from underprint.hiding.names import MAX_NAME_BYTES, safe_name
from underprint.pictures import Pixels, Raster
from underprint.pictures.operations import Size, resized, size_of
from underprint.pictures.pillow_images import saved
from underprint.pictures.raster import check_size

_SHAPE = struct.Struct(">BII")  # a picture's channels, height and width; for a file 0, its name's length and 0
# Deflate's preset dictionary: the boxes that open an AVIF, which would otherwise take 275 bytes of a tiny budget.
_AVIF_BOXES = (
    b"\0\0\0 ftypavif\0\0\0\0avifmif1miafMA1A\0\0\0\xebmeta\0\0\0\0\0\0\0!hdlr\0\0\0\0\0\0\0\0pict\0\0\0\0\0\0\0\0\0\0"
    b"\0\0\0\0\0\0\x0epitm\0\0\0\0\0\1\0\0\0\x1eiloc\0\0\0\0D\0\0\1\0\1\0\0\0\1\0\0\1\x13\0\0\1\0\0\0\0(iinf\0\0\0\0\0\1"
    b"\0\0\0\x1ainfe\2\0\0\0\0\1\0\0av01Color\0\0\0\0jiprp\0\0\0Kipco\0\0\0\x14ispe\0\0\0\0\0\0\0@\0\0\0@\0\0\0\x10pixi"
    b"\0\0\0\0\3\x08\x08\x08\0\0\0\x0cav1C\x81 \0\0\0\0\0\x13colrnclx\0\1\0\r\0\6\x80\0\0\0\x17ipma\0\0\0\0\0\0\0\1\0\1"
    b"\4\1\2\x83\4\0\0\1\0mdat\x12\0\n\t8\x15\x7f\xfd\xa4\x044\x1a@2"
)
_RAW_DEFLATE = -15
_STORED_BLOCK, _STORED_BLOCK_HEADER = 16000, 5  # what zlib adds to bytes that do not compress
_CHUNK_BYTES = 2**20
_LOWEST_QUALITY, _HIGHEST_QUALITY = 8, 99
_SAMPLE_PIXELS, _SAMPLE_ROWS = 2**17, 32
_MAX_SIDE, _MIN_PIXELS = 16383, 16 * 16
_PIXELS_PER_BYTE = 128  # no photo is worth coding at under a sixteenth of a bit per pixel
_QUICK_PIXELS = 2**20
_JPEG_BITS_PER_PIXEL = 3
_USUAL_SLOPE = 0.035  # how the logarithm of the size grows with each point of quality
_FULL_ENOUGH = 0.94


def pack_all(
    recipient: Recipient,
    most: int,
    budget: Callable[[int, int], int] | None = None,
    *,
    remedy: str,
    pixels_per_byte: int = _PIXELS_PER_BYTE,
) -> bytes:
    """Files take what they need of `most` bytes; pictures share the rest by area, and pass on what they spare.

    Args:
        budget: fewer bytes to fill, given the files' packed size and the pictures' pixels.
        remedy: what the user can do if a file does not fit.
        pixels_per_byte: a picture with more is shrunk first.
    """
    packed: dict[int, bytes] = {}
    pixels: dict[int, Pixels] = {}
    for index, secret in enumerate(recipient.secrets):
        left = most - sum(map(len, packed.values()))
        if not isinstance(secret, SecretFile):
            pixels[index] = secret
        elif file := pack_file(secret, left):
            packed[index] = file
        else:
            raise _too_large(secret, left, remedy)
    areas = {index: math.prod(size_of(picture)) for index, picture in pixels.items()}
    total = budget(sum(map(len, packed.values())), sum(areas.values())) if budget else most
    for index in sorted(areas, key=areas.__getitem__):
        share = (total - sum(map(len, packed.values()))) * areas[index] // sum(areas.values())
        packed[index], stored = pack_picture(pixels[index], share, pixels_per_byte)
        if stored:
            recipient.losses.append(lost_detail(pixels[index], stored))
        del areas[index]
    return b"".join(packed[index] for index in sorted(packed))


def _too_large(file: SecretFile, budget: int, remedy: str) -> CapacityError:
    name = safe_name(file.name)
    overhead = _SHAPE.size + len(name.encode()) + _STORED_BLOCK_HEADER * (1 + budget // _STORED_BLOCK)
    return CapacityError(
        f"{name or 'the secret'} is too large: {max(budget - overhead, 0)} bytes would fit, or more if they compress",
        hint=remedy,
    )


def pack_file(file: SecretFile, budget: int) -> bytes | None:
    """`file` deflated, or None as soon as that is seen not to fit."""
    content, name = file.data, safe_name(file.name).encode()
    deflater = zlib.compressobj(wbits=_RAW_DEFLATE, zdict=_AVIF_BOXES)
    packed = bytearray(deflater.compress(_SHAPE.pack(0, len(name), 0) + name))
    for start in range(0, len(content), _CHUNK_BYTES):
        packed += deflater.compress(content[start : start + _CHUNK_BYTES])
        if len(packed) > budget:
            return None
    packed += deflater.flush()
    return bytes(packed) if len(packed) <= budget else None


def pack_picture(pixels: Pixels, budget: int, pixels_per_byte: int = _PIXELS_PER_BYTE) -> tuple[bytes, Size | None]:
    """The best of `pixels` that fits, and the size at which it is compressed; None if it fits without loss."""
    height, width, channels = pixels.shape
    shape = _SHAPE.pack(channels, height, width)
    scale = min(1, _MAX_SIDE / max(height, width), math.sqrt(max(budget, 0) * pixels_per_byte / (height * width)))
    if max(height, width) <= _MAX_SIDE and (packed := _fitted(pixels, budget, shape, _lossless, range(1))):
        return packed, None
    while scale == 1 or height * width * scale**2 >= _MIN_PIXELS:
        smaller = resized(pixels, (max(1, int(height * scale)), max(1, int(width * scale))))
        qualities = range(_LOWEST_QUALITY, _HIGHEST_QUALITY + 1)
        if packed := _fitted(smaller, budget, shape, _lossy_coder(smaller, budget), qualities):
            return packed, size_of(smaller)
        scale *= 0.75
    raise CapacityError(
        f"a {width}x{height} secret cannot be brought down to {max(budget, 0)} bytes; use a larger cover"
    )


def unpack(packed: bytes, count: int | None = None) -> list[FoundSecret]:
    """The secrets that follow one another in `packed`, or its first `count`."""
    secrets: list[FoundSecret] = []
    while packed and len(secrets) != count:
        length = _inflated(packed)[1]
        secrets.append(FoundSecret(partial(_decoded, packed[:length])))
        packed = packed[length:]
    return secrets


def _inflated(packed: bytes) -> tuple[bytes, int]:
    """The first secret's content, and how much of `packed` it took."""
    inflater = zlib.decompressobj(_RAW_DEFLATE, _AVIF_BOXES)
    try:
        item = inflater.decompress(packed, _SHAPE.size + MAX_NAME_BYTES + MAX_FILE_BYTES + 1)
    except zlib.error as error:
        raise PictureError("the hidden secret is malformed") from error
    if not inflater.eof or len(item) < _SHAPE.size or item[0] > 4:
        raise PictureError("the hidden secret is malformed or too large")
    return item, len(packed) - len(inflater.unused_data)


def _decoded(packed: bytes, max_pixels: int) -> Secret:
    item = _inflated(packed)[0]
    channels, height, width = _SHAPE.unpack_from(item)
    if not channels:
        end = _SHAPE.size + height
        if height > MAX_NAME_BYTES or end > len(item):
            raise PictureError("the hidden secret is malformed")
        return SecretFile(item[end:], safe_name(item[_SHAPE.size : end].decode(errors="replace")))
    check_size(height, width, max_pixels)
    raster = pictures.read(item[_SHAPE.size :], max_pixels=max_pixels).raster
    # Codecs turn grey into RGB, and drop an alpha that is all opaque.
    pixels = raster.colour[..., : 1 if channels < 3 else 3]
    if channels in (2, 4):
        pixels = np.dstack([pixels, np.full_like(pixels[..., 0], 255) if raster.alpha is None else raster.alpha])
    return resized(pixels, (height, width))


_Coder = Callable[[Raster, int], bytes]


def _lossless(raster: Raster, _: int) -> bytes:
    effort = 4 if raster.colour[..., 0].size <= 128 * 128 else 1
    return saved(raster, "WEBP", lossless=True, exact=True, method=effort, quality=10)


def _lossy_coder(pixels: Pixels, budget: int) -> _Coder:
    """AVIF, but for a large picture with bytes to spare, where JPEG looks the same and is many times as fast."""
    count = math.prod(size_of(pixels))
    if count > _QUICK_PIXELS and pixels.shape[2] in (1, 3) and 8 * budget >= _JPEG_BITS_PER_PIXEL * count:
        return lambda raster, quality: saved(raster, "JPEG", quality=quality, subsampling="4:4:4")
    speed = 6 if count <= _SAMPLE_PIXELS else 8 if count <= _QUICK_PIXELS else 9
    options = {"speed": speed, "subsampling": "4:4:4", "advanced": {"tune": "psnr"}}
    return lambda raster, quality: saved(raster, "AVIF", quality=quality, **options)


def _fitted(pixels: Pixels, budget: int, shape: bytes, coder: _Coder, qualities: range) -> bytes | None:
    """`pixels` at about the highest of `qualities` that fits. A large picture is judged by a sample of its rows."""

    def coded(part: Pixels, quality: int) -> bytes:
        content = coder(Raster.from_channels(part), quality)
        deflater = zlib.compressobj(9 if len(content) < _CHUNK_BYTES else 0, wbits=_RAW_DEFLATE, zdict=_AVIF_BOXES)
        return deflater.compress(shape + content) + deflater.flush()

    stride = math.ceil(math.prod(size_of(pixels)) / _SAMPLE_PIXELS)
    stride = max(1, min(stride, len(pixels) // (4 * _SAMPLE_ROWS)))
    sample = pixels[np.arange(len(pixels)) // _SAMPLE_ROWS % stride == stride // 2]
    allowed = budget * len(sample) / len(pixels)
    while qualities:
        if not (found := _filling(partial(coded, sample), qualities, allowed)):
            return None
        index, best = found
        whole = best if stride == 1 else coded(pixels, qualities[index])
        if len(whole) <= budget:
            return whole
        allowed, qualities = 0.97 * len(best) * budget / len(whole), qualities[:index]
    return None


def _filling(coded: Callable[[int], bytes], qualities: range, allowed: float) -> tuple[int, bytes] | None:
    """The index of a quality that all but fills `allowed`, and its bytes. Sizes grow about exponentially."""
    best, low, high = None, 0, len(qualities)
    index, slope, last = 2 * high // 3, _USUAL_SLOPE, None
    while low < high:
        trial = coded(qualities[index])
        if len(trial) > allowed:
            high = index
        elif len(trial) < _FULL_ENOUGH * allowed:
            best, low = (index, trial), index + 1
        else:
            return index, trial
        excess = math.log(len(trial) / (math.sqrt(_FULL_ENOUGH) * max(allowed, 1)))
        if last:
            slope = max((excess - last[1]) / (index - last[0]), _USUAL_SLOPE / 4)
        last, index = (index, excess), min(max(low, round(index - excess / slope)), high - 1)
    return best
