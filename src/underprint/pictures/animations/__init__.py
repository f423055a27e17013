"""The frames of a GIF, PNG, WebP or AVIF animation. Only one frame's pixels are held at a time."""

from underprint.pictures.animations.reading import Animation, Frame
from underprint.pictures.animations.writing import encode_animation, losses_of_animation

__all__ = ["Animation", "Frame", "encode_animation", "losses_of_animation"]
