"""Palette pictures: an RGB view to work on, and a way back that keeps a faint change of brightness.

Taking the nearest entry would round such a change away. Instead, spare entries become brighter and darker twins of
the busiest colours, and each pixel is dithered between the two entries that bracket the brightness it should have.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from underprint.pictures.orientation import turned_pixels
from underprint.pictures.raster import LUMA, Pixels, Raster

_ENTRIES = 256
_MAX_SHIFT = 24
_SHIFTS = np.arange(-_MAX_SHIFT, _MAX_SHIFT + 1)
# An entry further than this from the wanted colour would show as a speck, so it is not dithered in.
_REACH = 28


@dataclass(frozen=True, eq=False)
class Palette:
    """H x W `indices` into `entries`, which is N x 4: red, green, blue and alpha."""

    indices: Pixels
    entries: Pixels

    @property
    def has_transparency(self) -> bool:
        return bool((self.entries[:, 3] < 255).any())

    def raster(self) -> Raster:
        """The RGB view."""
        alpha = self.entries[:, 3][self.indices]
        return Raster(self.entries[:, :3][self.indices], alpha if alpha.min() < 255 else None, self)

    def recoloured(self, old_colour: Pixels, new_colour: Pixels, size: int = _ENTRIES) -> Palette:
        """Follow the change of brightness as closely as `size` entries allow. Every pixel keeps its alpha."""
        shifts = np.rint(np.subtract(new_colour, old_colour, dtype=np.float32) @ LUMA).clip(-_MAX_SHIFT, _MAX_SHIFT)
        wishes = self.indices.astype(np.int32) * len(_SHIFTS) + (shifts.astype(np.int32) + _MAX_SHIFT)
        counts = np.bincount(wishes.ravel(), minlength=len(self.entries) * len(_SHIFTS)).reshape(-1, len(_SHIFTS))
        wanted = np.repeat(self.entries[:, None].astype(np.float32), len(_SHIFTS), axis=1)
        wanted[..., :3] += _SHIFTS[:, None] * (wanted[..., 3:] > 0)
        wanted = wanted.clip(0, 255)

        entries = _with_twins(self.entries[counts.any(axis=1)], wanted, counts)[:size]
        darker, brighter, share = (np.zeros(counts.size, kind) for kind in (np.uint8, np.uint8, np.float32))
        wished = counts.ravel() > 0
        darker[wished], brighter[wished], share[wished] = _brackets(entries, wanted.reshape(-1, 4)[wished])
        indices = np.where(_dither_thresholds(*wishes.shape) < share[wishes], brighter[wishes], darker[wishes])
        return Palette(indices, entries)

    def showing_only(self, visible: Pixels) -> Palette:
        """With one entry for all other pixels, and black in every entry that no visible pixel uses."""
        used = np.bincount(self.indices[visible], minlength=len(self.entries)) > 0
        entries = self.entries.copy()
        entries[~used, :3] = 0
        # An entry that is not clear is hidden by a separate alpha channel, and then any one will do.
        return Palette(np.where(visible, self.indices, np.uint8(entries[:, 3].argmin())), entries)

    def turned(self, orientation: int) -> Palette:
        return Palette(turned_pixels(self.indices, orientation), self.entries)


def _with_twins(used: Pixels, wanted: Pixels, counts: Pixels) -> Pixels:
    """The entries in use, then the shifted colours that would be missed most."""
    busiest_first = np.argsort(-(counts * np.abs(_SHIFTS)), axis=None, kind="stable")
    twins = wanted.reshape(-1, 4)[busiest_first[counts.ravel()[busiest_first] > 0]]
    candidates = np.concatenate([used, twins.astype(np.uint8)])
    first_seen = np.sort(np.unique(candidates, axis=0, return_index=True)[1])
    entries: Pixels = candidates[first_seen[:_ENTRIES]]
    return entries


def _brackets(entries: Pixels, wanted: Pixels) -> tuple[Pixels, Pixels, Pixels]:
    """For each wanted colour: the nearest darker entry, the nearest brighter one, and the brighter one's share."""
    offsets = entries[None, :, :3] - wanted[:, None, :3]
    excess = offsets @ LUMA
    distance = np.where(entries[:, 3] == wanted[:, 3:], np.linalg.norm(offsets, axis=2), np.inf)
    nearest = distance.argmin(axis=1)

    def nearest_among(allowed: Pixels) -> Pixels:
        allowed = allowed & (distance <= _REACH)
        choice: Pixels = np.where(allowed.any(axis=1), np.where(allowed, distance, np.inf).argmin(axis=1), nearest)
        return choice

    darker, brighter = nearest_among(excess <= 0), nearest_among(excess > 0)
    rows = np.arange(len(wanted))
    below, above = excess[rows, darker], excess[rows, brighter]
    return darker.astype(np.uint8), brighter.astype(np.uint8), -below / np.maximum(above - below, 1e-6)


def _dither_thresholds(height: int, width: int) -> Pixels:
    """Thresholds in 0..1 from the R2 low-discrepancy sequence: even over any small patch, and with no visible grid."""
    plastic_number = 1.324717957244746
    down = (np.arange(height) / plastic_number**2 % 1).astype(np.float32)
    across = (np.arange(width) / plastic_number % 1).astype(np.float32)
    return np.add.outer(down, across) % 1
