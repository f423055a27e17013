"""The open watermarking tools that are installed."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import io
from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from underprint.bench.watermark.tools import Bits, Watermark
from underprint.errors import CapacityError
from underprint.pictures import Pixels, quantised


def installed_peers() -> dict[str, Watermark]:
    """The methods of invisible-watermark and blind-watermark, as far as they are installed."""
    peers: dict[str, Watermark] = {}
    if importlib.util.find_spec("imwatermark"):
        peers |= {method: _InvisibleWatermark(method) for method in ("dwtDct", "dwtDctSvd", "rivaGan")}
    if importlib.util.find_spec("blind_watermark"):
        peers["blind-watermark"] = _BlindWatermark()
    return peers


class _Peer(ABC):
    """The peers take BGR, cannot say "no mark", and raise plain errors on a picture that is too small."""

    bits = 32  # RivaGAN takes no other length
    _too_small: type[Exception]

    @abstractmethod
    def _embed(self, bgr: Pixels, bits: Bits) -> Any: ...

    @abstractmethod
    def _extract(self, bgr: Pixels) -> Any: ...

    def embed(self, picture: Pixels, bits: Bits) -> Pixels:
        try:
            return quantised(np.asarray(self._embed(picture[..., ::-1].copy(), bits), np.float32)[..., ::-1], np.uint8)
        except self._too_small as error:
            raise CapacityError(str(error)) from error

    def extract(self, picture: Pixels) -> ArrayLike | None:
        try:
            return np.asarray(self._extract(picture[..., ::-1].copy()), bool)
        except self._too_small:
            return None


@dataclass(frozen=True)
class _InvisibleWatermark(_Peer):
    method: str
    _too_small = RuntimeError

    def _embed(self, bgr: Pixels, bits: Bits) -> Any:
        encoder = _invisible_watermark(self.method).WatermarkEncoder()
        encoder.set_watermark("bits", bits.tolist())
        return encoder.encode(bgr, self.method)

    def _extract(self, bgr: Pixels) -> Any:
        return _invisible_watermark(self.method).WatermarkDecoder("bits", self.bits).decode(bgr, self.method)


class _BlindWatermark(_Peer):
    _too_small = AssertionError

    def _embed(self, bgr: Pixels, bits: Bits) -> Any:
        marker = _blind_watermark().WaterMark()
        marker.read_img(img=bgr)
        marker.read_wm(bits.astype(bool), mode="bit")
        return marker.embed()

    def _extract(self, bgr: Pixels) -> Any:
        return _blind_watermark().WaterMark().extract(embed_img=bgr, wm_shape=self.bits, mode="bit")


@functools.cache
def _invisible_watermark(method: str) -> ModuleType:
    library = importlib.import_module("imwatermark")
    if method == "rivaGan":
        library.WatermarkEncoder.loadModel()
    return library


@functools.cache
def _blind_watermark() -> ModuleType:
    with contextlib.redirect_stdout(io.StringIO()):  # it prints a greeting
        library = importlib.import_module("blind_watermark")
        library.bw_notes.close()
    return library
