"""Text from files that people saved: lists, keys and receipts."""

from __future__ import annotations

from underprint.errors import OptionError


def encoding_of(data: bytes) -> str | None:
    """The likeliest encoding of `data`, or None if it is not text."""
    if data.isascii() and b"\0" not in data:
        return "utf-8"  # loading chardet takes longer than finding a mark, and every command reads a key
    import chardet

    return chardet.detect(data, max_bytes=len(data), prefer_superset=True)["encoding"]


def decode(data: bytes, encoding: str | None = None, *, errors: str = "strict") -> str:
    """The text in `data`, without a byte-order mark. `errors` is as for `bytes.decode`."""
    encoding = encoding or encoding_of(data) or "utf-8"
    try:
        return data.decode(encoding, errors).removeprefix("\ufeff")
    except (LookupError, UnicodeError):
        raise OptionError(f"it is not text in {encoding}", hint="name its encoding with {encoding}") from None
