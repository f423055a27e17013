"""Underprint inside other libraries: diffusers' pipelines here, and C2PA in `underprint.integrations.c2pa`."""

from underprint.integrations.watermarker import UnmarkedPictureWarning, Watermarker

__all__ = ["UnmarkedPictureWarning", "Watermarker"]
