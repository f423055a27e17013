"""The demo's steps, drawn as one picture."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from underprint.demo import CREDIT, EDITS, PAYLOAD, Story
from underprint.pictures import Pixels, quantised

_AMPLIFICATION = 15
_PANEL_WIDTH, _PANEL_HEIGHT, _CAPTION_HEIGHT, _MARGIN = 600, 400, 66, 28
_COLUMNS, _ROWS = 3, 2
_PAPER, _CARD, _INK, _FAINT_INK, _GOOD, _BAD = "#14171c", "#1e232b", "#f2f4f7", "#9aa5b3", "#3ddc97", "#ff7a6b"


def draw(story: Story, findings: list[str]) -> Pixels:
    """Five steps, then a card with the verdict and the lines of `findings`."""
    change = quantised(128 + _AMPLIFICATION * (story.marked - story.original.astype(np.float32)), np.uint8)
    panels = [
        ("1. The original", CREDIT, story.original),
        ("2. Marked", f'It now carries "{PAYLOAD}", at {story.psnr:.1f} dB.', story.marked),
        ("3. The change", f"Amplified {_AMPLIFICATION} times.", change),
        ("4. Edited", f"{EDITS[0].upper()}{EDITS[1:]}.", story.edited),
        ("5. Searched with the key alone", "Green where the mark is.", story.where),
        ("6. The verdict", "", None),
    ]
    step_across, step_down = _PANEL_WIDTH + _MARGIN, _CAPTION_HEIGHT + _PANEL_HEIGHT + _MARGIN
    poster = Image.new("RGB", (_MARGIN + _COLUMNS * step_across, _MARGIN + _ROWS * step_down), _PAPER)
    pen = ImageDraw.Draw(poster)

    def write(left: int, top: int, text: str, size: int, colour: str) -> None:
        pen.text((left, top), text, colour, ImageFont.load_default(size), spacing=size)

    for number, (title, caption, pixels) in enumerate(panels):
        left, top = _MARGIN + number % _COLUMNS * step_across, _MARGIN + number // _COLUMNS * step_down
        write(left, top, title, 26, _INK)
        write(left, top + 34, caption, 18, _FAINT_INK)
        top += _CAPTION_HEIGHT
        pen.rectangle((left, top, left + _PANEL_WIDTH - 1, top + _PANEL_HEIGHT - 1), _CARD)
        if pixels is not None:
            height, width = pixels.shape[:2]
            poster.paste(
                Image.fromarray(pixels), (left + (_PANEL_WIDTH - width) // 2, top + (_PANEL_HEIGHT - height) // 2)
            )

    headline, colour = ("Mark found", _GOOD) if story.in_edited.found else ("No mark found", _BAD)
    write(left + 44, top + 56, headline, 54, colour)
    write(left + 44, top + 156, "\n".join(findings), 24, _INK)
    return np.asarray(poster)
