"""The rows of a service's owners and their tokens."""

from __future__ import annotations

from dataclasses import dataclass

from sqlalchemy import select

from underprint.ledger.database import Database
from underprint.ledger.records import now, storable
from underprint.ledger.rows import insert_new, matching
from underprint.ledger.schema import metadata, owners, tokens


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


class AccountStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def owners(self) -> list[Owner]:
        query = select(owners.c.id, owners.c.name).order_by(owners.c.created_at)
        return [Owner(**row._asdict()) for row in self._database.rows(query)]

    def insert_owner(self, owner: Owner) -> bool:
        """False if the id or the name is taken."""
        with self._database.writing() as connection:
            return insert_new(connection, owners, created_at=now(), **vars(owner))

    def update_owner(self, owner: Owner) -> None:
        self._database.run(owners.update().where(owners.c.id == owner.id).values(name=owner.name))

    def remove_owner(self, id: str) -> bool:
        """Delete an owner with all of their tokens, keys and records, and say whether there was one."""
        id = storable(id)
        with self._database.writing() as connection:
            if connection.scalar(select(owners.c.id).where(owners.c.id == id).with_for_update()) is None:
                return False
            for table in reversed(metadata.sorted_tables):
                if "owner" in table.c:
                    connection.execute(table.delete().where(table.c.owner == id))
            connection.execute(owners.delete().where(owners.c.id == id))
        return True

    def insert_token(self, token: Token, sha256: str) -> None:
        self._database.run(tokens.insert().values(sha256=sha256, **vars(token)))

    def token_with_hash(self, sha256: str) -> Token | None:
        return next(iter(self._tokens(sha256=sha256)), None)

    def tokens(self, owner: str) -> list[Token]:
        return self._tokens(owner=owner)

    def revoke_token(self, owner: str, id: str) -> bool:
        """Whether the owner had such a token."""
        return bool(self._database.run(tokens.delete().where(matching(tokens, owner=owner, id=storable(id)))))

    def _tokens(self, **values: str) -> list[Token]:
        query = select(tokens.c.id, tokens.c.owner, tokens.c.label, tokens.c.created_at).where(
            matching(tokens, **values)
        )
        return [Token(**row._asdict()) for row in self._database.rows(query.order_by(tokens.c.created_at))]
