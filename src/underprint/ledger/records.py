"""What the ledger says about one marked copy, and the checks on the names in it."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime

from underprint.errors import OptionError

DEFAULT_OWNER = "default"
ID_BYTES = 8
MAX_RECIPIENT_LETTERS = 300

_ACCENTS = re.compile("[\u0300-\u036f]")
_APOSTROPHES = re.compile("[`\u00b4\u02b9\u02bb\u02bc\u2018\u2019\u201b\u2032]")
_STROKED = str.maketrans("øłđħŧ\u0131", "oldhti")  # Unicode does not split these into a letter and an accent


@dataclass(frozen=True)
class Record:
    """One picture, marked for one recipient.

    Attributes:
        id: the mark's payload, in hexadecimal.
        key_fingerprint: the key that made the mark.
        picture_sha256: the hash of the original file.
        picture_name: what the original was called.
        recipient: who the copy was for; None if nobody was named, or they were erased.
        erased: whether the recipient was erased.
        marked_at: when the copy was first made, in UTC.
        made_from: the id of the earlier copy that was marked again to make this one, if it was one.
    """

    id: str
    key_fingerprint: str
    picture_sha256: str
    picture_name: str
    recipient: str | None
    erased: bool
    marked_at: datetime
    made_from: str | None = field(default=None, kw_only=True)

    @property
    def holder(self) -> str:
        """Whose copy it is, for a sentence."""
        return self.recipient or ("an erased recipient" if self.erased else "nobody in particular")

    @property
    def payload(self) -> bytes:
        return bytes.fromhex(self.id)

    def as_json(self) -> dict[str, object]:
        return asdict(self) | {"marked_at": f"{self.marked_at:%Y-%m-%dT%H:%M:%SZ}"}


FIELDS = [each.name for each in fields(Record)]


@dataclass(frozen=True)
class Page:
    """Some records, newest first. Unless `next` is None, pass it as `after` to get more."""

    records: list[Record]
    next: str | None


def checked_recipient(name: str) -> str:
    """The name as it is recorded: composed, and with single spaces."""
    if not isinstance(name, str):
        raise OptionError(f"a recipient is named by text, not by {type(name).__name__}")
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_RECIPIENT_LETTERS:
        raise OptionError(f"a recipient's name has 1 to {MAX_RECIPIENT_LETTERS} letters, not {len(name)}")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise OptionError(f"the recipient's name {name!r} has a control character or a byte that is not text")
    return name


def storable(text: str) -> str:
    """`text` without what a database refuses, such as the stray bytes of a file's name."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def folded(text: str) -> str:
    """The form in which names are searched: without case or accents, with plain apostrophes and single spaces."""
    letters = unicodedata.normalize("NFKD", _APOSTROPHES.sub("'", storable(text))).casefold()
    return " ".join(unicodedata.normalize("NFC", _ACCENTS.sub("", letters).translate(_STROKED)).split())


def search_columns(picture_name: str, recipient: str | None) -> dict[str, str | None]:
    return {"picture_folded": folded(picture_name), "recipient_folded": recipient and folded(recipient)}


def timestamp(moment: datetime) -> str:
    """Text of a fixed width, which sorts by time."""
    return moment.isoformat(timespec="microseconds")


def now() -> str:
    return timestamp(datetime.now(UTC))
