"""ComfyUI's nodes. Their inputs are saved in every picture, so the key is never one: the environment names it."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from underprint.console.options import PASSPHRASE_VARIABLE
from underprint.errors import KeyFileError
from underprint.integrations.outputs import mark_clips, mark_pictures
from underprint.keys.key import KEY_FILE_VARIABLE, Key
from underprint.keys.line import PassphraseNeededError
from underprint.watermark.payload import as_text, parse_payload

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from torch import Tensor

__all__ = ["NODE_CLASS_MAPPINGS", "NODE_DISPLAY_NAME_MAPPINGS"]

_PAYLOAD = "Up to 64 bytes to carry, or nothing. Like every input, it is saved in the picture's metadata."
_MARK_INPUTS = {
    "images": ("IMAGE",),
    "payload": ("STRING", {"default": "", "tooltip": _PAYLOAD}),
    "strong": ("BOOLEAN", {"default": False, "tooltip": "A little more visible, to outlast thumbnails."}),
}


class _Node:
    CATEGORY = "image/underprint"
    FUNCTION = "run"
    INPUTS: dict[str, Any]

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:  # noqa: N802 (ComfyUI's name)
        return {"required": dict(cls.INPUTS)}

    @classmethod
    def IS_CHANGED(cls, **_: object) -> str:  # noqa: N802
        """Keeps ComfyUI from reusing a result after the key has changed. It saves this too; a fingerprint is public."""
        return _key().fingerprint


class Mark(_Node):
    DESCRIPTION = "Puts an invisible mark in each picture, in place of any earlier one. Make it the last step."
    INPUTS = _MARK_INPUTS
    RETURN_TYPES = ("IMAGE",)

    def run(self, images: Tensor, payload: str, strong: bool) -> tuple[Tensor]:
        carried = parse_payload(payload) if payload else None
        marked = mark_pictures(_array(images), _key(), carried, strong=strong, replace=True)
        return (images.float().new_tensor(marked),)


class MarkVideo(_Node):
    DESCRIPTION = "Puts one invisible mark through all the frames of a video. Make it the last step before encoding."
    INPUTS = _MARK_INPUTS | {"fps": ("FLOAT", {"default": 16.0, "min": 1.0, "max": 240.0})}
    RETURN_TYPES = ("IMAGE",)

    def run(self, images: Tensor, payload: str, strong: bool, fps: float) -> tuple[Tensor]:
        carried = parse_payload(payload) if payload else None
        (frames,) = mark_clips([_array(images)], _key(), carried, fps, strong=strong, replace=True)
        return (images.float().new_tensor(frames),)


class Detect(_Node):
    DESCRIPTION = "Looks for the mark in each picture, and reads its payload."
    INPUTS = {"images": ("IMAGE",)}  # noqa: RUF012
    RETURN_TYPES = ("BOOLEAN", "STRING", "FLOAT")
    RETURN_NAMES = ("found", "payload", "log10_p")
    OUTPUT_IS_LIST = (True, True, True)

    def run(self, images: Tensor) -> tuple[list[bool], list[str], list[float]]:
        from underprint.watermark.api import detect

        key = _key()
        results = [detect(picture, key) for picture in _array(images)]
        payloads = ["" if each.payload is None else as_text(each.payload) for each in results]
        return [bool(each.found) for each in results], payloads, [float(each.log10_p) for each in results]


NODE_CLASS_MAPPINGS = {"UnderprintMark": Mark, "UnderprintMarkVideo": MarkVideo, "UnderprintDetect": Detect}
NODE_DISPLAY_NAME_MAPPINGS = {
    "UnderprintMark": "Underprint: Mark",
    "UnderprintMarkVideo": "Underprint: Mark Video",
    "UnderprintDetect": "Underprint: Detect",
}


def _key() -> Key:
    if not os.environ.get(KEY_FILE_VARIABLE):
        raise KeyFileError(f"no key was given; start ComfyUI with your key file's path in {KEY_FILE_VARIABLE}")
    try:
        return Key.load(passphrase=os.environ.get(PASSPHRASE_VARIABLE) or None)
    except PassphraseNeededError:
        raise KeyFileError(f"the key is locked; start ComfyUI with its passphrase in {PASSPHRASE_VARIABLE}") from None


def _array(images: Tensor) -> NDArray[Any]:
    """B x H x W x C. An upscaler may overshoot, which saving would clip too."""
    return images.detach().float().clamp(0, 1).cpu().numpy()
