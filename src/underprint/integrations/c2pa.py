"""Credentials that outlive a file's metadata: the mark is a C2PA soft binding, and the ledger keeps the manifest."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import metadata
from typing import Any, Unpack

from underprint.atomic import StrPath
from underprint.errors import OptionError, UnderprintError
from underprint.extras import need_extra
from underprint.keys import Key
from underprint.ledger import Ledger, RecordedCopy
from underprint.pictures import Picture, Source, check_destination, format_for, write_atomic
from underprint.watermark.files import FileOptions
from underprint.watermark.networks import Keys

ALGORITHM = "org.underprint.instant.1"

_SETTINGS = {
    "builder": {"thumbnail": {"enabled": False}},
    "verify": {"ocsp_fetch": False, "remote_manifest_fetch": False},
}
_STORE_TYPE = "application/c2pa"


@dataclass(frozen=True)
class Recovered:
    """A manifest that was found by the mark. It describes the file as it was signed, not as it is now.

    Attributes:
        store: the signed manifest store, as a .c2pa file holds it.
        manifest: its active manifest, as c2pa-python reads it.
    """

    store: bytes = field(repr=False)
    manifest: dict[str, Any]


def mark_and_sign(
    source: Source,
    destination: StrPath,
    key: Key,
    ledger: Ledger,
    signer: Any,
    *,
    recipient: str | None = None,
    manifest: Mapping[str, Any] | None = None,
    force: bool = False,
    **options: Unpack[FileOptions],
) -> RecordedCopy:
    """Mark a file as `Ledger.mark_file` does, then sign it. The ledger has the manifest before the file appears.

    Args:
        signer: a `c2pa.Signer`.
        recipient: goes in the ledger, and not in the manifest.
        manifest: a manifest definition of your own, to which the soft binding and its action are added.
    """
    check_destination(destination, force, sources=[] if isinstance(source, bytes) else [source])
    format, signed = format_for(destination), io.BytesIO()
    media_type = f"image/{format.lower()}"
    with _library("sign the picture") as (c2pa, context):
        if media_type not in c2pa.Builder.get_supported_mime_types():
            raise OptionError(f"C2PA cannot sign a {format} file; write a JPEG or a PNG")
        if not isinstance(signer, c2pa.Signer):
            raise OptionError(f"a signer is a c2pa.Signer, not {type(signer).__name__}")
        copy = ledger.mark(source, key, recipient=recipient, format=format, **options)
        with c2pa.Builder(_definition(manifest or {}, copy.record.payload), context=context) as builder:
            if not _says_created(manifest or {}):
                builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
            builder.add_action({"action": "c2pa.watermarked.bound"})
            store = builder.sign(signer, media_type, io.BytesIO(copy.data), signed)
    ledger.store_manifest(copy.record.payload, _active_manifest(store)["label"], store)
    write_atomic(destination, signed.getvalue(), force)
    return replace(copy, data=signed.getvalue())


def recover_manifest(
    suspect: Picture | Source, key: Keys, ledger: Ledger, *, alpha: float | None = None
) -> Recovered | None:
    """The newest manifest of the copy that `suspect` came from; None if there is none, or it shows other content."""
    trace = ledger.trace(suspect, key, alpha=alpha)
    if trace.record is None or not trace.content_matches:
        return None
    stores = map(ledger.manifest, ledger.manifest_ids(trace.record.payload))
    return next((Recovered(store, _active_manifest(store)) for store in stores if store), None)


def _definition(own: Mapping[str, Any], payload: bytes) -> dict[str, Any]:
    # c2pa-python takes only JSON, where a list of numbers is how its core spells bytes.
    binding = {"alg": ALGORITHM, "blocks": [{"scope": {}, "value": list(payload)}]}
    return {
        "claim_generator_info": [{"name": "Underprint", "version": metadata.version("underprint")}],
        **own,
        "assertions": [*own.get("assertions", []), {"label": "c2pa.soft-binding", "data": binding}],
    }


def _says_created(definition: Mapping[str, Any]) -> bool:
    assertions = (each for each in definition.get("assertions", []) if each["label"].startswith("c2pa.actions"))
    return any(action["action"] == "c2pa.created" for each in assertions for action in each["data"]["actions"])


def _active_manifest(store: bytes) -> dict[str, Any]:
    with (
        _library("read the manifest") as (c2pa, context),
        c2pa.Reader(_STORE_TYPE, io.BytesIO(store), context=context) as reader,
    ):
        return dict(reader.get_active_manifest())


@contextmanager
def _library(task: str) -> Iterator[tuple[Any, Any]]:
    """c2pa-python, and settings under which it asks no other host for anything."""
    need_extra("c2pa", "C2PA")
    import c2pa

    try:
        with c2pa.Context.from_dict(_SETTINGS) as context:
            yield c2pa, context
    except c2pa.C2paError as error:
        raise UnderprintError(f"C2PA cannot {task}: {' '.join(str(error).split())}") from error
