"""A last layer, fitted after training, that takes outputs the rest of the way to N(0, I)."""

from __future__ import annotations

import torch
from scipy import special, stats
from torch import Tensor, nn

_KNOT_LEVELS = special.ndtr([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5])
_ROUNDS = 4


def whitening(samples: Tensor, dimensions: int | None = None) -> Tensor:
    """The matrix that gives `samples` an identity covariance: the symmetric one, or else onto the top `dimensions`."""
    variances, axes = torch.linalg.eigh(samples.T.cov())
    scaled: Tensor = axes * variances.clamp_min(1e-12).rsqrt()
    return scaled @ axes.T if dimensions is None else scaled[:, -dimensions:]


class Calibration(nn.Module):
    """Centres and whitens, then maps lengths to those of a normal vector. Until it is fitted, it changes nothing.

    Whitening alone leaves heavy tails, because some pictures give longer outputs than others in every direction.
    """

    centre: Tensor
    matrix: Tensor
    knots: Tensor  # 2 x K: the logarithms of squared lengths, before and after

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(dimensions))
        self.register_buffer("matrix", torch.eye(dimensions))
        self.register_buffer("knots", torch.arange(float(len(_KNOT_LEVELS))).repeat(2, 1))

    def forward(self, outputs: Tensor) -> Tensor:
        white = self._whitened(outputs)
        before, after = self.knots
        size = _log_squared_length(white)
        piece = torch.searchsorted(before[1:-1], size.detach())
        mapped = after[piece] + (size - before[piece]) * (after.diff() / before.diff())[piece]
        return white * torch.exp(0.5 * (mapped - size))[:, None]

    @torch.no_grad()
    def fit(self, outputs: Tensor) -> None:
        """Fit to a backbone's `outputs`. Each part upsets the others a little, so they are fitted in turns."""
        levels = outputs.new_tensor(_KNOT_LEVELS)
        normal = outputs.new_tensor(stats.chi2.ppf(_KNOT_LEVELS, outputs.shape[1])).log()
        for _ in range(_ROUNDS):
            calibrated = self(outputs)
            self.centre = self.centre + calibrated.mean(0) @ self.matrix.inverse()
            self.matrix = self.matrix @ whitening(calibrated)
            self.knots = torch.stack([_log_squared_length(self._whitened(outputs)).quantile(levels), normal])

    def _whitened(self, outputs: Tensor) -> Tensor:
        return (outputs - self.centre) @ self.matrix


def _log_squared_length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(1).clamp_min(1e-12).log()
