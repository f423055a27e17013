"""Underprint and the open tools that are installed, behind one interface."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from underprint.bench.watermark.common import bench_key
from underprint.pictures import Pixels, quantised
from underprint.watermark.api import detect, mark

PEER_BYTES = 4  # RivaGAN takes no other length


@dataclass(frozen=True)
class Tool:
    """`mark(picture, payload, trial)`, and `read(picture, trial)`, which gives None for "no mark"."""

    payload_bytes: int
    mark: Callable[[Pixels, bytes, int], Pixels]
    read: Callable[[Pixels, int], bytes | None]


def underprint_tool(payload_bytes: int, psnr: float | None = None, effort: int | None = None) -> Tool:
    """With a new key for every five trials. A bare mark, or one whose payload is lost, reads as no bytes."""

    def marked(picture: Pixels, payload: bytes, trial: int) -> Pixels:
        return mark(picture, bench_key(trial // 5), payload=payload or None, psnr=psnr, effort=effort)

    def read(picture: Pixels, trial: int) -> bytes | None:
        result = detect(picture, bench_key(trial // 5))
        return (result.payload if isinstance(result.payload, bytes) else b"") if result.found else None

    return Tool(payload_bytes, marked, read)


def installed_peers() -> dict[str, Tool]:
    """The methods of invisible-watermark and blind-watermark, as far as they are installed."""
    peers: dict[str, Tool] = {}
    if importlib.util.find_spec("imwatermark"):
        peers |= {method: _invisible_watermark(method) for method in ("dwtDct", "dwtDctSvd", "rivaGan")}
    if importlib.util.find_spec("blind_watermark"):
        peers["blind-watermark"] = _blind_watermark()
    return peers


def _peer(embed: Callable[[Pixels, Pixels], Pixels], extract: Callable[[Pixels], object]) -> Tool:
    """The peers take BGR and bits, and cannot say "no mark"."""

    def marked(picture: Pixels, payload: bytes, _: int) -> Pixels:
        bgr = embed(picture[..., ::-1].copy(), np.unpackbits(np.frombuffer(payload, np.uint8)))
        return quantised(bgr[..., ::-1].astype(np.float32), np.uint8)

    def read(picture: Pixels, _: int) -> bytes | None:
        try:
            return np.packbits(np.asarray(extract(picture[..., ::-1].copy()), bool)).tobytes()
        except (RuntimeError, AssertionError):  # too small for them
            return None

    return Tool(PEER_BYTES, marked, read)


def _invisible_watermark(method: str) -> Tool:
    library = importlib.import_module("imwatermark")
    if method == "rivaGan":
        library.WatermarkEncoder.loadModel()

    def embed(bgr: Pixels, bits: Pixels) -> Pixels:
        encoder = library.WatermarkEncoder()
        encoder.set_watermark("bits", bits.tolist())
        return np.asarray(encoder.encode(bgr, method))

    return _peer(embed, lambda bgr: library.WatermarkDecoder("bits", 8 * PEER_BYTES).decode(bgr, method))


def _blind_watermark() -> Tool:
    with contextlib.redirect_stdout(io.StringIO()):  # it prints a greeting
        library = importlib.import_module("blind_watermark")
        library.bw_notes.close()

    def embed(bgr: Pixels, bits: Pixels) -> Pixels:
        marker = library.WaterMark()
        marker.read_img(img=bgr)
        marker.read_wm(bits.astype(bool), mode="bit")
        return np.asarray(marker.embed())

    return _peer(embed, lambda bgr: library.WaterMark().extract(embed_img=bgr, wm_shape=8 * PEER_BYTES, mode="bit"))
