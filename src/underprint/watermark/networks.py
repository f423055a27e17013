"""From keys to their networks."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from underprint.errors import OptionError
from underprint.extras import need_extra
from underprint.keys import Key
from underprint.keys.trained import TrainedKey
from underprint.watermark.instant.network import InstantNetwork
from underprint.watermark.network import Network

Keys = Key | Iterable[Key]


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


def distinct_keys(key: Keys) -> list[Key]:
    """One key or several, as a list without repeats."""
    keys = list(key) if isinstance(key, Iterable) and not isinstance(key, str | bytes) else [key]
    if not keys:
        raise OptionError("at least one key is needed")
    for each in keys:
        network_for(each)
    return list(dict.fromkeys(keys))


def default_alpha(keys: list[Key]) -> float:
    """The strictest of the keys' own."""
    return min(network_for(key).default_alpha for key in keys)


def pixels_needed(keys: list[Key]) -> int:
    """A file may be decoded at a reduced size that still has this many pixels."""
    return max(network_for(key).pixels_needed for key in keys)
