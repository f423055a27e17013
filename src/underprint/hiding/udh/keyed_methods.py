"""Hiding with a keyed model, for each medium: a lossless file, JPEG, or a screen."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from underprint.errors import CapacityError, OptionError, PictureError
from underprint.hiding.contents import Floats, FoundSecret, Recipient, SecretFile, Share, already_holds, lost_detail
from underprint.hiding.udh import lattice, screen_search, size_tag
from underprint.hiding.udh.keyed import MAX_RECIPIENTS, BlockCodec, EncodedSecret, FoundHeader
from underprint.hiding.udh.model_file import KeyedSpec, Model
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.pictures.operations import Size, added, resized, size_of

MAX_PIXELS = 64_000_000
ROBUST_PSNR = 34
SCREEN_SIZE = (128, 128)

_MARGIN, _LEAST_POWER = 0.02, 6

Finder = Callable[[Pixels, Key], object]


@dataclass(frozen=True)
class KeyedMethod:
    """The secret is encoded without the cover, and added to it. `earlier` look for what `reveal` would find first."""

    name: str
    model: Model[KeyedSpec]
    earlier: Sequence[Finder] = ()
    max_pixels: int = MAX_PIXELS

    needs_opaque_cover = False
    keyed = True
    max_recipients = MAX_RECIPIENTS

    @property
    def survives_jpeg(self) -> bool:
        return self.model.spec.medium != "file"

    def residual(self, recipients: list[Recipient], size: Size) -> Floats:
        codec, messages, _ = self._encoded(recipients, size)
        return resized(codec.residual(messages, self.model.spec.strength)[0], size)

    def hide(self, covers: list[Pixels], recipients: list[Recipient]) -> list[Pixels]:
        if len(covers) > 1:
            raise OptionError(f"{self.name} takes one cover; use sealed for several")
        if covers[0].shape[2] != 3:
            raise PictureError(f"{self.name} needs a colour cover; convert it to RGB, or use sealed")
        codec, messages, pictures = self._encoded(recipients, size_of(covers[0]))
        container = self._container(covers[0], codec, messages, pictures)
        for message in messages:
            self._check_readable(covers[0], container, message)
        return [container]

    def reveal(self, containers: list[Pixels], key: Key) -> list[FoundSecret] | None:
        if len(containers) == 1 and (found := self.find(containers[0], key)):
            return [self._decoded(containers[0], found)]
        return None

    def find(self, container: Pixels, key: Key) -> FoundHeader | None:
        if not self._takes(container):
            return None
        codec = self._codec(size_of(container))
        return codec.find(resized(container, codec.size), key)

    @staticmethod
    def _takes(container: Pixels) -> bool:
        return container.shape[2] == 3 and math.prod(size_of(container)) <= MAX_PIXELS

    def _codec(self, size: Size) -> BlockCodec:
        return BlockCodec(self.model, size)

    def _encoded(self, recipients: list[Recipient], size: Size) -> tuple[BlockCodec, list[EncodedSecret], list[Pixels]]:
        if math.prod(size) > MAX_PIXELS:
            raise PictureError(f"{self.name} takes covers of up to {MAX_PIXELS // 10**6} megapixels; use sealed")
        if len(recipients) > self.max_recipients:
            raise OptionError(f"{self.name} cannot serve {len(recipients)} recipients; sealed serves the most")
        codec, messages, pictures = self._codec(size), [], []
        for index, recipient in enumerate(recipients):
            secret = recipient.secrets[0]
            if isinstance(secret, SecretFile):
                raise OptionError(f"{self.name} hides only a picture's pixels; use sealed or robust for a file")
            if len(recipient.secrets) > 1:
                raise OptionError(f"{self.name} hides one picture for each key; use sealed for several")
            assert recipient.key is not None
            messages.append(codec.encode(secret, recipient.key, Share(index, len(recipients))))
            pictures.append(secret)
            if messages[-1].size != size_of(secret):
                recipient.losses.append(lost_detail(secret, messages[-1].size))
        return codec, messages, pictures

    def _container(
        self, cover: Pixels, codec: BlockCodec, messages: list[EncodedSecret], pictures: list[Pixels]
    ) -> Pixels:
        return added(cover, resized(codec.residual(messages, self.model.spec.strength)[0], size_of(cover)))

    def _decoded(self, container: Pixels, found: FoundHeader) -> FoundSecret:
        return FoundSecret(partial(self._codec(size_of(container)).decode, container, found))

    def _check_readable(self, cover: Pixels, container: Pixels, message: EncodedSecret) -> None:
        key, found = message.key, self.find(container, message.key)
        readable = found is not None and found.header.nonce == message.header.nonce
        if any(find(container, key) for find in self.earlier) or (not readable and self.find(cover, key)):
            raise already_holds()
        if not readable:
            raise CapacityError(f"the cover is too small or too noisy for {self.name}; use a larger one, or sealed")


class JpegMethod(KeyedMethod):
    """Adds a lattice layer, which gives a far better secret for as long as it lasts, and aims at `ROBUST_PSNR`."""

    def reveal(self, containers: list[Pixels], key: Key) -> list[FoundSecret] | None:
        if (direct := super().reveal(containers, key)) or len(containers) > 1 or containers[0].shape[2] != 3:
            return direct
        size = size_tag.original_size(containers[0])
        if size is None or math.prod(size) > self.max_pixels:
            return None
        return super().reveal([cv2.resize(containers[0], size[::-1], interpolation=cv2.INTER_LANCZOS4)], key)

    def find(self, container: Pixels, key: Key) -> FoundHeader | None:
        codec = self._codec(size_of(container))
        if not self._takes(container) or not codec.holds(Share()):
            return None
        on_lattice = codec.header_in(lattice.soft_chips(container, codec.window_blocks()).T, key)
        return on_lattice or super().find(container, key)

    def _container(
        self, cover: Pixels, codec: BlockCodec, messages: list[EncodedSecret], pictures: list[Pixels]
    ) -> Pixels:
        layers = [
            lattice.packed(picture, len(codec.blocks(message.share)))
            for picture, message in zip(pictures, messages, strict=True)
        ]
        allowed = 255**2 / 10 ** (ROBUST_PSNR / 10)
        power = (1 - _MARGIN) * allowed - size_tag.MEAN_SQUARE
        power -= float(np.mean([lattice.mean_square(tier) for tier, _ in layers]))
        while True:
            container = self._layered(cover, codec, messages, layers, math.sqrt(power))
            excess = cv2.norm(container, np.ascontiguousarray(cover), cv2.NORM_L2SQR) / cover.size - allowed
            # Large areas of pure black or white must be moved off it first, which can cost more than is allowed.
            if excess <= 0 or power == _LEAST_POWER:
                return container
            power = max(_LEAST_POWER, power - 1.5 * excess - _MARGIN * allowed)

    @staticmethod
    def _layered(
        cover: Pixels,
        codec: BlockCodec,
        messages: list[EncodedSecret],
        layers: list[tuple[int, bytes]],
        strength: float,
    ) -> Pixels:
        messages = [
            replace(message, header=replace(message.header, tier=tier))
            for message, (tier, _) in zip(messages, layers, strict=True)
        ]
        residual, headers = codec.residual(messages, strength)
        container = size_tag.write(added(cover, residual).clip(lattice.HEADROOM, 255 - lattice.HEADROOM))
        for message, header, (tier, content) in zip(messages, headers, layers, strict=True):
            chips = codec.header_chips(header, message.key, message.share, lattice.HEADER_COEFFICIENTS)
            layer = lattice.Lattice(message.key, header.nonce, codec.blocks(message.share), tier)
            layer.write(container, chips, content)
        return container

    def _decoded(self, container: Pixels, found: FoundHeader) -> FoundSecret:
        blocks, header = self._codec(size_of(container)).blocks(found.share), found.header
        sharp = lattice.Lattice(found.key, header.nonce, blocks, header.tier).read(container)
        return sharp or replace(super()._decoded(container, found), coarse=True)


class ScreenMethod(KeyedMethod):
    """Works on one fixed grid that is stretched over the cover, since a photo does not tell the cover's size."""

    max_recipients = 1

    def reveal(self, containers: list[Pixels], key: Key) -> list[FoundSecret] | None:
        if (direct := super().reveal(containers, key)) or len(containers) > 1 or containers[0].shape[2] != 3:
            return direct
        for view in screen_search.views(containers[0], self._codec(SCREEN_SIZE).pilot(key)):
            if secrets := super().reveal([view], key):
                return secrets
        return None

    def _codec(self, size: Size) -> BlockCodec:
        return BlockCodec(self.model, SCREEN_SIZE)

    def _encoded(self, recipients: list[Recipient], size: Size) -> tuple[BlockCodec, list[EncodedSecret], list[Pixels]]:
        if min(size) < min(SCREEN_SIZE):
            raise CapacityError(f"{self.name} needs a cover of at least {min(SCREEN_SIZE)} pixels a side")
        return super()._encoded(recipients, size)


def for_model(
    name: str, model: Model[KeyedSpec], earlier: Sequence[Finder] = (), max_pixels: int = MAX_PIXELS
) -> KeyedMethod:
    kind = {"jpeg": JpegMethod, "screen": ScreenMethod}.get(model.spec.medium, KeyedMethod)
    return kind(name, model, earlier, min(max_pixels, MAX_PIXELS))
