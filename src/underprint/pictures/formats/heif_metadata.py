"""What the items and properties of an AVIF or HEIC say about its picture."""

from __future__ import annotations

import struct
from dataclasses import replace

import numpy as np

from underprint.pictures import colour
from underprint.pictures.boxes import walk
from underprint.pictures.formats.heif_boxes import XMP_TYPE, Container, Item
from underprint.pictures.formats.heif_coding import ALPHA
from underprint.pictures.metadata import Metadata, dpi_for_aspect, exif
from underprint.pictures.orientation import turned_pixels
from underprint.pictures.picture_file import PREVIEWS, SIGNATURE, VIDEO, Loss, lost_frames
from underprint.pictures.raster import Pixels

GAIN_MAP = Loss("its HDR gain map")

_C2PA_UUID = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
_PICTURES = (b"av01", b"hvc1", b"grid", b"iden", b"iovl", b"jpeg")
_PATH_TO_FRAME_COUNT = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsz")


def read(container: Container) -> Metadata:
    picture = container.items[container.primary]
    about = container.pointing_to(container.primary, b"cdsc").values()
    block = next((item.content for item in about if item.kind == b"Exif"), b"")
    icc, codes = picture.find(b"colr", (b"prof", b"rICC"))[4:], colour_codes(container)
    # Here a profile overrules the codes, and in a PNG the codes would overrule the profile.
    is_overruled = bool(icc) and codes is not None and codes[1] in (*colour.SRGB_TRANSFERS, *colour.GAMMAS)
    light, display, aspect = picture.find(b"clli"), picture.find(b"mdcv"), picture.find(b"pasp")
    return Metadata(
        icc=icc,
        exif=block[4 + int.from_bytes(block[:4]) :].removeprefix(exif.PREFIX),
        xmp=xmp_of(container, container.primary),
        cicp=codes[:2] if codes and not is_overruled else None,
        light_level=struct.unpack_from(">HH", light) if light else None,
        mastering_display=display[8:12] + display[:8] + display[12:],  # red goes from last to first
        dpi=dpi_for_aspect(*struct.unpack_from(">II", aspect)) if aspect else None,
    )


def add(container: Container, metadata: Metadata) -> None:
    """Put `metadata` into a container that has none."""
    properties, display = container.items[container.primary].properties, metadata.mastering_display
    if metadata.icc:
        properties.append((b"colr", b"prof" + metadata.icc))
    if metadata.light_level:
        properties.append((b"clli", struct.pack(">HH", *(min(round(level), 65535) for level in metadata.light_level))))
    if display:
        properties.append((b"mdcv", display[4:12] + display[:4] + display[12:]))
    if metadata.pixel_aspect != 1:
        properties.append((b"pasp", struct.pack(">II", round(10_000 * metadata.pixel_aspect), 10_000)))
    for item in (
        Item(b"Exif", content=metadata.exif and bytes(4) + metadata.exif),
        Item(b"mime", b"\0" + XMP_TYPE + b"\0", metadata.whole_xmp),
    ):
        if item.content:
            container.items[max(container.items) + 1] = replace(item, references={b"cdsc": [container.primary]})


def xmp_of(container: Container, number: int) -> bytes:
    about = container.pointing_to(number, b"cdsc").values()
    return next((item.content for item in about if item.kind == b"mime" and XMP_TYPE in item.description), b"")


def coding_property(container: Container, kind: bytes, prefix: bytes = b"") -> bytes:
    """A property of the picture or, since a grid may leave it to them, of its tiles."""
    picture = container.items[container.primary]
    tile = container.items[picture.references.get(b"dimg", [container.primary])[0]]
    return picture.find(kind, prefix) or tile.find(kind, prefix)


def colour_codes(container: Container) -> tuple[int, int, int] | None:
    """Primaries, transfer function and matrix, as ITU-T H.273 numbers them."""
    content = coding_property(container, b"colr", b"nclx")
    return struct.unpack_from(">HHH", content, 4) if content else None


def cropped(pixels: Pixels, picture: Item) -> Pixels:
    """The clean aperture, which is all that a viewer shows."""
    if not (aperture := picture.find(b"clap")):
        return pixels
    fractions = struct.iter_unpack(">iI", aperture[:32])
    width, height, right, down = (above / below for above, below in fractions)
    top, left = round((len(pixels) - height) / 2 + down), round((pixels.shape[1] - width) / 2 + right)
    shown = pixels[max(top, 0) : max(top + round(height), 0), max(left, 0) : max(left + round(width), 0)]
    if not shown.size:
        raise ValueError("its crop lies outside the picture")
    return shown


def orientation(picture: Item) -> int:
    """The EXIF orientation that its rotation and mirroring amount to. Its own EXIF does not count."""
    stored = shown = np.arange(6, dtype=np.uint8).reshape(2, 3)
    for kind, content in picture.properties:
        if kind == b"irot":
            shown = np.rot90(shown, content[0] % 4)
        elif kind == b"imir":
            shown = np.flip(shown, content[0] % 2)
    return next(number for number in range(1, 9) if np.array_equal(turned_pixels(stored, number), shown))


def losses(container: Container) -> list[Loss]:
    """What the file holds besides its first picture, that one's alpha and its metadata."""
    items = container.items
    layers = [name for item in items.values() if (name := item.find(b"auxC")) and not ALPHA.search(name)]
    found = {
        SIGNATURE: any(kind == b"uuid" and content.startswith(_C2PA_UUID) for kind, content in container.top),
        VIDEO: any(kind == b"mpvd" for kind, _ in container.top),
        GAIN_MAP: any(item.kind == b"tmap" for item in items.values()) or any(b"gainmap" in name for name in layers),
        Loss("its depth map or mattes"): any(b"gainmap" not in name for name in layers),
        PREVIEWS: any(b"thmb" in item.references for item in items.values()),
    }
    parts = {part for item in items.values() for part in item.references.get(b"dimg", ())}
    others = [
        item
        for number, item in items.items()
        if item.kind in _PICTURES and number != container.primary and number not in parts
        if not (item.hidden or item.references.keys() & {b"auxl", b"thmb"})
    ]
    more = lost_frames(_frame_count(container)) or lost_frames(1 + len(others), "pictures")
    return more + [loss for loss, present in found.items() if present]


def _frame_count(container: Container) -> int:
    content = dict(container.top).get(_PATH_TO_FRAME_COUNT[0], b"")
    for name in _PATH_TO_FRAME_COUNT[1:]:
        content = next((inner for kind, inner in walk(content) if kind == name), b"")
    return int.from_bytes(content[8:12])
