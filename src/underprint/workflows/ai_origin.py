"""A signer's statement that a picture comes from generative AI, and the C2PA action that carries it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from underprint.errors import OptionError

Kind = Literal["generated", "edited"]

_SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"
_ACTIONS: dict[Kind, tuple[str, str]] = {
    "generated": ("c2pa.created", f"{_SOURCE_TYPES}trainedAlgorithmicMedia"),
    "edited": ("c2pa.edited", f"{_SOURCE_TYPES}compositeWithTrainedAlgorithmicMedia"),
}
KINDS = tuple(_ACTIONS)
_MAX_LETTERS = 200


@dataclass(frozen=True)
class AiOrigin:
    """Says that `system`, at `version`, made a picture ("generated") or changed one ("edited")."""

    kind: Kind
    system: str
    version: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise OptionError(f"an AI origin is {' or '.join(map(repr, KINDS))}, not {self.kind!r}")
        for words in [self.system] if self.version is None else [self.system, self.version]:
            if not (isinstance(words, str) and words.strip() and words.isprintable() and len(words) <= _MAX_LETTERS):
                raise OptionError(f"a system's name and version are each one line of 1 to {_MAX_LETTERS} letters")

    @property
    def action(self) -> dict[str, Any]:
        name, source_type = _ACTIONS[self.kind]
        agent = {"name": self.system} | ({} if self.version is None else {"version": self.version})
        return {"action": name, "digitalSourceType": source_type, "softwareAgent": agent}


def declared(kind: Kind | None, system: str | None, version: str | None) -> AiOrigin | None:
    """The origin that the three options of the command or the service declare together."""
    if kind is None and system is None and version is None:
        return None
    if kind is None or system is None:
        raise OptionError("the AI origin is incomplete", hint="give both {ai} and {system}")
    return AiOrigin(kind, system, version)
