"""Owners, and the tokens that stand for them. Only a token's hash is stored."""

from __future__ import annotations

import hashlib
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from underprint.errors import OptionError
from underprint.keys.line import looks_like_key
from underprint.ledger import Database
from underprint.ledger.records import timestamp

MAX_NAME_LETTERS = 200
TOKEN_PREFIX = "upt1_"

_OWNER_ID = re.compile(r"[a-z0-9][a-z0-9_.-]{0,39}")


@dataclass(frozen=True)
class Owner:
    """`id` scopes the owner's records in the ledger; `name` is what the public and receipts are told."""

    id: str
    name: str


@dataclass(frozen=True)
class Token:
    """What is known of a token. Its `id` names it, and is no secret."""

    id: str
    owner: str
    label: str
    created_at: str


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def owners(self) -> list[Owner]:
        return [
            Owner(**row._asdict()) for row in self._database.rows("SELECT id, name FROM owners ORDER BY created_at")
        ]

    def owner(self, id: str) -> Owner:
        if found := next((owner for owner in self.owners() if owner.id == id), None):
            return found
        raise OptionError("there is no such owner; see 'underprint owners list'")

    def add_owner(self, id: str, name: str) -> Owner:
        if not _OWNER_ID.fullmatch(id):
            raise OptionError("an owner's id is up to 40 small letters, digits, dots, dashes and underscores")
        owner = Owner(id, checked_name(name))
        statement = "INSERT INTO owners VALUES (:id, :name, :now) ON CONFLICT DO NOTHING"
        if not self._database.run(statement, id=id, name=owner.name, now=now()):
            raise OptionError("an owner with that id or that name exists already")
        return owner

    def rename_owner(self, id: str, name: str) -> Owner:
        renamed = Owner(self.owner(id).id, checked_name(name))
        if any(other.name == renamed.name and other.id != id for other in self.owners()):
            raise OptionError("another owner has that name")
        self._database.run("UPDATE owners SET name = :name WHERE id = :id", id=id, name=renamed.name)
        return renamed

    def issue_token(self, owner: str, label: str) -> tuple[str, Token]:
        """A new token's secret, which cannot be had again, and its entry."""
        secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
        token = Token(secrets.token_hex(6), self.owner(owner).id, checked_name(label), now())
        statement = "INSERT INTO tokens VALUES (:id, :owner, :sha256, :label, :created_at)"
        self._database.run(statement, sha256=_hashed(secret), **vars(token))
        return secret, token

    def token_for(self, secret: str) -> Token | None:
        return next(iter(self._tokens("sha256 = :sha256", sha256=_hashed(secret))), None)

    def tokens(self, owner: str) -> list[Token]:
        return self._tokens("owner = :owner", owner=owner)

    def revoke_token(self, owner: str, id: str) -> bool:
        """Whether the owner had such a token."""
        return bool(self._database.run("DELETE FROM tokens WHERE owner = :owner AND id = :id", owner=owner, id=id))

    def _tokens(self, condition: str, **values: str) -> list[Token]:
        query = f"SELECT id, owner, label, created_at FROM tokens WHERE {condition} ORDER BY created_at"
        return [Token(**row._asdict()) for row in self._database.rows(query, **values)]


def checked_name(name: str) -> str:
    """An owner's name, or the label of a key or a token."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LETTERS or not name.isprintable():
        raise OptionError(f"a name or a label is 1 to {MAX_NAME_LETTERS} printable letters")
    if looks_like_key(name) or TOKEN_PREFIX in name:
        raise OptionError("a name or a label is stored in the clear, so it cannot hold a key or a token")
    return name


def now() -> str:
    return timestamp(datetime.now(UTC))


def _hashed(secret: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
