"""Credentials that outlive a file's metadata: the mark is a C2PA soft binding, and the ledger keeps the manifest."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from underprint.atomic import StrPath
from underprint.errors import KeyFileError
from underprint.keys import Key
from underprint.ledger import Ledger, RecordedCopy
from underprint.pictures import Picture, PictureFile, Source, encode, format_for_copy
from underprint.pictures.picture_file import SIGNATURE
from underprint.watermark.files import FileOptions
from underprint.watermark.networks import Keys
from underprint.workflows import manifests
from underprint.workflows.ai_origin import AiOrigin
from underprint.workflows.certificates import Certificate, read_certificate
from underprint.workflows.manifests import Ingredient, ManifestError


@dataclass(frozen=True)
class SignedCopy(RecordedCopy):
    """A recorded copy with Content Credentials. The ledger has its manifest under `manifest_id`."""

    manifest_id: str


@dataclass(frozen=True)
class Recovered:
    """A manifest that was found by the mark. It describes the file as it was signed, not as it is now.

    Attributes:
        store: the signed manifest store, as a .c2pa file holds it.
        manifest: its active manifest, as c2pa-python reads it.
    """

    store: bytes = field(repr=False)
    manifest: dict[str, Any]


def load_certificate(
    chain_file: StrPath, key_file: StrPath, ask_passphrase: Callable[[], str], time_stamp_url: str | None = None
) -> Certificate:
    """`read_certificate`, and a trial signature, so that one that C2PA refuses stops a run before it starts."""
    certificate = read_certificate(chain_file, key_file, ask_passphrase, time_stamp_url)
    blank, offline = encode(None, np.zeros((8, 8, 3), np.uint8), "PNG"), replace(certificate, time_stamp_url=None)
    try:
        manifests.sign(blank, "PNG", offline, manifests.definition({}, None, None), b"\0", None)
    except ManifestError as error:
        raise KeyFileError(
            f"the certificate is not one for C2PA ({error.__cause__})",
            hint="it needs the key usage digitalSignature, an extended key usage that C2PA allows, and an authority "
            "key identifier",
        ) from None
    return certificate


def sign_copy(
    picture: PictureFile,
    key: Key,
    ledger: Ledger,
    signer: Any,
    *,
    recipient: str | None = None,
    name: str = "",
    format: str | None = None,
    ai: AiOrigin | None = None,
    manifest: Mapping[str, Any] | None = None,
    **options: Unpack[FileOptions],
) -> SignedCopy:
    """Mark a picture as `Ledger.mark` does, then sign it. The ledger has the manifest before the copy is given out.

    Args:
        signer: a `Certificate` or a `c2pa.Signer`.
        recipient, name: go in the ledger, and not in the manifest.
        manifest: a manifest definition of the caller's own, to add to.
    """
    format = (format or format_for_copy(picture.format)).upper()
    manifests.check_signing(format, signer)

    def signed(picture: PictureFile, source: Ingredient | None) -> SignedCopy:
        definition = manifests.definition(manifest or {}, ai, source)
        copy = ledger.mark(picture, key, recipient=recipient, name=name, format=format, **options)
        return _recorded(
            ledger, copy, *manifests.sign(copy.data, format, signer, definition, copy.record.payload, source)
        )

    if SIGNATURE in picture.losses:
        carried = replace(picture, losses=[loss for loss in picture.losses if loss != SIGNATURE])
        try:
            return signed(carried, Ingredient.of(picture.data, picture.format))
        except ManifestError as error:
            if not options.get("allow_loss"):
                hint = "if the source's own manifest is damaged or remote, leave it out with {allow_loss}"
                raise ManifestError(error.args[0], hint=hint) from error
    return signed(picture, None)


def recover_manifest(
    suspect: Picture | Source, key: Keys, ledger: Ledger, *, alpha: float | None = None
) -> Recovered | None:
    """The newest manifest of the copy that `suspect` came from; None if there is none, or that copy is in doubt."""
    traces = ledger.trace_all(suspect, key, alpha=alpha)
    records = (trace.record for trace in traces if trace.record and trace.status in ("traced", "erased"))
    stores = (ledger.manifest(id) for record in records for id in ledger.manifest_ids(record.payload))
    return next((Recovered(store, manifests.active_manifest(store)) for store in stores if store), None)


def _recorded(ledger: Ledger, unsigned: RecordedCopy, data: bytes, store: bytes) -> SignedCopy:
    manifest_id, thumbnail = manifests.active_manifest(store)["label"], ledger.thumbnail(unsigned.record)
    assert thumbnail is not None, "a record has its picture"
    ledger.store_manifest(unsigned.record.payload, manifest_id, store)
    ledger.add_copy(unsigned.record, thumbnail, hashlib.sha256(data).hexdigest())
    return SignedCopy(**vars(replace(unsigned, data=data)), manifest_id=manifest_id)
