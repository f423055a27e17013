"""Content Credentials that the mark leads back to, once a site has stripped them from a file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from underprint.atomic import StrPath
from underprint.keys import Key
from underprint.ledger import Ledger
from underprint.ledger.originals import as_picture_file
from underprint.pictures import Picture, Source, check_destination, format_for, write_atomic
from underprint.soft_binding import ALGORITHM
from underprint.watermark.files import FileOptions
from underprint.workflows.ai_origin import AiOrigin
from underprint.workflows.sign import Recovered, SignedCopy, recover_manifest, sign_copy

__all__ = ["ALGORITHM", "AiOrigin", "Recovered", "SignedCopy", "mark_and_sign", "recover_manifest"]


def mark_and_sign(
    source: Picture | Source,
    destination: StrPath,
    key: Key,
    ledger: Ledger,
    signer: Any,
    *,
    recipient: str | None = None,
    ai: AiOrigin | None = None,
    manifest: Mapping[str, Any] | None = None,
    force: bool = False,
    **options: Unpack[FileOptions],
) -> SignedCopy:
    """Mark a picture as `Ledger.mark_file` does, then sign it. The ledger has the manifest before the file appears.

    Args:
        source: a path, a file's bytes, a NumPy array or a PIL image. A signed file becomes an ingredient.
        signer: a `c2pa.Signer`.
        recipient: goes in the ledger, and not in the manifest.
        ai: declares that generative AI made or changed the picture.
        manifest: a manifest definition of your own, to which the soft binding and its action are added.
    """
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else []
    check_destination(destination, force, sources=paths)
    copy = sign_copy(
        as_picture_file(source),
        key,
        ledger,
        signer,
        recipient=recipient,
        name=paths[0].name if paths else "",
        format=format_for(destination),
        ai=ai,
        manifest=manifest,
        **options,
    )
    write_atomic(destination, copy.data, force)
    return copy
