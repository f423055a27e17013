"""A stand-in for DNN0B and SSLWM: a pretrained backbone whose features are only whitened."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from underprint.errors import OptionError
from underprint.training.skn.photos import Photos, as_views
from underprint.watermark.trained.calibration import whitening
from underprint.watermark.trained.model import Design, Model

BACKBONE = "microsoft/resnet-50"
NAME = "Whitened ResNet-50 (stand-in)"

_WHITENING_PHOTOS = 2000
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class WhitenedBackbone(nn.Module):
    """The main principal components of `features`, which maps normalised pixels to N x F."""

    def __init__(self, features: nn.Module, photos: Photos, dimensions: int, device: torch.device) -> None:
        super().__init__()
        self.features = features.to(device).eval()
        with torch.no_grad():
            parts = torch.split(photos.centres()[:_WHITENING_PHOTOS], 16)
            samples = torch.cat([self._pooled(as_views(part.to(device))) for part in parts])
        self.centre, self.matrix = samples.mean(0), whitening(samples, dimensions)

    def forward(self, pictures: Tensor) -> Tensor:
        return (self._pooled(pictures) - self.centre) @ self.matrix

    def _pooled(self, pictures: Tensor) -> Tensor:
        mean, deviation = pictures.new_tensor([_IMAGENET_MEAN, _IMAGENET_DEVIATION])[..., None, None]
        pooled: Tensor = self.features(((pictures + 1) / 2 - mean) / deviation).pooler_output
        return pooled.flatten(1)


def baseline_model(photos: Photos, dimensions: int, device: torch.device) -> Model:
    """Downloads the backbone on first use."""
    from transformers import ResNetModel

    try:
        features = ResNetModel.from_pretrained(BACKBONE)
    except OSError as error:
        raise OptionError(f"cannot download {BACKBONE}; leave the baseline out with --no-baseline") from error
    backbone = WhitenedBackbone(features, photos, dimensions, device)
    return Model(Design("resnet18", photos.side, dimensions), backbone).placed(device).frozen()
