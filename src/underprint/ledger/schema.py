"""The ledger's tables, in SQLite and PostgreSQL alike. docs/ledger.md describes them.

A change here needs a new `VERSION` and a test vector. A column that is added to a released table must allow NULL.
Hashes and ids are hexadecimal, and times are `records.timestamp`s.
"""

from __future__ import annotations

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

VERSION = 3

metadata = MetaData()


def _key(name: str, *references: ForeignKey) -> Column[Any]:
    return Column(name, Text, *references, primary_key=True)


def _required(name: str, kind: type[Any] = Text, *references: ForeignKey, unique: bool = False) -> Column[Any]:
    return Column(name, kind, *references, nullable=False, unique=unique)


versions = Table("ledger_version", metadata, Column("version", BigInteger, primary_key=True, autoincrement=False))

pictures = Table("pictures", metadata, _key("owner"), _key("sha256"), _required("thumbnail", LargeBinary))

# The further thumbnails of an original that has several pages, photos or scenes. They are numbered from 1.
stills = Table(
    "stills",
    metadata,
    _key("owner"),
    _key("sha256"),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    _required("thumbnail", LargeBinary),
    ForeignKeyConstraint(["owner", "sha256"], [pictures.c.owner, pictures.c.sha256]),
)

marks = Table(
    "marks",
    metadata,
    _key("owner"),
    _key("id"),
    _required("key_fingerprint"),
    _required("picture_sha256"),
    _required("picture_name"),
    Column("recipient", Text),
    _required("erased", Boolean),
    _required("marked_at"),
    _required("picture_folded"),
    Column("recipient_folded", Text),
    Column("made_from", Text),
    ForeignKeyConstraint(["owner", "picture_sha256"], [pictures.c.owner, pictures.c.sha256]),
    Index("marks_by_picture", "owner", "picture_sha256", "recipient"),
    Index("marks_by_time", "owner", "marked_at", "id"),
)

# The newest mark of each key on each picture, so that tracing need not read a row for every recipient.
latest_marks = Table(
    "latest_marks",
    metadata,
    _key("owner"),
    _key("picture_sha256"),
    _key("key_fingerprint"),
    _required("id"),
    _required("marked_at"),
    Index("latest_marks_by_key", "owner", "key_fingerprint", "marked_at"),
)

# The hashes of the files that were given out, by which a copy is known without its key.
copies = Table("copies", metadata, _key("owner"), _key("sha256"), _required("id"), Index("copies_by_id", "owner", "id"))

# Kept so that a merge does not bring a deleted record back.
deleted_marks = Table("deleted_marks", metadata, _key("owner"), _key("id"))

manifests = Table(
    "manifests",
    metadata,
    _key("owner"),
    _key("id"),
    _required("binding"),
    _required("manifest", LargeBinary),
    _required("stored_at"),
    Index("manifests_by_binding", "binding", "owner"),
)

owners = Table("owners", metadata, _key("id"), _required("name", unique=True), _required("created_at"))

tokens = Table(
    "tokens",
    metadata,
    _key("id"),
    _required("owner", Text, ForeignKey(owners.c.id)),
    _required("sha256", unique=True),
    _required("label"),
    _required("created_at"),
)

hosted_keys = Table(
    "hosted_keys",
    metadata,
    _key("owner", ForeignKey(owners.c.id)),
    _key("fingerprint"),
    _required("label"),
    _required("sealed", LargeBinary),
    _required("sealed_by"),
    _required("registered_at"),
    _required("public", Boolean),
    _required("public_manifests", Boolean),
    Column("retired_at", Text),
)
