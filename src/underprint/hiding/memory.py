"""Hiding and revealing pictures that are held in memory: NumPy arrays (RGB order), PIL images or tensors."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from PIL import Image

from underprint import pictures
from underprint.errors import OptionError, PictureError
from underprint.hiding import methods
from underprint.hiding.contents import (
    COARSE_NOTE,
    Floats,
    Recipient,
    Secret,
    SecretFile,
    container_pixels,
    has_transparency,
    secret_pixels,
)
from underprint.hiding.tensors import batched, is_batch, unbatched
from underprint.keys import Key
from underprint.pictures import MAX_PIXELS, Picture, PictureT, Pixels, Raster, StrPath, as_raster, to_depth
from underprint.pictures.operations import added
from underprint.pictures.pillow_images import to_image
from underprint.pictures.raster import check_size

if TYPE_CHECKING:
    from torch import Tensor


@overload
def hide(
    cover: PictureT,
    secret: Picture | bytes,
    key: Key | None,
    method: str | None = None,
    *,
    model: StrPath | None = None,
) -> PictureT: ...
@overload
def hide(
    cover: Tensor,
    secret: Tensor | Picture | bytes,
    key: Key | None,
    method: str | None = None,
    *,
    model: StrPath | None = None,
) -> Tensor: ...
def hide(cover: Any, secret: Any, key: Key | None, method: str | None = None, *, model: StrPath | None = None) -> Any:
    """A copy of `cover` that holds `secret`: a picture's pixels or, with `sealed` or `robust`, any bytes exactly.

    A B x C x H x W tensor of covers takes a tensor of as many secrets, or one secret for them all.

    Args:
        method: one of `METHODS`, by default `sealed`. That and `udh` do not survive a lossy format.
        model: a file from `underprint train udh`, in place of a method. One in the paper's form takes no key.

    >>> key, cover = Key.generate(), np.full((64, 64, 3), 128, np.uint8)
    >>> reveal(hide(cover, b"meet at noon", key), key)
    b'meet at noon'
    """
    if not is_batch(cover):
        return _hidden([cover], [(key, [secret])], method, model)[0]
    covers = unbatched(cover)
    secrets = unbatched(secret) if is_batch(secret) else [secret] * len(covers)
    if len(secrets) != len(covers):
        raise PictureError(f"the batch has {len(covers)} covers and {len(secrets)} secrets")
    return batched([hide(one, its, key, method, model=model) for one, its in zip(covers, secrets, strict=True)], cover)


def hide_many(
    covers: Sequence[PictureT], secrets: Sequence[Picture | bytes], key: Key | None, *, model: StrPath | None = None
) -> list[PictureT]:
    """M secrets spread over N covers, by `sealed` or by a `model` of that shape. Revealing takes all N containers."""
    return _hidden(_listed(covers, "covers"), [(key, _listed(secrets, "secrets"))], None, model)


def hide_for(
    cover: PictureT,
    recipients: Mapping[Key, Picture | bytes] | Iterable[tuple[Key | None, Picture | bytes]],
    method: str | None = None,
    *,
    model: StrPath | None = None,
) -> PictureT:
    """One container for several recipients, each of whose keys reveals only their own secret."""
    try:
        pairs = recipients.items() if isinstance(recipients, Mapping) else recipients
        addressed = [(key, [secret]) for key, secret in pairs]
    except (TypeError, ValueError) as error:
        raise OptionError("recipients are a mapping of keys to secrets, or pairs of a key and a secret") from error
    return _hidden([cover], _listed(addressed, "recipients"), method, model)[0]


@overload
def reveal(
    container: Picture | StrPath, key: Key | None, *, model: StrPath | None = None, recipient: int = 1
) -> Picture | bytes: ...
@overload
def reveal(container: Tensor, key: Key | None, *, model: StrPath | None = None, recipient: int = 1) -> Tensor: ...
def reveal(container: Any, key: Key | None, *, model: StrPath | None = None, recipient: int = 1) -> Any:
    """The secret in `container`, whichever method hid it: bytes, or 8-bit pixels of the container's kind.

    Raises:
        NothingHiddenError: there is nothing for this key.
    """
    if is_batch(container):
        return batched([reveal(one, key, model=model, recipient=recipient) for one in unbatched(container)], container)
    first, *others = reveal_many([container], key, model=model, recipient=recipient)
    if others:
        raise OptionError(f"the container holds {1 + len(others)} secrets; use reveal_many")
    return first


def reveal_many(
    containers: Sequence[Picture | StrPath], key: Key | None, *, model: StrPath | None = None, recipient: int = 1
) -> list[Picture | bytes]:
    """Every secret that `hide_many` put in `containers`, in the order given to it."""
    given = _listed(containers, "containers")
    rasters = [pictures.read(each).raster if isinstance(each, str | os.PathLike) else as_raster(each) for each in given]
    _, found = methods.search([container_pixels(raster) for raster in rasters], [key], model, recipient)
    if any(secret.coarse for _, secret in found):
        warnings.warn(COARSE_NOTE, stacklevel=2)
    secrets = [secret.decode(MAX_PIXELS) for _, secret in found]
    kind = to_image if isinstance(given[0], Image.Image) else Raster.channels
    return [secret.data if isinstance(secret, SecretFile) else kind(Raster.from_channels(secret)) for secret in secrets]


def encode_secret(
    secret: Picture, key: Key, size: tuple[int, int], method: str | None = None, *, model: StrPath | None = None
) -> Floats:
    """UDH's residual, H x W x 3 from -255 to 255, which `add_residual` puts on any cover of `size` (height, width)."""
    from underprint.hiding.udh.keyed_methods import KeyedMethod

    chosen = methods.choose(method or ("udh" if model is None else None), model, [key])
    if not isinstance(chosen, KeyedMethod):
        raise OptionError(f"{chosen.name} makes no residual apart from a cover; use udh")
    if np.shape(size) != (2,) or not all(isinstance(length, int | np.integer) for length in size):
        raise OptionError(f"a size is a height and a width, not {size!r}")
    check_size(*size)
    return chosen.residual([Recipient(key, [_as_secret(secret)])], (int(size[0]), int(size[1])))


def add_residual(cover: PictureT, residual: Floats) -> PictureT:
    """`cover` with a residual from `encode_secret`."""
    raster = _cover_raster(cover)
    if np.shape(residual) != raster.colour.shape:
        raise PictureError(f"the residual has the shape {np.shape(residual)}, and the cover {raster.colour.shape}")
    if not np.isfinite(residual).all():
        raise PictureError("the residual has NaN or infinite values")
    return _container_like(cover, raster, added(to_depth(raster.colour, np.uint8), residual))


def _as_secret(secret: Picture | bytes) -> Secret:
    return SecretFile(bytes(secret)) if isinstance(secret, bytes | bytearray) else secret_pixels(as_raster(secret))


def _hidden(
    covers: list[PictureT],
    addressed: Sequence[tuple[Key | None, Sequence[Picture | bytes]]],
    method: str | None,
    model: StrPath | None,
) -> list[PictureT]:
    chosen = methods.choose(method, model, [key for key, _ in addressed])
    rasters = [_cover_raster(cover) for cover in covers]
    if chosen.needs_opaque_cover and any(map(has_transparency, rasters)):
        raise PictureError(f"{chosen.name} needs a cover without transparency; lay it on a background first")
    recipients = [Recipient(key, [_as_secret(secret) for secret in secrets]) for key, secrets in addressed]
    containers = chosen.hide([to_depth(raster.colour, np.uint8) for raster in rasters], recipients)
    return [_container_like(*each) for each in zip(covers, rasters, containers, strict=True)]


def _listed(items: Any, name: str) -> list[Any]:
    if not isinstance(items, list | tuple) or not items:
        raise OptionError(f"the {name} are a list of at least one")
    return list(items)


def _cover_raster(cover: Picture) -> Raster:
    if isinstance(cover, Image.Image) and cover.mode in ("L", "RGB") and cover.has_transparency_data:
        cover = cover.convert(f"{cover.mode}A")  # one colour stands for "clear", and pixels will leave it
    return pictures.without_hidden_pixels(as_raster(cover))


def _container_like(cover: PictureT, raster: Raster, colour: Pixels) -> PictureT:
    """An image comes back upright and in a plain mode: a palette, inks or a lost orientation would ruin the secret."""
    if isinstance(cover, np.ndarray):
        return pictures.to_same_kind(cover, raster, colour)
    image = to_image(Raster(colour, raster.at_depth(np.uint8).alpha))
    if cover.mode == image.mode and "icc_profile" in cover.info:
        image.info["icc_profile"] = cover.info["icc_profile"]
    return image
