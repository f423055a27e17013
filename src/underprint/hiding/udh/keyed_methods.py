"""Hiding with a keyed model, for each medium: a lossless file, JPEG, or a screen."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from underprint.errors import CapacityError, OptionError, PictureError
from underprint.hiding.contents import Floats, Lane, Parcel, Secret, lost_detail
from underprint.hiding.udh import lattice, screen_search
from underprint.hiding.udh.keyed import MAX_RECIPIENTS, Canvas, Message, Sighting
from underprint.hiding.udh.model_file import KeyedSpec, Model
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.pictures.operations import Size, added, resized, size_of

MAX_PIXELS = 64_000_000
ROBUST_PSNR = 34
SCREEN_SIZE = (128, 128)

_MARGIN, _LEAST_POWER = 0.02, 6


@dataclass(frozen=True)
class KeyedMethod:
    """The secret is encoded without the cover, and added to it. `earlier` are the methods that `reveal` tries first."""

    name: str
    model: Model[KeyedSpec]
    earlier: Sequence[KeyedMethod] = ()

    keyed = True
    max_recipients = MAX_RECIPIENTS

    @property
    def survives_jpeg(self) -> bool:
        return self.model.spec.medium != "file"

    def residual(self, parcels: list[Parcel], size: Size) -> Floats:
        canvas, messages, _ = self._encoded(parcels, size)
        return resized(canvas.residual(messages, self.model.spec.strength)[0], size)

    def hide(self, covers: list[Pixels], parcels: list[Parcel]) -> list[Pixels]:
        if len(covers) > 1:
            raise OptionError(f"{self.name} takes one cover; use sealed for several")
        if covers[0].shape[2] != 3:
            raise PictureError(f"{self.name} needs a colour cover; convert it to RGB, or use sealed")
        canvas, messages, pictures = self._encoded(parcels, size_of(covers[0]))
        container = self._container(covers[0], canvas, messages, pictures)
        for message in messages:
            self._check_readable(covers[0], container, message)
        return [container]

    def reveal(self, containers: list[Pixels], key: Key) -> list[Secret] | None:
        if len(containers) == 1 and (sighting := self.find(containers[0], key)):
            return [self._decoded(containers[0], sighting)]
        return None

    def find(self, container: Pixels, key: Key) -> Sighting | None:
        if not self._takes(container):
            return None
        canvas = self._canvas(size_of(container))
        return canvas.find(resized(container, canvas.size), key)

    @staticmethod
    def _takes(container: Pixels) -> bool:
        return container.shape[2] == 3 and math.prod(size_of(container)) <= MAX_PIXELS

    def _canvas(self, size: Size) -> Canvas:
        return Canvas(self.model, size)

    def _encoded(self, parcels: list[Parcel], size: Size) -> tuple[Canvas, list[Message], list[Pixels]]:
        if math.prod(size) > MAX_PIXELS:
            raise PictureError(f"{self.name} takes covers of up to {MAX_PIXELS // 10**6} megapixels; use sealed")
        if len(parcels) > self.max_recipients:
            raise OptionError(f"{self.name} cannot serve {len(parcels)} recipients; sealed serves the most")
        canvas, messages, pictures = self._canvas(size), [], []
        for index, parcel in enumerate(parcels):
            secret = parcel.secrets[0]
            if isinstance(secret, bytes):
                raise OptionError(f"{self.name} hides only a picture's pixels; use sealed to keep a file exactly")
            if len(parcel.secrets) > 1:
                raise OptionError(f"{self.name} hides one picture for each key; use sealed for several")
            assert parcel.key is not None
            messages.append(canvas.encode(secret, parcel.key, Lane(index, len(parcels))))
            pictures.append(secret)
            if messages[-1].size != size_of(secret):
                parcel.losses.append(lost_detail(secret, messages[-1].size))
        return canvas, messages, pictures

    def _container(self, cover: Pixels, canvas: Canvas, messages: list[Message], pictures: list[Pixels]) -> Pixels:
        return added(cover, resized(canvas.residual(messages, self.model.spec.strength)[0], size_of(cover)))

    def _decoded(self, container: Pixels, sighting: Sighting) -> Secret:
        return self._canvas(size_of(container)).decode(container, sighting)

    def _check_readable(self, cover: Pixels, container: Pixels, message: Message) -> None:
        key, sighting = message.key, self.find(container, message.key)
        readable = sighting is not None and sighting.header.nonce == message.header.nonce
        if any(method.find(container, key) for method in self.earlier) or (not readable and self.find(cover, key)):
            raise OptionError("the cover already holds a secret for this key, which gets in the way; use another")
        if not readable:
            raise CapacityError(f"the cover is too small or too noisy for {self.name}; use a larger one, or sealed")


class JpegMethod(KeyedMethod):
    """Adds a lattice layer, which gives a far better secret for as long as it lasts, and aims at `ROBUST_PSNR`."""

    def find(self, container: Pixels, key: Key) -> Sighting | None:
        canvas = self._canvas(size_of(container))
        if not self._takes(container) or not canvas.holds(Lane()):
            return None
        on_lattice = canvas.header_in(lattice.evidence(container, canvas.window_blocks()).T, key)
        return on_lattice or super().find(container, key)

    def _container(self, cover: Pixels, canvas: Canvas, messages: list[Message], pictures: list[Pixels]) -> Pixels:
        layers = [
            lattice.packed(picture, len(canvas.blocks(message.lane)))
            for picture, message in zip(pictures, messages, strict=True)
        ]
        allowed = 255**2 / 10 ** (ROBUST_PSNR / 10)
        power = (1 - _MARGIN) * allowed - float(np.mean([lattice.mean_square(tier) for tier, _ in layers]))
        while True:
            container = self._layered(cover, canvas, messages, layers, math.sqrt(power))
            excess = cv2.norm(container, np.ascontiguousarray(cover), cv2.NORM_L2SQR) / cover.size - allowed
            # Large areas of pure black or white must be moved off it first, which can cost more than is allowed.
            if excess <= 0 or power == _LEAST_POWER:
                return container
            power = max(_LEAST_POWER, power - 1.5 * excess - _MARGIN * allowed)

    @staticmethod
    def _layered(
        cover: Pixels, canvas: Canvas, messages: list[Message], layers: list[tuple[int, bytes]], strength: float
    ) -> Pixels:
        messages = [
            replace(message, header=replace(message.header, tier=tier))
            for message, (tier, _) in zip(messages, layers, strict=True)
        ]
        residual, headers = canvas.residual(messages, strength)
        container = added(cover, residual)
        for message, header, (tier, content) in zip(messages, headers, layers, strict=True):
            chips = canvas.header_chips(header, message.key, message.lane, lattice.HEADER_COEFFICIENTS)
            layer = lattice.Lattice(message.key, header.nonce, canvas.blocks(message.lane), tier)
            layer.write(container, chips, content)
        return container

    def _decoded(self, container: Pixels, sighting: Sighting) -> Secret:
        blocks, header = self._canvas(size_of(container)).blocks(sighting.lane), sighting.header
        sharp = lattice.Lattice(sighting.key, header.nonce, blocks, header.tier).read(container)
        return super()._decoded(container, sighting) if sharp is None else sharp


class ScreenMethod(KeyedMethod):
    """Works on one fixed grid that is stretched over the cover, since a photo does not tell the cover's size."""

    max_recipients = 1

    def reveal(self, containers: list[Pixels], key: Key) -> list[Secret] | None:
        if (direct := super().reveal(containers, key)) or len(containers) > 1 or containers[0].shape[2] != 3:
            return direct
        for view in screen_search.views(containers[0], self._canvas(SCREEN_SIZE).pilot(key)):
            if secrets := super().reveal([view], key):
                return secrets
        return None

    def _canvas(self, size: Size) -> Canvas:
        return Canvas(self.model, SCREEN_SIZE)

    def _encoded(self, parcels: list[Parcel], size: Size) -> tuple[Canvas, list[Message], list[Pixels]]:
        if min(size) < min(SCREEN_SIZE):
            raise CapacityError(f"{self.name} needs a cover of at least {min(SCREEN_SIZE)} pixels a side")
        return super()._encoded(parcels, size)


def for_model(name: str, model: Model[KeyedSpec], earlier: Sequence[KeyedMethod] = ()) -> KeyedMethod:
    return {"jpeg": JpegMethod, "screen": ScreenMethod}.get(model.spec.medium, KeyedMethod)(name, model, earlier)
