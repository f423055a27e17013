"""What any kind of key offers to marking and detection."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Protocol

from underprint.errors import OptionError
from underprint.keys import Key
from underprint.pictures import Pixels, Raster
from underprint.watermark.instant.network import InstantNetwork
from underprint.watermark.payload import Packed
from underprint.watermark.results import Evidence


class Network(Protocol):
    """A key's secret network."""

    default_alpha: float
    pixels_needed: int  # a file may be decoded at a reduced size that still has this many

    def embed(self, raster: Raster, payload: Packed | None, psnr: float | None, effort: int) -> Iterator[Pixels]:
        """Marked colours, each a harder try than the last. Refuses a picture that has this key's mark already."""

    def evidence(self, raster: Raster, *, search: bool = True) -> Iterator[Evidence]:
        """Looks at the picture, the likeliest first; without `search`, only at the unedited geometry."""


def network_for(key: Key) -> Network:
    """The network that `key` stands for."""
    if not isinstance(key, Key):
        raise OptionError(f"a key is an underprint.Key, not {type(key).__name__}; see Key.load")
    return _network_for(key)


@functools.lru_cache(maxsize=32)
def _network_for(key: Key) -> Network:
    return InstantNetwork(key)
