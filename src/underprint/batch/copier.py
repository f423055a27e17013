"""Making one original ready for all its copies, with a ledger or without."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, Unpack

from underprint.keys import Key
from underprint.pictures import StrPath
from underprint.watermark.media.copies import FileOptions, MarkedCopy, Progress
from underprint.watermark.media.medium import Medium
from underprint.watermark.payload import Payload

if TYPE_CHECKING:
    from underprint.ledger import Ledger


class Copier(Protocol):
    """From a recipient to their copy."""

    def __call__(
        self, recipient: str | None, *, near: StrPath | None = None, progress: Progress | None = None
    ) -> MarkedCopy: ...


def copier(
    medium: Medium,
    key: Key,
    ledger: Ledger | None,
    payload: Payload | None,
    name: str,
    format: str | None,
    **options: Unpack[FileOptions],
) -> Copier:
    """Search and analyse a file once. Its copies then carry ids from `ledger`, or without one, `payload`."""
    if ledger is None:
        original = medium.prepare(key, format, **options)
        return lambda recipient, near=None, progress=None: original.copy(payload, near=near, progress=progress)
    from underprint.ledger.originals import RecordedOriginal

    return RecordedOriginal(ledger, medium, key, name, format, **options).copy_for
