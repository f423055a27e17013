"""Writing and reading C2PA manifests. Only this module drives c2pa-python, and it lets it fetch nothing."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

from underprint.errors import OptionError, PictureError
from underprint.extras import need_extra
from underprint.soft_binding import ALGORITHM
from underprint.workflows.ai_origin import AiOrigin
from underprint.workflows.certificates import Certificate

_SETTINGS = {
    # Only created assertions are attributed to the signer.
    "builder": {"thumbnail": {"enabled": False}, "created_assertion_labels": ["c2pa.ingredient"]},
    "core": {"decode_identity_assertions": False},  # which would look up the hosts that they name
    "verify": {"ocsp_fetch": False, "remote_manifest_fetch": False, "verify_after_sign": True},
}
_ACTIONS = "c2pa.actions"
_THUMBNAIL = "c2pa.thumbnail"
_REDACTION_REASON = "org.underprint.unmarked-picture"


class ManifestError(PictureError):
    """c2pa-python cannot read or write a manifest."""


@dataclass(frozen=True)
class Ingredient:
    """A signed file whose manifests go into its copy's. `thumbnails` are the addresses of the pictures in them."""

    data: bytes = field(repr=False)
    format: str
    thumbnails: list[str]

    @classmethod
    def of(cls, data: bytes, format: str) -> Ingredient:
        with _reader(data, format, "read the picture's manifest") as reader:
            stores, manifests = (json.loads(each)["manifests"] for each in (reader.detailed_json(), reader.json()))
        thumbnails = [
            f"self#jumbf=/c2pa/{label}/c2pa.assertions/{name}"
            for label, manifest in stores.items()
            for name in manifest["assertion_store"]
            if name.startswith(_THUMBNAIL)
        ]
        # An ingredient's own data, and its thumbnail in a version 1 claim, are known only by their media types.
        for ingredient in (each for manifest in manifests.values() for each in manifest.get("ingredients", [])):
            resources = filter(None, map(ingredient.get, ("thumbnail", "data")))
            thumbnails += [
                each["identifier"]
                for each in resources
                if each["format"].startswith("image/") and _THUMBNAIL not in each["identifier"]
            ]
        return cls(data, format, sorted(set(thumbnails)))


def check_signing(format: str, signer: Any) -> None:
    """Refuse, before anything is recorded, what `sign` would."""
    with _library("sign") as (c2pa, _):
        if _media_type(format) not in c2pa.Builder.get_supported_mime_types():
            raise PictureError(f"C2PA cannot sign a {format} file; write a JPEG or a PNG")
        if not isinstance(signer, c2pa.Signer | Certificate):
            raise OptionError(f"a signer is a c2pa.Signer, not {type(signer).__name__}")


def definition(own: Mapping[str, Any], ai: AiOrigin | None, source: Ingredient | None) -> dict[str, Any]:
    """A manifest's definition with the caller's `own` in it. Its actions are in one assertion, as the first must be."""
    assertions = own.get("assertions", [])
    lists = [each["data"] for each in assertions if each["label"].startswith(_ACTIONS)]
    actions = [action for each in lists for action in each["actions"]]
    if ai and ai.kind == "generated":
        if any(action["action"] in ("c2pa.created", "c2pa.opened") for action in actions):
            raise OptionError("the manifest already says how the picture began", hint="leave out that action or {ai}")
        actions.insert(0, ai.action)
    elif ai:
        actions.append(ai.action)
    actions.append({"action": "c2pa.watermarked.bound"})
    thumbnails = source.thumbnails if source else []
    actions += [
        {"action": "c2pa.redacted", "reason": _REDACTION_REASON, "parameters": {"redacted": each}}
        for each in thumbnails
    ]
    data = {name: value for each in lists for name, value in each.items()} | {"actions": actions}
    return {
        "claim_generator_info": [{"name": "Underprint", "version": metadata.version("underprint")}],
        **own,
        "redactions": list(dict.fromkeys([*own.get("redactions", []), *thumbnails])) or None,
        "assertions": [
            {"label": f"{_ACTIONS}.v2", "created": True, "data": data},
            *(each for each in assertions if not each["label"].startswith(_ACTIONS)),
        ],
    }


def sign(
    data: bytes, format: str, signer: Any, manifest: Mapping[str, Any], binding: bytes, source: Ingredient | None
) -> tuple[bytes, bytes]:
    """A file with `manifest`, as `definition` gave it, and a soft binding in it; and that file's manifest store."""
    # c2pa-python takes only JSON, where a list of numbers is how its core spells bytes.
    bound = {"alg": ALGORITHM, "blocks": [{"scope": {}, "value": list(binding)}], "pad": []}
    assertions = [*manifest["assertions"], {"label": "c2pa.soft-binding", "created": True, "data": bound}]
    is_new = any(action["action"] == "c2pa.created" for action in actions_in(manifest))
    signed = io.BytesIO()
    with (
        _library("sign the picture") as (c2pa, context),
        c2pa.Builder({**manifest, "assertions": assertions}, context=context) as builder,
    ):
        if not is_new:
            builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
        if source:
            relationship = {"relationship": "inputTo" if is_new else "parentOf"}  # what was created has no parent
            builder.add_ingredient(relationship, _media_type(source.format), io.BytesIO(source.data))
        signer = signer.signer() if isinstance(signer, Certificate) else signer
        store = builder.sign(signer, _media_type(format), io.BytesIO(data), signed)
    return signed.getvalue(), store


def active_manifest(data: bytes, format: str | None = None) -> dict[str, Any]:
    """The newest manifest in a file of this `format`, or else in a manifest store."""
    with _reader(data, format, "read the manifest") as reader:
        return dict(reader.get_active_manifest())


def actions_in(manifest: Mapping[str, Any]) -> list[dict[str, Any]]:
    lists = (each["data"] for each in manifest["assertions"] if each["label"].startswith(_ACTIONS))
    return [action for each in lists for action in each["actions"]]


def _media_type(format: str | None) -> str:
    return "application/c2pa" if format is None else f"image/{format.lower()}"


@contextmanager
def _reader(data: bytes, format: str | None, task: str) -> Iterator[Any]:
    with (
        _library(task) as (c2pa, context),
        c2pa.Reader(_media_type(format), io.BytesIO(data), context=context) as reader,
    ):
        yield reader


@contextmanager
def _library(task: str) -> Iterator[tuple[Any, Any]]:
    need_extra("c2pa", "C2PA")
    import c2pa

    try:
        with c2pa.Context.from_dict(_SETTINGS) as context:
            yield c2pa, context
    except c2pa.C2paError as error:
        raise ManifestError(f"C2PA cannot {task}: {' '.join(str(error).split())}") from error
