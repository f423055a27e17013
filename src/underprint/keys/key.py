"""Keys, and the independent random streams that each one yields."""

from __future__ import annotations

import hashlib
import hmac
import os
import re
import secrets
from pathlib import Path

from underprint import text
from underprint.atomic import StrPath, write_whole
from underprint.errors import KeyFileError
from underprint.keys.line import format_line, looks_like_key, parse_line

SECRET_BYTES = 32
KEY_FILE_VARIABLE = "UNDERPRINT_KEY_FILE"

_MAX_FILE_BYTES = 4096
_TRAINED_FILE_START = re.compile(rb"underprint\d+-trained-")


class Key:
    """A secret from which everything keyed is drawn. Immutable, so threads may share it.

    >>> key = Key.generate()
    >>> Key.from_text(key.to_text()) == key
    True
    """

    kind = "instant"

    def __init__(self, secret: bytes) -> None:
        if not isinstance(secret, bytes | bytearray):
            raise KeyFileError(f"a key's secret is bytes, not {type(secret).__name__}; see Key.load and Key.from_text")
        if len(secret) != SECRET_BYTES:
            raise KeyFileError(f"a key's secret is {SECRET_BYTES} bytes, not {len(secret)}")
        self._secret = bytes(secret)

    @classmethod
    def generate(cls) -> Key:
        """Draw a new key from the operating system's generator."""
        return cls(secrets.token_bytes(SECRET_BYTES))

    @classmethod
    def from_text(cls, line: str, *, passphrase: str | None = None) -> Key:
        """The key in `line`, as `to_text` or a key file gives it."""
        if not isinstance(line, str):
            raise KeyFileError(f"a key's line is text, not {type(line).__name__}")
        kind, secret = parse_line(line, passphrase)
        if kind in ("trained", "signature"):
            raise KeyFileError("this line is only a part of a trained key; load the key's whole file")
        if kind != cls.kind:
            raise KeyFileError(f"the key is of the kind '{kind}', which needs a newer Underprint")
        return cls(secret)

    @classmethod
    def load(cls, path: StrPath | None = None, *, passphrase: str | None = None) -> Key:
        """The key in the file at `path`, or else in the one that UNDERPRINT_KEY_FILE names."""
        path = os.environ.get(KEY_FILE_VARIABLE) if path is None else path
        if not path:
            raise KeyFileError("no key was given", hint=f"name its file with {{key}}, or in {KEY_FILE_VARIABLE}")
        source = _checked_path(path)
        try:
            with source.open("rb") as file:
                data = file.read(_MAX_FILE_BYTES)
                if _TRAINED_FILE_START.match(data):
                    from underprint.keys.trained import TrainedKey

                    return TrainedKey.from_file_content(data + file.read(), passphrase)
            # A key is ASCII. What else a mail program put in, such as a no-break space, shows in no sure code page.
            line = text.decode(data, errors="replace").encode("ascii", "ignore").decode()
            return cls.from_text(line, passphrase=passphrase)
        except OSError as error:
            raise KeyFileError(f"cannot read the key file {source}: {error.strerror}") from error
        except KeyFileError as error:
            raise error.about(source) from None

    def to_text(self, *, passphrase: str | None = None) -> str:
        """The key as one line, which is as secret as the key unless a `passphrase` locks it."""
        return format_line(self.kind, self._secret, passphrase)

    def file_content(self, passphrase: str | None) -> bytes:
        """What `save` writes."""
        return f"{self.to_text(passphrase=passphrase)}\n".encode()

    def save(self, path: StrPath, *, passphrase: str | None = None) -> None:
        """Write the key to a new file that only its owner can read. An existing file is never replaced."""
        target = _checked_path(path)
        try:
            write_whole(target.absolute(), self.file_content(passphrase), mode=0o600)
        except FileExistsError as error:
            raise KeyFileError(
                f"{target} already exists, and a key never replaces a file; choose another name"
            ) from error
        except OSError as error:
            raise KeyFileError(f"cannot write the key file {target}: {error.strerror}") from error

    @property
    def fingerprint(self) -> str:
        """32 hexadecimal digits that name this key and are safe to publish."""
        return self.stream("fingerprint", 16).hex()

    def stream(self, purpose: str, length: int, context: bytes = b"") -> bytes:
        """The first `length` bytes of this key's stream for `purpose` and `context`; streams are independent."""
        return hashlib.shake_256(b"underprint/1\0" + self._secret + purpose.encode() + b"\0" + context).digest(length)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Key) and self.kind == other.kind and hmac.compare_digest(self._secret, other._secret)

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return f"<Key {self.fingerprint}>"


def _checked_path(path: StrPath) -> Path:
    """`path`, once it is safe to show in an error."""
    if not isinstance(path, str | os.PathLike):
        raise KeyFileError(f"a key file is named by its path, not by {type(path).__name__}")
    if looks_like_key(os.fspath(path)):
        raise KeyFileError("a key itself was given where its file's path belongs; save it to a file and name that")
    return Path(path)
