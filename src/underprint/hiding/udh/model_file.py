"""Model files: a zip of `model.json` and ONNX graphs. Loading one runs no code from it."""

from __future__ import annotations

import functools
import io
import json
import threading
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from underprint.errors import OptionError
from underprint.hiding.contents import Floats
from underprint.hiding.udh import runtime
from underprint.pictures import Pixels, StrPath

VERSION = 1
MAX_BYTES = 2**31
WEIGHTS = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class KeyedSpec:
    """A model with the graphs `encode`, `write`, `read` and `decode`. Training's `KeyedDesign` explains the fields."""

    name: str
    medium: str
    block: int
    carriers: int
    header_carriers: int
    header_share: float
    strength: float
    depth: int


def pilot_carriers(medium: str, header_carriers: int) -> int:
    """A screen's model gives the first half of its header carriers to a pattern that it is found by."""
    return header_carriers // 2 if medium == "screen" else 0


@dataclass(frozen=True)
class PaperSpec:
    """A model with the graphs `hide0`, `reveal0`, `hide1`... Training's `PaperDesign` explains the fields."""

    name: str
    covers: int
    secrets: int
    recipients: int
    cover_channels: int
    secret_scale: int
    cover_multiple: int
    survives_jpeg: bool


_KINDS = {"keyed": KeyedSpec, "paper": PaperSpec}
SpecT = TypeVar("SpecT", bound=KeyedSpec | PaperSpec)


class Model(Generic[SpecT]):
    """A model's description and graphs. Threads may share it."""

    def __init__(self, spec: SpecT, graphs: Mapping[str, bytes]) -> None:
        self.spec, self._graphs = spec, graphs
        self._sessions: dict[str, Any] = {}
        self._lock = threading.Lock()

    def run(self, graph: str, *inputs: Pixels) -> list[Floats]:
        """The outputs of `graph`. Every array is C x H x W."""
        runtime.load()
        try:
            session = self._session(graph)
            feed = {
                slot.name: np.ascontiguousarray(values[None], np.float32)
                for slot, values in zip(session.get_inputs(), inputs, strict=False)
            }
            return [output[0] for output in session.run(None, feed)]
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise OptionError(f"the model cannot be run ({' '.join(str(error).split())[:120]})") from error

    def _session(self, graph: str) -> Any:
        with self._lock:
            if graph not in self._sessions:
                self._sessions[graph] = runtime.session(self._graphs[graph])
            return self._sessions[graph]

    def to_bytes(self) -> bytes:
        kind = next(name for name, spec in _KINDS.items() if isinstance(self.spec, spec))
        description = json.dumps({"version": VERSION, "kind": kind, **asdict(self.spec)}, indent=1).encode()
        members = {"model.json": description} | {f"{name}.onnx": graph for name, graph in self._graphs.items()}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content)
        return buffer.getvalue()


@functools.cache
def shipped(method: str) -> Model[KeyedSpec]:
    return load(WEIGHTS / f"{method}.model")


def load(path: StrPath) -> Model[Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise OptionError(f"{path} is over the limit of {MAX_BYTES // 2**30} GiB for a model")
            fields = json.loads(archive.read("model.json"))
            if fields.pop("version") != VERSION:
                raise OptionError(f"{path} is a model in another format; upgrade Underprint to use it")
            spec = _KINDS[fields.pop("kind")](**fields)
            graphs = {Path(name).stem: archive.read(name) for name in archive.namelist() if name.endswith(".onnx")}
    except OSError as error:
        raise OptionError(f"cannot read the model {path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, AttributeError) as error:
        raise OptionError(f"{path} is not a model file; `underprint train udh` writes one") from error
    return Model(spec, graphs)
