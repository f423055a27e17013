"""A hidden file's name, which comes from whoever made the container and so cannot be trusted."""

from __future__ import annotations

import re
import unicodedata
from pathlib import PurePosixPath

MAX_NAME_BYTES = 200  # file systems allow 255; the rest is for a number, and for a temporary file's affixes

_LONGEST_EXTENSION = 16
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)", re.IGNORECASE)
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")  # includes the marks that reverse text, and so disguise an extension
_JOINERS = "\u200c\u200d"  # ordinary spelling in Persian and Indic scripts


def safe_name(name: str) -> str:
    """One visible file in the folder that it is joined to, on any system; or "" if nothing is left of `name`.

    >>> safe_name("../../.ssh/config"), safe_name(".bashrc"), safe_name("nul.txt"), safe_name("Brief für Jo.pdf")
    ('config', '_bashrc', '_nul.txt', 'Brief für Jo.pdf')
    """
    name = "".join("_" if _is_unsafe(letter) else letter for letter in re.split(r"[/\\]", name)[-1]).lstrip(" ")
    if len(name.encode()) > MAX_NAME_BYTES:
        extension = PurePosixPath(name).suffix
        extension = extension if len(extension) <= _LONGEST_EXTENSION else ""
        name = name.encode()[: MAX_NAME_BYTES - len(extension.encode())].decode(errors="ignore") + extension
    name = re.sub(r"^[-.~]", "_", name.rstrip(". "))
    return safe_name(f"_{name}") if _WINDOWS_DEVICES.match(name) else name


def _is_unsafe(letter: str) -> bool:
    return letter in '<>:"|?*' or (unicodedata.category(letter) in _UNPRINTABLE and letter not in _JOINERS)
