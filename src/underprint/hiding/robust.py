"""The `robust` method: compress to fit, encrypt, and write into a thumbnail of the cover's brightness."""

from __future__ import annotations

import math
import secrets
import struct
from collections.abc import Iterator

import numpy as np

from underprint.errors import CapacityError, NothingHiddenError, OptionError, PictureError
from underprint.hiding import nearest_neighbour, packing
from underprint.hiding.contents import FoundSecret, Recipient, already_holds
from underprint.hiding.crypto import TAG_BYTES, Cipher
from underprint.hiding.ldpc import LdpcCode
from underprint.hiding.spectrum import Channel, Spectrum
from underprint.hiding.thumbnail_lattice import ThumbnailLattice
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.pictures.operations import Size, size_of

VERSION = 2

# The format. A level is a number of blocks and a strength, in the order in which a writer tries them. Full strength is
# 40 dB. A short secret is fainter if the cover is large enough, and still outlasts a long one.
_FULL = 2.55
_LEVELS = (
    (18, 1.5), (18, _FULL), (36, 1.5), (36, _FULL), (72, 1.6), (72, _FULL), (144, 2.0), (144, _FULL),
    (288, _FULL), (576, _FULL), (1152, _FULL),
)  # fmt: skip
_NONCE_BYTES = 16
_HEADER = struct.Struct(f">B{_NONCE_BYTES}sH")  # version, nonce, length of the packed secrets
_WIDEST_SHAPE = 8  # about 19 to 1

# The writer's and reader's choices.
# The squared change for each chip that outlasts JPEG 70 at the cover's own size, and that which leaves some to spare.
_LEAST_ENERGY, _AMPLE_ENERGY = 48, 150
_PIXELS_PER_BYTE = 16  # in so few bytes, a small picture coded with care beats a large one coded in the same time
_SHAPE_DOUBT = 0.06  # rounding a resized picture's sides changes its proportions by up to about 2%


def hide(covers: list[Pixels], recipients: list[Recipient]) -> list[Pixels]:
    if len(covers) > 1 or len(recipients) > 1:
        raise OptionError("robust takes one cover and one key; make a container for each, or use sealed and a PNG")
    (cover,), (recipient,), key = covers, recipients, recipients[0].key
    assert key is not None
    lattices = _writable(size_of(cover), key)
    if is_in(cover, key):
        raise already_holds()
    remedy = "shorten it" if math.prod(lattices[-1].grid) >= _LEVELS[-1][0] else "use a larger cover"
    packed = packing.pack_all(
        recipient,
        _room(lattices[-1]),
        remedy=f"{remedy}, or use sealed and send a PNG as a file",
        pixels_per_byte=_PIXELS_PER_BYTE,
    )
    lattice = next(lattice for lattice in lattices if _room(lattice) >= len(packed))
    plain = _HEADER.pack(VERSION, secrets.token_bytes(_NONCE_BYTES), len(packed)) + packed.ljust(_room(lattice), b"\0")
    sealed, brightness = Cipher(key, "robust/body").encrypt(plain), Channel.brightness(cover)
    headroom = round(lattice.strength)  # at black and white, half of the change would be clipped
    return [lattice.write(np.clip(cover, headroom, 255 - headroom), brightness, _code(lattice).encode(sealed))]


def reveal(containers: list[Pixels], key: Key) -> list[FoundSecret] | None:
    """The secrets for `key`; None if there is no sign of any."""
    if len(containers) > 1 or not (found := list(_present(containers[0], key))):
        return None
    for reading in _readings(containers[0], found):
        if plain := Cipher(key, "robust/body").decrypt(reading):
            version, _, length = _HEADER.unpack_from(plain)
            if version != VERSION:
                raise PictureError(f"the secret is hidden in format {version}; upgrade Underprint to read it")
            return packing.unpack(plain[_HEADER.size :][:length])
    raise NothingHiddenError(
        "nothing here can be read: a secret was hidden for this key, but the picture was shrunk or edited too much"
    )


def is_in(picture: Pixels, key: Key) -> bool:
    """Whether `picture` shows signs of a secret for `key`, readable or not."""
    return any(_present(picture, key))


def _readings(picture: Pixels, found: list[tuple[ThumbnailLattice, Spectrum]]) -> Iterator[bytes]:
    """Guesses at the cipher text, the cheapest first."""
    for lattice, spectrum in found:
        yield _code(lattice).decode(lattice.read(spectrum))
    for view in nearest_neighbour.straightened(picture):
        for lattice, _ in found:
            yield _code(lattice).decode(lattice.read(Spectrum.of(view, Channel.brightness(view), lattice.size)))


def _present(picture: Pixels, key: Key) -> Iterator[tuple[ThumbnailLattice, Spectrum]]:
    size = size_of(picture)
    shapes = {round(_shape(size) + doubt) for doubt in (-_SHAPE_DOUBT, _SHAPE_DOUBT)}
    lattices = [lattice for shape in sorted(shapes) for lattice in _lattices(shape, key) if lattice.fits(size)]
    if lattices:
        largest = max(lattice.size[0] for lattice in lattices), max(lattice.size[1] for lattice in lattices)
        spectrum = Spectrum.of(picture, Channel.brightness(picture), largest)
        yield from ((lattice, spectrum) for lattice in lattices if lattice.is_in(spectrum))


def _writable(size: Size, key: Key) -> list[ThumbnailLattice]:
    lattices = [
        lattice
        for lattice in _lattices(round(_shape(size)), key)
        if lattice.fits(size) and _is_strong_enough(lattice, size)
    ]
    if not lattices:
        raise CapacityError(
            f"a {size[1]}x{size[0]} cover is too small or too narrow for robust; use another, or sealed"
        )
    return lattices


def _is_strong_enough(lattice: ThumbnailLattice, size: Size) -> bool:
    energy = math.prod(size) * lattice.strength**2 / lattice.chips
    return energy >= (_LEAST_ENERGY if lattice.strength == _FULL else _AMPLE_ENERGY)


def _shape(size: Size) -> float:
    """Rounded, this is all that the grid knows of a picture's proportions, so that resizing does not change it."""
    return 2 * math.log2(size[1] / size[0])


def _lattices(shape: int, key: Key) -> Iterator[ThumbnailLattice]:
    for blocks, strength in _LEVELS if abs(shape) <= _WIDEST_SHAPE else ():
        short = math.isqrt(int(blocks * 2 ** (-abs(shape) / 2)))
        long = -(-blocks // short)
        yield ThumbnailLattice(key, "robust", (short, long) if shape >= 0 else (long, short), strength)


def _code(lattice: ThumbnailLattice) -> LdpcCode:
    return LdpcCode(lattice.chips, lattice.key, "robust/checks")


def _room(lattice: ThumbnailLattice) -> int:
    return _code(lattice).capacity - TAG_BYTES - _HEADER.size
