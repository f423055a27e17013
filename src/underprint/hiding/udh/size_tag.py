"""A container's original size, written where resizing leaves it alone, so that its blocks can be found again.

The tag is in a colour channel, which the lattice layer does not touch. It has no key, since every recipient needs it.
"""

from __future__ import annotations

import math

from underprint.hiding.coding import FrameCode
from underprint.hiding.spectrum import BLUE_DIFFERENCE, Spectrum
from underprint.hiding.thumbnail_lattice import ThumbnailLattice
from underprint.hiding.udh.header import CODE
from underprint.keys import Key
from underprint.pictures import Pixels
from underprint.pictures.operations import Size, size_of

_LATTICE = ThumbnailLattice(Key(bytes(32)), "udh/2/size", grid=(2, 2), strength=0.7)
_CODE, _SIDE_BYTES = FrameCode(CODE), 3
_MOST_SHRINKING = 2.2  # nothing is left to read beyond this, so a forged tag cannot make a small picture huge

MEAN_SQUARE = _LATTICE.strength**2 * float((BLUE_DIFFERENCE.colour**2).mean())


def write(container: Pixels) -> Pixels:
    if not _LATTICE.fits(size_of(container)):
        return container
    tag = b"".join(length.to_bytes(_SIDE_BYTES) for length in size_of(container))
    return _LATTICE.write(container, BLUE_DIFFERENCE, _CODE.encode(tag, _LATTICE.chips))


def original_size(container: Pixels) -> Size | None:
    """The size at which `container` was made, if it has a tag and was resized since."""
    if not _LATTICE.fits(size := size_of(container)):
        return None
    spectrum = Spectrum.of(container, BLUE_DIFFERENCE, _LATTICE.size)
    tag = _CODE.decode(_LATTICE.read(spectrum)(None))
    tagged = int.from_bytes(tag[:_SIDE_BYTES]), int.from_bytes(tag[_SIDE_BYTES:])
    plausible = math.prod(tagged) and all(was <= _MOST_SHRINKING * now for was, now in zip(tagged, size, strict=True))
    return tagged if plausible and tagged != size else None
