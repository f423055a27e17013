"""Signatures for the caller to keep: one for each picture, or one for many."""

from __future__ import annotations

import secrets

from underprint.errors import OptionError
from underprint.keys import Key
from underprint.keys.signatures import Form, Signature, keyed_normals
from underprint.keys.trained import TrainedKey
from underprint.pictures import Picture, Source
from underprint.watermark.detection import suspect_raster
from underprint.watermark.networks import network_for


def draw_signature(
    key: Key,
    picture: Picture | Source | None = None,
    *,
    form: Form = "naive",
    two_sided: bool = False,
    label: str | None = None,
) -> Signature:
    """A signature to give to `key.using`. Whoever loses it can no longer find the marks made with it.

    Args:
        picture: the unmarked picture, which an orthogonal or aligned signature is fitted to.
        form: "naive" is a plain draw; "orthogonal" is at right angles to the network's output for the picture;
            "aligned" is the draw or its opposite, whichever is nearer to that output.
        two_sided: count the opposite direction too, which lets marking take the nearer end.
        label: the same key and label give the same draw; by default it is random.
    """
    if not isinstance(key, TrainedKey):
        raise OptionError("only a trained key takes a signature")
    if not isinstance(label, str | None):
        raise OptionError(f"a signature's label is text, not {type(label).__name__}")
    network = network_for(key)
    from underprint.watermark.trained.network import TrainedNetwork  # PyTorch is now known to be there

    assert isinstance(network, TrainedNetwork)
    context = secrets.token_bytes(32) if label is None else label.encode(errors="surrogatepass")
    drawn = keyed_normals(key, "labelled signature", network.model.design.dimensions, context)
    if picture is not None:
        return Signature.fitted(drawn, network.output(suspect_raster(picture, [key])), form, two_sided=two_sided)
    if form in ("orthogonal", "aligned"):
        raise OptionError(f"an {form} signature needs the picture that it is for")
    return Signature(tuple(drawn.tolist()), form, two_sided)
