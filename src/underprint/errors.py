"""The errors that Underprint raises. Each message is one line that names the cause and, where there is one, the fix."""


class UnderprintError(Exception):
    """The base of every error raised by Underprint."""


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
    """The picture already carries this key's mark."""


class CapacityError(UnderprintError):
    """The picture is too small or too flat for what it was asked to carry."""


class NothingHiddenError(UnderprintError):
    """The picture holds no secret for this key."""


class LedgerError(UnderprintError):
    """A ledger cannot be opened, read or written."""


def cause_of(error: Exception) -> str:
    """One line about an error, be it ours or one that nobody foresaw."""
    if isinstance(error, UnderprintError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return f"unexpected {type(error).__name__}: {' '.join(str(error).split())}"
