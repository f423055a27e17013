"""An owner's own keys and tokens. No route takes an owner's id: the token alone says whose they are."""

from typing import Annotated

from fastapi import HTTPException, Path, Response
from pydantic import BaseModel, Field

from underprint.errors import KeyFileError
from underprint.keys import Key
from underprint.service.gate import Caller, Running, gated_router
from underprint.service.routes.shared import FINGERPRINT, Fields, attachment, keys_of
from underprint.service.vault import HostedKey

_SHORTEST_PASSPHRASE = 12

KeyInPath = Annotated[str, Path(pattern=FINGERPRINT)]

router = gated_router("owners", "Owners")


class KeyEntry(BaseModel):
    fingerprint: str
    label: str
    registered_at: str
    public: bool
    public_manifests: bool
    retired_at: str | None

    @classmethod
    def of(cls, hosted: HostedKey) -> "KeyEntry":
        return cls.model_validate(hosted, from_attributes=True)


class OwnerEntry(BaseModel):
    name: str = Field(description="What the public is told. Only the host's operator can change it.")
    keys: list[KeyEntry] = Field(description="The newest first.")


class NewKey(Fields):
    label: str
    key: str | None = Field(None, repr=False, description="A key file's line; by default a new key is drawn.")
    passphrase: str | None = Field(None, repr=False, description="If that line is locked.")


class KeyChanges(Fields):
    label: str | None = None
    retired: bool | None = Field(None, strict=True, description="It makes no new marks, and still finds its own.")
    public: bool | None = Field(None, strict=True, description="Anyone may check pictures for this key's mark.")
    public_manifests: bool | None = Field(None, strict=True, description="Anyone may recover its marks' manifests.")


class TokenEntry(BaseModel):
    id: str
    label: str
    created_at: str
    current: bool = Field(description="Whether this request came with it.")


class Backup(Fields):
    passphrase: str = Field(min_length=_SHORTEST_PASSPHRASE, repr=False, description="It locks the key file.")


@router.get("/owner")
def describe_owner(caller: Caller, service: Running) -> OwnerEntry:
    """Your public name and your keys."""
    keys = [KeyEntry.of(hosted) for hosted in service.host.keys_of(caller.owner)]
    return OwnerEntry(name=service.host.accounts.owner(caller.owner).name, keys=keys)


@router.post("/keys", status_code=201)
def add_key(new: NewKey, caller: Caller, service: Running) -> KeyEntry:
    """Make a key, or bring your own."""
    if new.key is not None and new.key.startswith("underprint1-trained-"):
        raise KeyFileError("trained keys cannot be hosted; add a new key, or bring an instant one")
    key = Key.generate() if new.key is None else Key.from_text(new.key, passphrase=new.passphrase or None)
    return KeyEntry.of(service.host.vault.add(caller.owner, key, new.label))


@router.patch("/keys/{fingerprint}")
def change_key(fingerprint: KeyInPath, changes: KeyChanges, caller: Caller, service: Running) -> KeyEntry:
    """Rename or retire a key, or say what the public may do with it. At first the public may do nothing."""
    vault = service.host.vault
    if changes.label is not None:
        vault.rename(caller.owner, fingerprint, changes.label)
    if changes.retired is not None:
        vault.retire(caller.owner, fingerprint, changes.retired)
    vault.allow(caller.owner, fingerprint, public=changes.public, public_manifests=changes.public_manifests)
    return KeyEntry.of(keys_of(service, caller, fingerprint)[0])


@router.post("/keys/{fingerprint}/backup", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def back_up_key(fingerprint: KeyInPath, backup: Backup, caller: Caller, service: Running) -> Response:
    """A key file under a passphrase. The command can use it, and any host can add it."""
    content = keys_of(service, caller, fingerprint)[0].key.file_content(backup.passphrase)
    return Response(content, headers=attachment(f"underprint-{fingerprint[:8]}.key"), media_type="text/plain")


@router.get("/tokens")
def list_tokens(caller: Caller, service: Running) -> list[TokenEntry]:
    """Your tokens. Only the operator issues them, so a stolen one cannot outlive its revocation by making more."""
    return [TokenEntry(**vars(token), current=token == caller) for token in service.host.accounts.tokens(caller.owner)]


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(id: Annotated[str, Path(pattern="^[0-9a-f]{12}$")], caller: Caller, service: Running) -> None:
    """Revoke one of your tokens, with effect from its next request."""
    if not service.host.accounts.revoke_token(caller.owner, id):
        raise HTTPException(404, "you have no such token")
