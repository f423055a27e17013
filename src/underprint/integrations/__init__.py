"""Underprint inside other libraries: diffusers here, and C2PA and ComfyUI in the modules `c2pa` and `comfyui`."""

from underprint.integrations.pipelines import mark_outputs
from underprint.integrations.watermarker import UnmarkedPictureWarning, Watermarker

__all__ = ["UnmarkedPictureWarning", "Watermarker", "mark_outputs"]
