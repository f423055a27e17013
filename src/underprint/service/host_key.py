"""The host's key file: making it, replacing it, and remembering whose receipts came before."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from underprint.atomic import write_whole
from underprint.errors import KeyFileError
from underprint.keys import Key
from underprint.ledger import Database
from underprint.ledger.hosted_keys import host_keys_used
from underprint.ledger.records import now
from underprint.service.receipts import Signer
from underprint.service.vault import Vault


@dataclass(frozen=True)
class FormerSigner:
    """The public key that verifies the receipts from before a rotation."""

    signer: str
    until: str


def new_host_key(database: Database, path: Path) -> Key:
    if host_keys_used(database):
        raise KeyFileError(f"this ledger's keys need their host key, and {path} is missing; restore it")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise KeyFileError(f"cannot make the folder {path.parent}: {error.strerror}") from error
    key = Key.generate()
    key.save(path)
    return key


def former_signers(path: Path) -> list[FormerSigner]:
    """Those of the host key at `path`, the oldest first."""
    try:
        lines = _beside(path, "signers").read_text("utf-8-sig").splitlines()
        return [FormerSigner(*line.split()) for line in lines if line.strip()]
    except FileNotFoundError:
        return []
    except (OSError, TypeError, ValueError):
        raise KeyFileError(f"cannot read {_beside(path, 'signers')}; each line is a signer and a time") from None


def rotate_host_key(database: Database, path: Path, passphrase: str | None = None) -> tuple[Key, Path]:
    """Put a new key at `path`, and encrypt the owners' keys under it. Gives it, and the file that keeps the old one.

    Each key is on the disk before the ledger depends on it, so a run that is cut short is finished by the next.
    """
    if not host_keys_used(database):  # the wrong ledger was named, and the right one would be locked out
        raise KeyFileError(f"{database.name} holds no hosted keys", hint="name the service's ledger with {ledger}")
    path = path.resolve()
    old, draft = Key.load(path, passphrase=passphrase), _beside(path, "new")
    new = Key.load(draft, passphrase=passphrase) if draft.exists() else Key.generate()
    vault = Vault(database, new if new.fingerprint in host_keys_used(database) else old)
    kept, signer, signers = _beside(path, f"{old.fingerprint[:8]}.old"), Signer(old).public, former_signers(path)
    if not draft.exists():
        new.save(draft, passphrase=passphrase)
    if not kept.exists():
        old.save(kept, passphrase=passphrase)
    signers = [*(each for each in signers if each.signer != signer), FormerSigner(signer, now())]
    try:
        lines = "".join(f"{each.signer} {each.until}\n" for each in signers)
        write_whole(_beside(path, "signers"), lines.encode(), replace=True)
        vault.reseal(new)
        draft.replace(path)
    except OSError as error:
        raise KeyFileError(f"cannot write beside {path}: {error.strerror}; mend that, and rotate again") from error
    return new, kept


def _beside(path: Path, ending: str) -> Path:
    return path.resolve().with_name(f"{path.resolve().name}.{ending}")
