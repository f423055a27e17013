"""The figures printed in the supplement of Zhang et al., "UDH: Universal Deep Hiding", NeurIPS 2020."""

from __future__ import annotations

from typing import NamedTuple


class Architecture(NamedTuple):
    """A row of Table 4. `residual_apd` is the secret's APD when R is given the residual alone."""

    architecture: str
    full_unet: bool
    side: int
    cover_apd: float
    secret_apd: float
    residual_apd: float | None = None


class Shape(NamedTuple):
    """A row of Table 9 or 10."""

    row: int
    cover_apd: float
    secret_apd: float
    covers: int = 1
    secrets: int = 1
    secret_scale: int = 1
    grey_cover: bool = False

    @property
    def label(self) -> str:
        kind = " grey" if self.grey_cover else f" of 1/{self.secret_scale} the side" if self.secret_scale > 1 else ""
        return f"{self.secrets} in {self.covers}{kind}"


ARCHITECTURES = (
    Architecture("ddh", True, 256, 2.88, 3.11),
    Architecture("udh", True, 256, 2.24, 3.14, 1.84),
    Architecture("ddh", False, 256, 3.35, 4.10),
    Architecture("udh", False, 256, 2.33, 3.65, 2.19),
    Architecture("ddh-p", False, 128, 6.42, 5.26),
    Architecture("ddh", False, 128, 2.68, 3.50),
    Architecture("udh", False, 128, 2.35, 3.56, 1.98),
)
# Table 5: the channel that changes, by the channel that is set to zero.
SECRET_ON_RESIDUAL = ((2.27, 2.55, 2.82), (2.62, 3.84, 1.78), (2.62, 3.04, 2.15))
RESIDUAL_ON_REVEALED = ((16.78, 41.01, 17.30), (23.19, 35.56, 10.18), (34.39, 25.39, 13.79))
# Table 6: the new H's architecture, the fixed R's, whether there is a cover, and the two APDs.
CROSS_TESTS = (("ddh", "udh", True, 3.79, 3.82), ("udh", "ddh", True, 3.66, 18.28), ("udh", "ddh", False, 0.48, 1.96))
MAGNITUDES = (10, 20, 30, 40, 50)
SHIFTED = {"ddh": (3.6, 3.7, 3.8, 4.0, 4.1), "udh": (3.5, 3.6, 3.6, 3.6, 3.7)}
NOISY = {"ddh": (30.1, 54.7, 71.9, 86.1, 96.0), "udh": (10.9, 21.9, 33.0, 43.7, 51.7)}
SHAPES = (
    Shape(1, 1.83, 3.05, covers=3),
    Shape(2, 3.42, 6.74, secrets=3),
    Shape(3, 3.83, 8.63, secrets=4),
    Shape(4, 3.38, 5.94, covers=3, secrets=3),
    Shape(5, 3.82, 8.41, covers=3, secrets=6),
    Shape(6, 4.51, 13.79, covers=3, secrets=12),
    Shape(7, 2.93, 5.94, secret_scale=2),
    Shape(8, 3.58, 9.56, secret_scale=4),
    Shape(9, 4.67, 7.73, grey_cover=True),
    Shape(10, 5.76, 10.63, secrets=2, grey_cover=True),
)
