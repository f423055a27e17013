"""The optional parts of the install, and the one-line hint when one is missing."""

from __future__ import annotations

import importlib.util

from underprint.errors import OptionError

_MODULES = {
    "baselines": ("transformers",),
    "bench": ("cpuinfo", "matplotlib", "skimage", "ssimulacra2"),
    "c2pa": ("c2pa",),
    "postgres": ("psycopg",),
    "ray": ("ray", "upath"),
    "serve": ("fastapi", "uvicorn", "limits", "platformdirs", "prometheus_client", "python_multipart"),
    "train": ("torch", "safetensors", "onnx", "matplotlib"),
}


def need_extra(extra: str, user: str = "this", *modules: str) -> None:
    """Say now, rather than at the end of a long run, if `user` lacks these `modules` of `extra`; by default, any."""
    if missing := [name for name in modules or _MODULES[extra] if importlib.util.find_spec(name) is None]:
        raise OptionError(f"{user} needs {missing[0]}; install it with: pip install 'underprint[{extra}]'")
