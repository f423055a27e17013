"""Delivering marked copies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from underprint.errors import OptionError
from underprint.keys import Key
from underprint.pictures import PictureFile
from underprint.watermark.files import FileOptions, MarkedCopy, OriginalFile
from underprint.watermark.payload import Payload

if TYPE_CHECKING:
    from underprint.ledger import Ledger, RecordedCopy


def mark_copy(
    picture: PictureFile,
    key: Key,
    *,
    ledger: Ledger | None = None,
    recipient: str | None = None,
    payload: Payload | None = None,
    name: str = "",
    format: str | None = None,
    **options: Unpack[FileOptions],
) -> MarkedCopy | RecordedCopy:
    """One copy, which carries `payload` if there is one, and otherwise an id from `ledger` if there is one."""
    if ledger is not None and payload is None:
        return ledger.mark(picture, key, recipient=recipient, name=name, format=format, **options)
    if recipient is not None:
        raise OptionError("a recipient is recorded in a ledger, and the payload is then the copy's id")
    return OriginalFile(picture, key, format, **options).copy(payload)
