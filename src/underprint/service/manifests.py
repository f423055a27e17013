"""Which C2PA manifests a caller may see, and cutting a store down to its active manifest."""

from __future__ import annotations

from underprint.errors import LedgerError, PictureError
from underprint.ledger.manifests import public_manifest, public_manifest_ids
from underprint.pictures import boxes
from underprint.service.host import Host


def manifest_ids(host: Host, owner: str | None, binding: bytes) -> list[str]:
    """An owner's own manifests with this binding; or, for no owner, those whose key is open to the public."""
    return public_manifest_ids(host.database, binding) if owner is None else host.ledger(owner).manifest_ids(binding)


def manifest_store(host: Host, owner: str | None, manifest_id: str) -> bytes | None:
    return public_manifest(host.database, manifest_id) if owner is None else host.ledger(owner).manifest(manifest_id)


def with_only_active(store: bytes) -> bytes:
    """A store is a JUMBF box that holds a description and then the manifests, of which the last is the active one."""
    try:
        ((kind, content),) = boxes.split(store)
        description, *manifests = boxes.split(content)
    except (PictureError, ValueError):
        raise LedgerError("a stored manifest is damaged") from None
    return boxes.join([(kind, boxes.join([description, *manifests[-1:]]))])
