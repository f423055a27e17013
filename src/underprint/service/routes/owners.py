"""An owner's own keys, tokens and ledger. No route takes an owner's id: the token alone says whose they are."""

from typing import Annotated

from fastapi import HTTPException, Path, Query
from pydantic import BaseModel, Field

from underprint.errors import KeyFileError
from underprint.keys import Key
from underprint.service.gate import Caller, Running, gated_router
from underprint.service.routes.shared import FINGERPRINT, Copy, Fields
from underprint.service.vault import HostedKey

_MOST_RECORDS = 100

router = gated_router("owners", "Owners")


class KeyEntry(BaseModel):
    fingerprint: str
    label: str
    registered_at: str
    public: bool
    public_manifests: bool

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


class KeySwitches(Fields):
    public: bool | None = Field(None, strict=True, description="Anyone may check pictures for this key's mark.")
    public_manifests: bool | None = Field(None, strict=True, description="Anyone may recover its marks' manifests.")


class TokenEntry(BaseModel):
    id: str
    label: str
    created_at: str
    current: bool = Field(description="Whether this request came with it.")


class Search(Fields):
    q: str = Field("", max_length=300, description="Part of a recipient's or a picture's name.")
    after: str | None = None
    limit: int = Field(24, ge=1, le=_MOST_RECORDS)


class Copies(BaseModel):
    records: list[Copy]
    next: str | None = Field(description="Give it as `after` to get older records.")


class Erasure(Fields):
    recipient: str


class Erased(BaseModel):
    records: int


@router.get("/owner")
def describe_owner(caller: Caller, service: Running) -> OwnerEntry:
    """Your public name and your keys."""
    keys = [KeyEntry.of(hosted) for hosted in service.host.vault.keys_of(caller.owner)]
    return OwnerEntry(name=service.host.accounts.owner(caller.owner).name, keys=keys)


@router.post("/keys", status_code=201)
def add_key(new: NewKey, caller: Caller, service: Running) -> KeyEntry:
    """Make a key, or bring your own. It cannot be read back."""
    if new.key is not None and new.key.startswith("underprint1-trained-"):
        raise KeyFileError("trained keys cannot be hosted; use an instant key, from 'underprint keygen'")
    key = Key.generate() if new.key is None else Key.from_text(new.key, passphrase=new.passphrase or None)
    return KeyEntry.of(service.host.vault.add(caller.owner, key, new.label))


@router.patch("/keys/{fingerprint}")
def switch_key(
    fingerprint: Annotated[str, Path(pattern=FINGERPRINT)], switches: KeySwitches, caller: Caller, service: Running
) -> KeyEntry:
    """Say what the public may do with a key. At first it may do nothing."""
    service.host.vault.allow(caller.owner, fingerprint, **switches.model_dump())
    if keys := service.host.vault.keys_of(caller.owner, fingerprint):
        return KeyEntry.of(keys[0])
    raise HTTPException(404, "you have no such key")


@router.get("/tokens")
def list_tokens(caller: Caller, service: Running) -> list[TokenEntry]:
    """Your tokens. Only the operator issues them, so a stolen one cannot outlive its revocation by making more."""
    return [TokenEntry(**vars(token), current=token == caller) for token in service.host.accounts.tokens(caller.owner)]


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(id: Annotated[str, Path(pattern="^[0-9a-f]{12}$")], caller: Caller, service: Running) -> None:
    """Revoke one of your tokens, with effect from its next request."""
    if not service.host.accounts.revoke_token(caller.owner, id):
        raise HTTPException(404, "you have no such token")


@router.get("/ledger")
def search_ledger(search: Annotated[Search, Query()], caller: Caller, service: Running) -> Copies:
    """Your marked copies, the newest first."""
    ledger = service.host.ledger(caller.owner)
    page = ledger.search(search.q, after=search.after, limit=search.limit)
    return Copies(records=[Copy.of(record, ledger.thumbnail(record)) for record in page.records], next=page.next)


@router.post("/ledger/erase")
def erase_recipient(erasure: Erasure, caller: Caller, service: Running) -> Erased:
    """Remove a recipient's name for good. Their copies are then traced to nobody."""
    if count := service.host.ledger(caller.owner).erase(erasure.recipient):
        return Erased(records=count)
    raise HTTPException(404, "no recipient is called exactly that; search the ledger for the spelling")
