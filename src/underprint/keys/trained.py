"""A trained key, and its file. docs/trained-keys.md is the specification. Nothing here needs PyTorch."""

from __future__ import annotations

import copy
import hashlib
import secrets
from typing import TYPE_CHECKING, NoReturn

from underprint.errors import KeyFileError, OptionError
from underprint.keys.key import SECRET_BYTES, Key
from underprint.keys.line import format_line, parse_line

if TYPE_CHECKING:
    from underprint.keys.signatures import Signature

OPTIMISERS = ("default", "paper")

_NONCE_BYTES = 12


class TrainedKey(Key):
    """A secret network and its signature. `underprint train skn` makes one, and `Key.load` reads it."""

    kind = "trained"
    signature: Signature | None = None
    optimiser = "default"
    device: str | None = None

    def __init__(self, model: bytes, seed: bytes | None = None) -> None:
        """`model` is a packed network; the `seed` is drawn afresh unless it is given."""
        self.model, self._seed = model, secrets.token_bytes(SECRET_BYTES) if seed is None else seed
        # The fingerprint then commits to the weights, and no network can be fitted to its own signature.
        super().__init__(Key(self._seed).stream("trained/secret", SECRET_BYTES, hashlib.sha256(model).digest()))

    def using(
        self, *, signature: Signature | None = None, optimiser: str | None = None, device: str | None = None
    ) -> TrainedKey:
        """This key with other settings, to give to `mark` or `detect`. The settings are never saved with it.

        Args:
            signature: one from `draw_signature`, in place of the key's own.
            optimiser: "default", or "paper" for the published 100 steps.
            device: where PyTorch runs, such as "cuda"; by default $UNDERPRINT_DEVICE, or else the CPU.
        """
        from underprint.keys.signatures import Signature

        if optimiser not in (None, *OPTIMISERS):
            raise OptionError(f"the optimiser is {' or '.join(OPTIMISERS)}, not {optimiser!r}")
        if not isinstance(signature, Signature | None):
            raise OptionError(f"a signature comes from draw_signature; it is not a {type(signature).__name__}")
        other = copy.copy(self)
        other.signature, other.optimiser = signature or self.signature, optimiser or self.optimiser
        other.device = device or self.device
        return other

    @classmethod
    def from_file_content(cls, content: bytes, passphrase: str | None) -> TrainedKey:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

        line, _, sealed = content.partition(b"\n")
        _, seed = parse_line(line.decode("ascii", "replace"), passphrase)
        cipher = ChaCha20Poly1305(_cipher_key(seed))
        try:
            return cls(cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None), seed)
        except (InvalidTag, ValueError):
            raise KeyFileError("the key's network is damaged or cut short; restore it from a backup") from None

    def file_content(self, passphrase: str | None) -> bytes:
        from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

        if self.signature is not None:
            raise KeyFileError("a key file cannot hold another signature; save the plain key and signature.to_text()")
        nonce = self.stream("trained/nonce", _NONCE_BYTES)
        sealed = ChaCha20Poly1305(_cipher_key(self._seed)).encrypt(nonce, self.model, None)
        return f"{format_line(self.kind, self._seed, passphrase)}\n".encode() + nonce + sealed

    @classmethod
    def generate(cls) -> NoReturn:
        raise KeyFileError("a trained key is made by 'underprint train skn'; Key.generate gives an instant one")

    @classmethod
    def from_text(cls, line: str, *, passphrase: str | None = None) -> NoReturn:
        raise KeyFileError("this is not a trained key's file; Key.load reads either kind")

    def to_text(self, *, passphrase: str | None = None) -> NoReturn:
        raise KeyFileError("a trained key is too large for one line; save it to a file")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TrainedKey) and super().__eq__(other) and self._settings() == other._settings()

    def __hash__(self) -> int:
        return hash((self.fingerprint, self._settings()))

    def _settings(self) -> tuple[object, ...]:
        return self.signature, self.optimiser, self.device


def _cipher_key(seed: bytes) -> bytes:
    return Key(seed).stream("trained/cipher", 32)
