"""Owners, and the tokens that stand for them. Only a token's hash is stored."""

from __future__ import annotations

import hashlib
import re
import secrets

from underprint.errors import OptionError
from underprint.keys.line import looks_like_key
from underprint.ledger.accounts import AccountStore, Owner, Token
from underprint.ledger.records import now

__all__ = ["MAX_NAME_LETTERS", "TOKEN_PREFIX", "Accounts", "Owner", "Token", "checked_name", "now"]

MAX_NAME_LETTERS = 200
TOKEN_PREFIX = "upt1_"

_OWNER_ID = re.compile(r"[a-z0-9][a-z0-9_.-]{0,39}")


class Accounts(AccountStore):
    def owner(self, id: str) -> Owner:
        if found := next((owner for owner in self.owners() if owner.id == id), None):
            return found
        raise OptionError("there is no such owner; see 'underprint owners list'")

    def add_owner(self, id: str, name: str) -> Owner:
        if not _OWNER_ID.fullmatch(id):
            raise OptionError("an owner's id is up to 40 small letters, digits, dots, dashes and underscores")
        owner = Owner(id, checked_name(name))
        if not self.insert_owner(owner):
            raise OptionError("an owner with that id or that name exists already")
        return owner

    def rename_owner(self, id: str, name: str) -> Owner:
        renamed = Owner(self.owner(id).id, checked_name(name))
        if any(other.name == renamed.name and other.id != id for other in self.owners()):
            raise OptionError("another owner has that name")
        self.update_owner(renamed)
        return renamed

    def issue_token(self, owner: str, label: str) -> tuple[str, Token]:
        """A new token's secret, which cannot be had again, and its entry."""
        secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
        token = Token(secrets.token_hex(6), self.owner(owner).id, checked_name(label), now())
        self.insert_token(token, _hashed(secret))
        return secret, token

    def token_for(self, secret: str) -> Token | None:
        return self.token_with_hash(_hashed(secret))


def checked_name(name: str) -> str:
    """An owner's name, or the label of a key or a token."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LETTERS or not name.isprintable():
        raise OptionError(f"a name or a label is 1 to {MAX_NAME_LETTERS} printable letters")
    if looks_like_key(name) or TOKEN_PREFIX in name:
        raise OptionError("a name or a label is stored in the clear, so it cannot hold a key or a token")
    return name


def _hashed(secret: str) -> str:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
