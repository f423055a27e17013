"""What any kind of key offers to marking and detection."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

from underprint.errors import OptionError
from underprint.extras import need_extra
from underprint.keys import Key
from underprint.keys.trained import TrainedKey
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


@runtime_checkable
class BatchNetwork(Protocol):
    """A network that marks several pictures faster together than one by one."""

    def embed_each(
        self, rasters: Sequence[Raster], payloads: Sequence[Packed | None], psnr: float | None, effort: int
    ) -> Iterator[Iterator[Pixels]]:
        """What `embed` gives, for each picture in turn."""


def begun_together(
    network: Network, rasters: Sequence[Raster], payloads: Sequence[Packed | None], psnr: float | None, effort: int
) -> Iterator[Iterator[Pixels]]:
    """What `embed` gives for each picture, by way of batches if the network gains from them."""
    if isinstance(network, BatchNetwork):
        return network.embed_each(rasters, payloads, psnr, effort)
    return (network.embed(*pair, psnr, effort) for pair in zip(rasters, payloads, strict=True))


def network_for(key: Key) -> Network:
    """The network that `key` stands for."""
    if not isinstance(key, Key):
        raise OptionError(f"a key is an underprint.Key, not {type(key).__name__}; see Key.load")
    return _network_for(key)


@functools.lru_cache(maxsize=32)
def _network_for(key: Key) -> Network:
    if not isinstance(key, TrainedKey):
        return InstantNetwork(key)
    need_extra("train", "a trained key", "torch", "safetensors")
    from underprint.watermark.trained.network import TrainedNetwork

    return TrainedNetwork(key)
