"""Choosing a method, and trying each in turn to reveal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from underprint.errors import NothingHiddenError, OptionError
from underprint.hiding import robust, sealed
from underprint.hiding.contents import FoundSecret, Recipient
from underprint.hiding.udh import model_file
from underprint.hiding.udh.runtime import MissingRuntimeError
from underprint.keys import Key
from underprint.pictures import MAX_PIXELS, Pixels, StrPath

if TYPE_CHECKING:
    from underprint.hiding.udh.keyed_methods import KeyedMethod

UDH_METHODS = ("udh", "udh-robust", "udh-screen")
METHODS = ("sealed", "robust", *UDH_METHODS)


class Method(Protocol):
    """A way to hide. Covers and containers are H x W x 1 or 3, uint8."""

    @property
    def name(self) -> str: ...

    @property
    def keyed(self) -> bool: ...

    @property
    def survives_jpeg(self) -> bool: ...

    @property
    def needs_opaque_cover(self) -> bool: ...

    def hide(self, covers: list[Pixels], recipients: list[Recipient]) -> list[Pixels]: ...

    def reveal(self, containers: list[Pixels], key: Any) -> list[FoundSecret] | None: ...


class _Sealed:
    name, keyed, survives_jpeg, needs_opaque_cover = "sealed", True, False, False
    hide = staticmethod(sealed.hide)
    reveal = staticmethod(sealed.reveal)


class _Robust:
    # An app that lays transparency on a background would wipe out that part of the secret.
    name, keyed, survives_jpeg, needs_opaque_cover = "robust", True, True, True
    hide = staticmethod(robust.hide)
    reveal = staticmethod(robust.reveal)


def choose(method: str | None, model: StrPath | None, keys: Sequence[Key | None], recipient: int = 1) -> Method:
    """The method of that name or model file, by default `sealed`, once `keys` are seen to suit it."""
    if method is not None and model is not None:
        raise OptionError("a model is a method of its own; give one or the other")
    if method is not None and method not in METHODS:
        raise OptionError(f"the method is one of {', '.join(METHODS)}, not {method!r}")
    chosen = _named(method or "sealed") if model is None else _from_file(model, recipient)
    if not chosen.keyed:
        if any(key is not None for key in keys):
            raise OptionError("this model has the paper's form, which no key protects; use it without one")
        return chosen
    if recipient != 1:
        raise OptionError("here the key picks the recipient; only a model in the paper's form numbers them")
    if not all(isinstance(key, Key) for key in keys):
        raise OptionError(f"{chosen.name} needs a key; make one with Key.generate() or `underprint keygen`")
    if len(set(keys)) < len(keys):
        raise OptionError("each recipient needs a different key")
    return chosen


def search(
    containers: list[Pixels],
    keys: Sequence[Key | None],
    model: StrPath | None = None,
    recipient: int = 1,
    max_pixels: int = MAX_PIXELS,
) -> tuple[str, list[tuple[Key | None, FoundSecret]]]:
    """The name of the method that hid something in `containers` for any of `keys`, and each secret with its key."""
    first, nothing = (
        choose(None, model, keys, recipient),
        f"nothing here for {'these keys' if keys[1:] else 'this key'}",
    )
    for method in (_named(name, max_pixels) for name in METHODS) if model is None else [first]:
        try:
            if found := _found(method, containers, keys):
                return method.name, found
        except MissingRuntimeError as error:
            if model is not None:
                raise
            raise NothingHiddenError(f"{nothing} by sealed or robust, and {error.args[0]}", hint=error.hint) from error
    raise NothingHiddenError(nothing)


def _found(
    method: Method, containers: list[Pixels], keys: Sequence[Key | None]
) -> list[tuple[Key | None, FoundSecret]]:
    """One key's damaged secret does not stand in the way of another's whole one."""
    found, damage = [], None
    for key in keys:
        try:
            found += [(key, secret) for secret in method.reveal(containers, key) or []]
        except NothingHiddenError as error:
            damage = error
    if damage and not found:
        raise damage
    return found


def _named(name: str, max_pixels: int = MAX_PIXELS) -> Method:
    return _shipped(name, max_pixels) if name in UDH_METHODS else _Robust() if name == "robust" else _Sealed()


def _shipped(name: str, max_pixels: int) -> KeyedMethod:
    from underprint.hiding.udh import keyed_methods

    earlier = [_shipped(other, max_pixels).find for other in UDH_METHODS[: UDH_METHODS.index(name)]]
    return keyed_methods.for_model(name, model_file.shipped(name), [robust.is_in, *earlier], max_pixels)


def _from_file(path: StrPath, recipient: int) -> Method:
    from underprint.hiding.udh import keyed_methods, paper_method

    model = model_file.load(path)
    if isinstance(model.spec, model_file.PaperSpec):
        return paper_method.PaperMethod(model, recipient)
    return keyed_methods.for_model(model.spec.name, model)
