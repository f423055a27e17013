"""Muon, which orthogonalises each layer's update. On small networks it gets much further per step than Adam."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def matrix_muon(matrices: Sequence[Tensor], rate: float) -> torch.optim.Optimizer:
    """`rate` means what it does to Adam."""
    return torch.optim.Muon(matrices, rate, weight_decay=0.03, adjust_lr_fn="match_rms_adamw")


def kernel_muon(kernels: list[nn.Parameter], rate: float) -> torch.optim.Optimizer:
    """Muon for channels-last convolution kernels. It takes only matrices, so it is given flat views of them."""

    def flat(kernel: Tensor) -> Tensor:
        return kernel.permute(0, 2, 3, 1).reshape(len(kernel), -1)

    matrices = [flat(kernel.detach()) for kernel in kernels]

    def share_gradients(*_: object) -> None:
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = None if kernel.grad is None else flat(kernel.grad)

    muon = matrix_muon(matrices, rate)
    muon.register_step_pre_hook(share_gradients)
    return muon
