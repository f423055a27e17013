"""The `sealed` method: compress to fit, encrypt, and scatter over the covers' samples."""

from __future__ import annotations

import secrets
import struct
from dataclasses import astuple, dataclass

import numpy as np

from underprint.errors import CapacityError, NothingHiddenError, OptionError, PictureError
from underprint.hiding import packing
from underprint.hiding.contents import FoundSecret, Recipient, Share
from underprint.hiding.crypto import TAG_BYTES, Cipher
from underprint.hiding.digits import DigitLayout, Samples, capacity, digits_per_word
from underprint.keys import Key
from underprint.pictures import Pixels

VERSION = 2
MAX_RECIPIENTS, MAX_COVERS = 8, 255

# Base 3 changes a cover least for each bit. Pictures get base 4, or more until they have 3 bits per pixel.
_BASES, _PICTURE_BASES, _PICTURE_BITS_PER_PIXEL = range(3, 17), range(4, 12), 3
_NONCE_BYTES = 16
_HEADER = struct.Struct(f">BBBBI{_NONCE_BYTES}s")
_HEADER_BYTES, _HEADER_BASE = TAG_BYTES + _HEADER.size, 4
_HEADER_SAMPLES = _HEADER_BYTES // 8 * digits_per_word(_HEADER_BASE)


@dataclass(frozen=True)
class _Header:
    """Describes piece `index`, of `length` bytes, of a cipher text that is cut into `count`."""

    version: int
    base: int
    index: int
    count: int
    length: int
    nonce: bytes


def hide(covers: list[Pixels], recipients: list[Recipient]) -> list[Pixels]:
    if len(recipients) > MAX_RECIPIENTS or len(covers) > MAX_COVERS:
        raise OptionError(f"sealed takes at most {MAX_RECIPIENTS} recipients and {MAX_COVERS} covers")
    containers = [np.array(cover, order="C") for cover in covers]
    for index, recipient in enumerate(recipients):
        shares = [container.reshape(-1)[Share(index, len(recipients)).places] for container in containers]
        _write(shares, recipient)
    return containers


def reveal(containers: list[Pixels], key: Key) -> list[FoundSecret] | None:
    """The secrets for `key`, from all of their containers in any order; None if there is no sign of any."""
    found = [piece for container in containers if (piece := _read_piece(container.reshape(-1), key))]
    if not found:
        return None
    if len(found) < len(containers) or len({header.nonce for header, _ in found}) > 1:
        raise OptionError("these containers were not made together; reveal them apart")
    pieces, header = {header.index: piece for header, piece in found}, found[0][0]
    if len(pieces) < header.count:
        raise OptionError(f"the secret is spread over {header.count} containers; give them all, not {len(pieces)}")
    packed = Cipher(key, "sealed/body", header.nonce).decrypt(b"".join(pieces[n] for n in sorted(pieces)))
    if packed is None:
        raise NothingHiddenError("nothing here can be read: a secret was sealed for this key, but pixels have changed")
    return packing.unpack(packed)


def _write(shares: list[Samples], recipient: Recipient) -> None:
    key = recipient.key
    assert key is not None
    rooms = [len(share) - _HEADER_SAMPLES for share in shares]
    if min(rooms) < _HEADER_SAMPLES:
        raise CapacityError(
            f"a cover needs at least {2 * _HEADER_SAMPLES} samples for each recipient; use a larger one"
        )
    nonce = secrets.token_bytes(_NONCE_BYTES)
    sealed = Cipher(key, "sealed/body", nonce).encrypt(_packed(recipient, rooms))
    base = next(base for base in _BASES if _budget(rooms, base) + TAG_BYTES >= len(sealed))
    sizes = [capacity(room, base) for room in rooms]
    cuts = [len(sealed) * sum(sizes[:index]) // sum(sizes) for index in range(len(shares) + 1)]
    for index, share in enumerate(shares):
        piece = sealed[cuts[index] : cuts[index + 1]]
        header = _Header(VERSION, base, index, len(shares), len(piece), nonce)
        layout = _header_layout(share, key)
        layout.write(share, Cipher(key, "sealed/header").encrypt(_HEADER.pack(*astuple(header))))
        free = _without(share, layout)
        body = share[free]
        _body_layout(body, header, key).write(body, piece)
        share[free] = body


def _find(samples: Samples, key: Key) -> tuple[Share, _Header] | None:
    cipher = Cipher(key, "sealed/header")
    for share in Share.up_to(MAX_RECIPIENTS):
        own = samples[share.places]
        if len(own) >= _HEADER_SAMPLES and (fields := cipher.decrypt(_header_layout(own, key).read(own))):
            return share, _Header(*_HEADER.unpack(fields))
    return None


def _read_piece(samples: Samples, key: Key) -> tuple[_Header, bytes] | None:
    if not (found := _find(samples, key)):
        return None
    share, header = samples[found[0].places], found[1]
    body = share[_without(share, _header_layout(share, key))]
    if header.version not in (1, 2):
        raise PictureError(f"the secret is sealed in format {header.version}; upgrade Underprint to read it")
    if header.base not in _BASES or header.length > capacity(len(body), header.base):
        raise PictureError("the hidden secret is malformed")
    return header, _body_layout(body, header, key).read(body)


def _header_layout(share: Samples, key: Key) -> DigitLayout:
    return DigitLayout(key, "sealed/header-places", b"", len(share), _HEADER_BYTES, _HEADER_BASE)


def _body_layout(body: Samples, header: _Header, key: Key) -> DigitLayout:
    return DigitLayout(
        key, "sealed/places", header.nonce + bytes([header.index]), len(body), header.length, header.base
    )


def _without(share: Samples, layout: DigitLayout) -> Pixels:
    free = np.ones(len(share), bool)
    free[layout.places()] = False
    return free


def _budget(rooms: list[int], base: int) -> int:
    return sum(capacity(room, base) for room in rooms) - TAG_BYTES


def _packed(recipient: Recipient, rooms: list[int]) -> bytes:
    def budget(file_bytes: int, picture_pixels: int) -> int:
        wanted = file_bytes + picture_pixels * _PICTURE_BITS_PER_PIXEL // 8
        bases = _BASES[1:] if file_bytes else _PICTURE_BASES
        return _budget(rooms, next((base for base in bases if _budget(rooms, base) >= wanted), bases[-1]))

    return packing.pack_all(recipient, _budget(rooms, _BASES[-1]), budget, remedy="use a larger cover")
