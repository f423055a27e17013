"""A run's tables as one small JSON file, with what a reader needs to repeat them. It holds no path of this machine."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import json
import math
import os
import platform
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from underprint.bench.tables import Table
from underprint.errors import OptionError
from underprint.extras import need_extra
from underprint.pictures import check_destination, write_atomic

_LIBRARIES = (
    *("underprint", "numpy", "scipy", "opencv-python-headless", "pillow", "onnxruntime", "torch"),
    *("invisible-watermark", "blind-watermark"),
)


@dataclass
class Results:
    """Attributes:
    command: the command line, with only the last part of any path that leaves the working folder.
    machine: the processor, its cores, and the GPU if one was used.
    versions: of Python, and of the libraries that could move a figure.
    """

    command: str
    machine: Mapping[str, object]
    versions: dict[str, str]
    tables: dict[str, Table] = field(default_factory=dict)

    @classmethod
    def begin(cls, words: Sequence[str], path: Path) -> Results:
        """No tables yet, for the command line `words`. Refuses now a `path` that could not be saved to later."""
        check_destination(path, force=True)
        if path.exists():
            cls.load(path)
        machine = {"processor": _processor(), "cores": os.cpu_count()}
        installed = {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
        command = shlex.join(["underprint", *map(_without_folders, words)])
        return cls(command, machine, {"python": platform.python_version(), **installed})

    @classmethod
    def load(cls, path: Path) -> Results:
        try:
            record = json.loads(path.read_bytes())
            return cls(**record | {"tables": {name: Table(**table) for name, table in record["tables"].items()}})
        except OSError as error:
            raise OptionError(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise OptionError(f"{path} is not a result file of 'underprint bench'; name another") from error

    def save(self, path: Path) -> None:
        record = dataclasses.asdict(self)
        for table in record["tables"].values():
            table["rows"] = [[_short(cell) for cell in row] for row in table["rows"]]
        write_atomic(path, f"{json.dumps(record, indent=1, ensure_ascii=False)}\n".encode(), force=True)

    def markdown(self) -> str:
        machine = ", ".join(f"{name}: {value}" for name, value in self.machine.items())
        return "\n".join([f"`{self.command}` ({machine})\n", *(table.markdown() for table in self.tables.values())])


@functools.cache
def _processor() -> str:
    need_extra("bench", "a result file", "cpuinfo")
    found = importlib.import_module("cpuinfo").get_cpu_info()
    # A virtual machine's brand may be no more than "AMD EPYC".
    details = [f"{name} {found[name]}" for name in ("family", "model") if name in found]
    return ", ".join([found.get("brand_raw", platform.machine()), *details])


def _without_folders(word: str) -> str:
    option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    path = Path(value)
    return option + equals + (path.name if path.is_absolute() or ".." in path.parts else value)


def _short(cell: object) -> object:
    """Five digits are more than any figure here can bear. JSON has no infinity."""
    if not isinstance(cell, float):
        return cell
    return float(f"{cell:.5g}") if math.isfinite(cell) else str(cell)
