"""The change of brightness that carries a signature: a few closed-form gradient steps on the secret network."""

from __future__ import annotations

from underprint.backend import Array
from underprint.watermark.instant.bands import SIGNATURE, Floats
from underprint.watermark.instant.layers import Activations
from underprint.watermark.instant.looks import Look
from underprint.watermark.instant.texture import Texture, View
from underprint.watermark.instant.visibility import mask

# Faint detail is the first to be lost to an edit, so a mark is not built on it.
MARKING_VIEW = View(0.9, 1.0)

_ALONG_EDGES = 0.6
_MOMENTUM = 1.6
_EDITS = (View(0.9, 1.0), View(1.2, 1.5), View(0.75, 0.5))


def embedding(look: Look, signs: Floats, pilot_share: float, rms: float, steps: int) -> Array:
    """A change with a root mean square of one, made for use at about `rms` grey levels."""
    texture, activations, ops = look.texture, look.activations, look.texture.ops
    head, pilot = texture.response(SIGNATURE.field(signs)), texture.response(look.filters.pilot).real
    edges, allowed = texture.edges, mask(look.plane)
    total: Array = 0
    for step in range(steps):
        if step:
            marked = ops.xp.clip(look.plane + ops.unit(total) * rms, 0, 255)
            texture = Texture(marked, _EDITS[(step - 1) % len(_EDITS)], SIGNATURE.reach)
            activations = Activations(texture, look.anchor, look.hidden)
        secret, echo = activations.gradient(head), texture.spectrum * pilot
        blend = secret * ((1 - pilot_share) ** 0.5 / ops.rms(abs(secret))) + echo * (
            pilot_share**0.5 / ops.rms(abs(echo))
        )
        direction = texture.back(blend)
        shaped = ops.blur(edges.avoided((ops.dx(direction), ops.dy(direction)), _ALONG_EDGES, 1.5), 0.6)
        total = total * (_MOMENTUM if step == 1 else 1) + ops.unit(shaped * allowed) * (1 if step < 2 else 1.3)
    return ops.unit(total)
