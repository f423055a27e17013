"""What happens to containers in training. Each takes and returns N x C x H x W, from 0 to 255."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from underprint.hiding.udh import lattice
from underprint.pictures.operations import resized, through_jpeg
from underprint.training.udh.bands import mixed_channels

Distortion = Callable[[Tensor, Tensor], Tensor]
"""Takes containers and their covers."""


def uniform(low: float, high: float, like: Tensor, channels: int = 1) -> Tensor:
    """One draw per picture, or per picture and channel."""
    return torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)


def straight_through(containers: Tensor, changed: Tensor) -> Tensor:
    """`changed`, with the gradient of `containers`."""
    return containers + (changed - containers).detach()


def stored(containers: Tensor) -> Tensor:
    """Clipped and rounded to 8 bits."""
    clipped = containers.clamp(0, 255)
    return straight_through(clipped, clipped.round())


def jpeg(containers: Tensor, quality: int, zoom: float = 1) -> Tensor:
    """Through a real JPEG codec, at `zoom` times the size."""
    pictures = stored(containers.detach()).permute(0, 2, 3, 1).byte().cpu().numpy()
    size = (containers.shape[2], containers.shape[3])
    zoomed = (round(size[0] * zoom), round(size[1] * zoom))
    decoded = np.stack([resized(through_jpeg(resized(picture, zoomed), quality), size) for picture in pictures])
    # The gradient is that of halving the chroma: with none, H learns to hide in the very detail that JPEG drops.
    luma = containers.mean(1, keepdim=True)
    halved = luma + blur(containers - luma, 1 / zoom, 5)
    return straight_through(halved, torch.from_numpy(decoded).permute(0, 3, 1, 2).to(containers))


def lattice_noise(containers: Tensor) -> Tensor:
    """With a change like that of the lattice layer that `udh-robust` adds."""
    count, _, height, width = containers.shape
    steps = lattice.STEPS[int(torch.randint(len(lattice.STEPS), ()))]
    patterns = torch.from_numpy(lattice.PATTERNS[: len(steps)].T * steps).to(containers)
    moves = torch.rand(count, len(steps), height // lattice.BLOCK, width // lattice.BLOCK).to(containers) * 2 - 1
    return containers + functional.pixel_shuffle(mixed_channels(patterns, moves), lattice.BLOCK)


def dropout(containers: Tensor, covers: Tensor, share: float = 0.3) -> Tensor:
    """With `share` of the pixels put back to the cover's."""
    return torch.where(torch.rand_like(containers[:, :1]) < share, covers, containers)


def blur(containers: Tensor, sigma: float, size: int = 3) -> Tensor:
    """A Gaussian of `size` x `size` taps."""
    down, across = (
        torch.from_numpy(cv2.GaussianBlur(np.eye(length), (1, size), sigma)).to(containers)
        for length in containers.shape[2:]
    )
    return down @ containers @ across.T


def warped(pictures: Tensor, homographies: Tensor) -> Tensor:
    """Sampled at `homographies` (N x 3 x 3) of each pixel's position, on a scale of -1 to 1."""
    identity = torch.eye(2, 3).to(pictures).expand(len(pictures), 2, 3)
    grid = functional.pad(functional.affine_grid(identity, list(pictures.shape), False), (0, 1), value=1)
    moved = torch.einsum("nij,nyxj->nyxi", homographies, grid)
    return functional.grid_sample(pictures, moved[..., :2] / moved[..., 2:], "bilinear", "border", False)


def random_homographies(like: Tensor, shift: float) -> Tensor:
    """One per picture, moving each corner by up to `shift` of the side."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)
    moves = torch.empty(len(like), 4, 2).uniform_(-2 * shift, 2 * shift).numpy()
    return torch.from_numpy(np.stack([cv2.getPerspectiveTransform(corners, corners + move) for move in moves])).to(like)


def untouched(containers: Tensor, covers: Tensor) -> Tensor:
    return containers


def in_equal_parts(*distortions: Distortion) -> Distortion:
    """Deal a batch out among `distortions`, starting from a random one."""

    def distort(containers: Tensor, covers: Tensor) -> Tensor:
        first, parts = int(torch.randint(len(distortions), ())), len(distortions)
        pairs = zip(containers.tensor_split(parts), covers.tensor_split(parts), strict=True)
        return torch.cat([distortions[(first + n) % parts](*pair) for n, pair in enumerate(pairs) if len(pair[0])])

    return distort


def draw(low: float, high: float) -> float:
    return float(torch.empty(()).uniform_(low, high))


def noise_and_shift(containers: Tensor, covers: Tensor) -> Tensor:
    noise = torch.empty_like(containers).uniform_(-1, 1) * uniform(0, 1, containers) ** 2 * 20
    return stored(containers + noise + uniform(-20, 20, containers))


def light_field(containers: Tensor, covers: Tensor) -> Tensor:
    """The paper's: a homography, noise, and the homography undone."""
    homographies = random_homographies(containers, 0.1)
    noisy = warped(containers, homographies) + torch.randn_like(containers) * uniform(0, 0.05 * 255, containers)
    return warped(noisy, torch.linalg.inv(homographies))


def rectified_photo(containers: Tensor, covers: Tensor) -> Tensor:
    """A photo of a screen once it is found and straightened: slightly out of line, soft, tinted, compressed."""
    pictures = warped(containers, random_homographies(containers, 0.007))
    pictures = torch.cat([blur(part, draw(0.2, 1.4), 7) for part in torch.split(pictures, 2)])
    grey = pictures.mean(1, keepdim=True)
    pictures = (grey + (pictures - grey) * uniform(0.6, 1.2, pictures)).clamp(1, 255) / 255
    pictures = pictures ** uniform(0.7, 1.4, pictures) * uniform(0.7, 1.1, pictures) * uniform(0.85, 1.15, pictures, 3)
    noise = torch.randn_like(pictures) * uniform(0, 4, pictures)
    return jpeg(255 * pictures + uniform(-5, 25, pictures) + noise, round(draw(55, 90)), zoom=draw(1.2, 2.5))


# What breaks the lattice layer, and so is left to the networks.
_past_the_lattice = in_equal_parts(
    lambda containers, _: jpeg(containers, round(draw(45, 72))),
    lambda containers, _: jpeg(blur(containers, draw(0.3, 0.9)), round(draw(60, 95))),
    dropout,
    lambda containers, _: stored(blur(containers, draw(0.5, 2))),
)

DISTORTIONS: dict[str, Distortion] = {
    "none": untouched,
    # The paper's watermarking and light field messaging.
    "watermark": in_equal_parts(
        untouched, lambda containers, _: jpeg(containers, 50), dropout, lambda containers, _: blur(containers, 1)
    ),
    "light-field": light_field,
    # The shipped models'.
    "jpeg": lambda containers, _: jpeg(containers, 70),
    "mild": in_equal_parts(*[untouched] * 7, noise_and_shift),
    "sharing": lambda containers, covers: _past_the_lattice(lattice_noise(containers), covers),
    "screen": rectified_photo,
}
