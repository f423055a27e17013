"""ICC profiles for the colour spaces that files describe in other ways, since every format can hold a profile."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from underprint.pictures.raster import Pixels, quantised

Chromaticities = Sequence[float]
"""The x and y of white, red, green and blue."""

_D65 = (0.3127, 0.3290)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
SRGB = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
ADOBE_RGB, ADOBE_GAMMA = (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256

# By their numbers in ITU-T H.273. Viewers show BT.709, BT.601 and "unspecified" as sRGB.
PRIMARIES: dict[int, Chromaticities] = {
    **dict.fromkeys((1, 2, 5, 6), SRGB),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
}
SRGB_TRANSFERS = (1, 2, 6, 13, 14, 15)
GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}

_DATE = slice(24, 36)


def profile_for(chromaticities: Chromaticities | None, curve: float | Pixels | None, *, grey: bool = False) -> bytes:
    """A profile, or nothing where this is sRGB or no colour space at all.

    `curve` leads from samples to light: an exponent, or a table of 16-bit values. None stands for sRGB's own.
    """
    if grey or chromaticities is None or not all(0 < y < 1 for y in chromaticities[1::2]):
        chromaticities = SRGB
    if isinstance(curve, float) and not 0.1 <= curve <= 10:
        curve = None
    usual_curve = curve is None or (isinstance(curve, float) and abs(curve - 2.2) < 0.03)
    if usual_curve and np.allclose(chromaticities, SRGB, atol=0.005):
        return b""
    import imagecodecs

    white, *primaries = ([x, y, 1] for x, y in zip(chromaticities[::2], chromaticities[1::2], strict=True))
    try:
        profile = bytearray(
            imagecodecs.cms_profile(
                "gray" if grey else "rgb",
                whitepoint=white,
                primaries=None if grey else np.ravel(primaries).tolist(),
                gamma=curve if isinstance(curve, float) else None,
                transferfunction=None if isinstance(curve, float) else _srgb_curve() if curve is None else curve,
            )
        )
    except imagecodecs.CmsError:
        return b""
    profile[_DATE] = np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes()  # so that a copy does not depend on the hour
    return bytes(profile)


def profile_for_codes(primaries: int, transfer: int, *, grey: bool = False) -> bytes:
    """The profile for H.273 codes; nothing for sRGB, and for HDR, which a profile of this kind cannot describe."""
    if primaries not in PRIMARIES or not (transfer in SRGB_TRANSFERS or transfer in GAMMAS):
        return b""
    return profile_for(PRIMARIES[primaries], GAMMAS.get(transfer), grey=grey)


def _srgb_curve() -> Pixels:
    coded = np.linspace(0, 1, 1024)
    light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    return quantised(light * 65535, np.uint16)
