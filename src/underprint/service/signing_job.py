"""What a worker does to sign an upload."""

from __future__ import annotations

from typing import Any

from underprint import pictures
from underprint.keys import Key
from underprint.service.host import LedgerAddress
from underprint.service.jobs import Download
from underprint.workflows.certificates import Certificate
from underprint.workflows.sign import sign_copy


def sign(
    picture: bytes, *, key: Key, ledger: LedgerAddress, certificate: Certificate, max_pixels: int, **how: Any
) -> Download:
    """`how` is the rest of `sign_copy`'s arguments."""
    copy = sign_copy(pictures.read(picture, max_pixels=max_pixels), key, ledger.open(), certificate, **how)
    named = {"id": copy.record.id, "manifest_id": copy.manifest_id, "key": key.fingerprint}
    made = {"psnr": copy.psnr, "left_out": copy.left_out, "replaced": len(copy.replaced)}
    return Download(copy.data, copy.format, {**named, **made})
