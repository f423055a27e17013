"""Choosing a method, and trying each in turn to reveal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from underprint.errors import NothingHiddenError, OptionError
from underprint.hiding import sealed
from underprint.hiding.contents import FoundSecret, Recipient
from underprint.keys import Key
from underprint.pictures import Pixels, StrPath

if TYPE_CHECKING:
    from underprint.hiding.udh.keyed_methods import KeyedMethod

METHODS = ("sealed", "udh", "udh-robust", "udh-screen")


class Method(Protocol):
    """A way to hide. Covers and containers are H x W x 1 or 3, uint8."""

    @property
    def name(self) -> str: ...

    @property
    def keyed(self) -> bool: ...

    @property
    def survives_jpeg(self) -> bool: ...

    def hide(self, covers: list[Pixels], recipients: list[Recipient]) -> list[Pixels]: ...

    def reveal(self, containers: list[Pixels], key: Any) -> list[FoundSecret] | None: ...


class _Sealed:
    name, keyed, survives_jpeg = "sealed", True, False
    hide = staticmethod(sealed.hide)
    reveal = staticmethod(sealed.reveal)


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
    containers: list[Pixels], keys: Sequence[Key | None], model: StrPath | None = None, recipient: int = 1
) -> tuple[str, list[tuple[Key | None, FoundSecret]]]:
    """The name of the method that hid something in `containers` for any of `keys`, and each secret with its key."""
    first, damage = choose(None, model, keys, recipient), None
    for method in map(_named, METHODS) if model is None else [first]:
        found = []
        for key in keys:
            try:
                found += [(key, secret) for secret in method.reveal(containers, key) or []]
            except NothingHiddenError as error:
                damage = error
        if found:
            return method.name, found
        if damage:
            raise damage
    raise NothingHiddenError(f"nothing here for {'this key' if len(keys) == 1 else 'these keys'}")


def _named(name: str) -> Method:
    return _Sealed() if name == "sealed" else _shipped(name)


def _shipped(name: str) -> KeyedMethod:
    from underprint.hiding.udh import keyed_methods, model_file

    earlier = [_shipped(other) for other in METHODS[1 : METHODS.index(name)]]
    return keyed_methods.for_model(name, model_file.shipped(name), earlier)


def _from_file(path: StrPath, recipient: int) -> Method:
    from underprint.hiding.udh import keyed_methods, model_file, paper_method

    model = model_file.load(path)
    if isinstance(model.spec, model_file.PaperSpec):
        return paper_method.PaperMethod(model, recipient)
    return keyed_methods.for_model(model.spec.name, model)
