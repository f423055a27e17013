"""Which C2PA manifests a caller may see, and cutting a store down to its active manifest."""

from __future__ import annotations

from underprint.errors import LedgerError
from underprint.service.host import Host

_BOX_HEADER_BYTES = 8

_PUBLIC_MANIFESTS = """
    FROM manifests
    JOIN marks ON marks.owner = manifests.owner AND marks.id = manifests.binding
    JOIN hosted_keys ON hosted_keys.owner = marks.owner AND hosted_keys.fingerprint = marks.key_fingerprint
    WHERE public_manifests"""


def manifest_ids(host: Host, owner: str | None, binding: bytes) -> list[str]:
    """An owner's own manifests with this binding; or, for no owner, those whose key is open to the public."""
    if owner is not None:
        return host.ledger(owner).manifest_ids(binding)
    query = f"SELECT manifests.id {_PUBLIC_MANIFESTS} AND binding = :binding ORDER BY stored_at DESC"
    return [row.id for row in host.database.rows(query, binding=binding.hex())]


def manifest_store(host: Host, owner: str | None, manifest_id: str) -> bytes | None:
    if owner is None:
        query = f"SELECT manifests.owner {_PUBLIC_MANIFESTS} AND manifests.id = :id ORDER BY stored_at"
        rows = host.database.rows(query, id=manifest_id) if manifest_id.isprintable() else []
        owner = rows[0].owner if rows else None
    return None if owner is None else host.ledger(owner).manifest(manifest_id)


def with_only_active(store: bytes) -> bytes:
    """A store is a JUMBF box that holds a description and then the manifests, of which the last is the active one."""
    boxes, position = [], _BOX_HEADER_BYTES
    while position < len(store):
        length = int.from_bytes(store[position : position + 4]) or len(store) - position
        if not _BOX_HEADER_BYTES <= length <= len(store) - position:
            raise LedgerError("a stored manifest is damaged")
        boxes.append(store[position : position + length])
        position += length
    content = b"".join(boxes[:1] + boxes[1:][-1:])
    return (_BOX_HEADER_BYTES + len(content)).to_bytes(4) + b"jumb" + content
