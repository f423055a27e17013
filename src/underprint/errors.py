"""The errors that Underprint raises. Each message is one line that names the cause and, where there is one, the fix."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Sequence
from typing import Any, Self


class UnderprintError(Exception):
    """The base of every error raised by Underprint.

    A `hint` is the fix, in fixed words. It names an option in braces, so that each interface can show its own name.

    >>> str(UnderprintError("a.jpg exists", hint="replace it with {force}").about("copying"))
    "copying: a.jpg exists; replace it with 'force'"
    """

    def __init__(self, cause: str, *, hint: str = "") -> None:
        super().__init__(cause)
        self.hint = hint

    def message(self, option_name: Callable[[str], str] = repr) -> str:
        """The cause and the fix, with options as `option_name` gives them."""
        hint = re.sub(r"{(\w+)}", lambda option: option_name(option[1]), self.hint)
        return "; ".join(filter(None, (self.args[0], hint)))

    def about(self, subject: object) -> Self:
        """This error with `subject`, such as a file's name, before its cause."""
        error = copy.copy(self)
        error.args = (f"{subject}: {self.args[0]}",)
        return error

    def __str__(self) -> str:
        return self.message()


class KeyFileError(UnderprintError):
    """A key cannot be read, unlocked or stored."""


class PictureError(UnderprintError):
    """A picture cannot be read, is past a limit, or cannot be written as asked."""


class DiskFullError(PictureError):
    """There is no room for a file."""


class OptionError(UnderprintError):
    """An argument has the wrong type or is out of range."""


class PayloadError(UnderprintError):
    """A payload is empty, too long or of a kind that a mark cannot carry."""


class AlreadyMarkedError(UnderprintError):
    """The picture already carries this key's mark. `detections` are the `Detection`s of the marks that were found."""

    def __init__(self, cause: str, *, hint: str = "", detections: Sequence[Any] = ()) -> None:
        super().__init__(cause, hint=hint)
        self.detections = list(detections)


class CapacityError(UnderprintError):
    """The picture is too small or too flat for what it was asked to carry."""


class NothingHiddenError(UnderprintError):
    """The picture holds no secret for this key."""


class LedgerError(UnderprintError):
    """A ledger cannot be opened, read or written."""


def cause_of(error: Exception, option_name: Callable[[str], str] = repr) -> str:
    """One line about an error, be it ours or one that nobody foresaw."""
    if isinstance(error, UnderprintError):
        return error.message(option_name)
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return f"unexpected {type(error).__name__}: {' '.join(str(error).split())}"
