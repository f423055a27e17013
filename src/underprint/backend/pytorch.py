"""The back end for PyTorch tensors. It stays on their device and can be differentiated."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from underprint.backend.protocol import Array, Backend, Size, Taps
from underprint.errors import OptionError


def _as_images(planes: Array, operation: Callable[[Array], Array]) -> Array:
    """Run an operation that wants N x 1 x H x W."""
    result = operation(planes.reshape(-1, 1, *planes.shape[-2:]))
    return result.reshape(*planes.shape[:-2], *result.shape[-2:])


def _area_weights(old: int, new: int) -> NDArray[np.float32]:
    """New x old: how much of each new pixel each old one covers."""
    edges = np.clip(np.linspace(0, old, new + 1)[:, None] - np.arange(old), 0, 1)
    return np.asarray(np.diff(edges, axis=0) * (new / old), np.float32)


class TorchBackend(Backend):
    xp = torch

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def array(self, values: NDArray[Any]) -> Array:
        return torch.tensor(np.ascontiguousarray(values), device=self.device)

    def numpy(self, values: Array) -> NDArray[Any]:
        return np.asarray(values.detach().cpu())

    def separable(self, planes: Array, across: Taps, down: Taps) -> Array:
        return self._along(self._along(planes, across, -1), down, -2)

    def _along(self, planes: Array, taps: Taps, axis: int) -> Array:
        length = planes.shape[axis]
        padded = planes.index_select(axis, self.array(np.pad(np.arange(length), len(taps) // 2, "symmetric")))
        total = torch.zeros_like(planes)
        for offset, tap in enumerate(taps.tolist()):
            total.add_(padded.narrow(axis, offset, length), alpha=tap)
        return total

    def correlate(self, planes: Array, taps: Array) -> Array:
        kernel = taps[None, None]
        return _as_images(planes, lambda images: functional.conv2d(images, kernel, padding="same"))

    def box(self, planes: Array, width: int) -> Array:
        taps = np.full(width, 1 / width, np.float32)
        return self.separable(planes, taps, taps)

    def erode(self, planes: Array) -> Array:
        return -_as_images(-planes, lambda images: functional.max_pool2d(images, 3, 1, 1))

    def pad(self, planes: Array, size: Size) -> Array:
        margins = (0, size[1] - planes.shape[-1], 0, size[0] - planes.shape[-2])
        return _as_images(planes, lambda images: functional.pad(images, margins, "replicate"))

    def resize(self, planes: Array, size: Size) -> Array:
        if size[0] * size[1] >= planes.shape[-2] * planes.shape[-1]:
            return _as_images(planes, lambda images: functional.interpolate(images, size, None, "bicubic"))
        # PyTorch's antialiasing outgrows CUDA's shared memory at large factors. Two products run on any device.
        down, across = (self.array(_area_weights(*pair)) for pair in zip(planes.shape[-2:], size, strict=True))
        return down @ (planes @ across.T)

    def bilinear(self, planes: Array, size: Size) -> Array:
        return _as_images(planes, lambda images: functional.interpolate(images, size, None, "bilinear"))

    def spectrum(self, planes: Array, size: Size) -> Array:
        return torch.fft.rfft2(planes, size, norm="ortho")

    def response(self, taps: Array, size: Size) -> Array:
        side = taps.shape[-1]
        padded = functional.pad(taps, (0, size[1] - side, 0, size[0] - side))
        return torch.fft.rfft2(padded.roll((-(side // 2),) * 2, (-2, -1)))

    def planes(self, spectrum: Array, size: Size, rows: slice | Array) -> Array:
        return torch.fft.irfft2(spectrum, size, norm="ortho")[..., rows, :]

    def tanh(self, planes: Array) -> Array:
        return torch.tanh(planes)

    def rms(self, planes: Array) -> Array:
        return (planes.square().mean((-2, -1), keepdim=True) + 1e-18).sqrt()


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether `device` has bfloat16 in hardware."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def pick_device(name: str | None) -> torch.device:
    """The device called `name`, or else a GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise OptionError(f"PyTorch cannot use the device {name!r}; try cpu or cuda") from error
    return device
