"""ONNX Runtime, which runs the UDH networks."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any

from underprint.errors import OptionError

_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_loading = threading.Lock()


class MissingRuntimeError(OptionError):
    """ONNX Runtime has no wheel for some platforms, so it may be absent from an otherwise whole install."""


def load() -> Any:
    """The module. Left alone, it would store an identifier of this machine and report its use to Microsoft.

    Only a variable that is read on import prevents that. A program that set it, or imported first, is obeyed.
    """
    with _loading:
        is_ours = "onnxruntime" not in sys.modules and _NO_TELEMETRY not in os.environ
        if is_ours:
            os.environ[_NO_TELEMETRY] = "1"
        try:
            import onnxruntime  # type: ignore[import-untyped, unused-ignore]
        except ImportError as error:
            cause = "the UDH methods need onnxruntime"
            raise MissingRuntimeError(cause, hint="install it with: pip install onnxruntime") from error
        finally:
            if is_ours:
                del os.environ[_NO_TELEMETRY]
    return onnxruntime


def session(graph: bytes) -> Any:
    onnxruntime = load()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would set memory aside for each size of tile
    # Left alone, it counts the machine's cores rather than those this process may use.
    options.intra_op_num_threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
