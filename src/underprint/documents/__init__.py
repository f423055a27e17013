"""PDF, Office, OpenDocument, EPUB and ZIP files to the pictures in them, and a PDF's photos back into it.

This module only recognises them. `contents` lists what there is to search, and `pdf.photos` rewrites a PDF.
"""

from __future__ import annotations

import re

EXTENSIONS = {
    ".pdf": "PDF",
    **dict.fromkeys((".docx", ".docm", ".dotx", ".pptx", ".pptm", ".ppsx", ".potx", ".xlsx", ".xlsm"), "ZIP"),
    **dict.fromkeys((".odt", ".odp", ".ods", ".odg", ".epub", ".zip", ".cbz"), "ZIP"),
    **dict.fromkeys((".doc", ".ppt", ".xls"), "OLE"),
}

# Some web servers put a byte-order mark or blank lines before a PDF, and viewers accept that.
_SIGNATURES = {
    "PDF": rb"[\s\0\xef\xbb\xbf]*%PDF-",
    "ZIP": rb"PK(\x03\x04|\x05\x06|\x07\x08|00PK)",
    "OLE": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
}


def format_of(start: bytes) -> str | None:
    """The container of a file that begins so: "PDF", "ZIP", or "OLE", which is only ever refused.

    >>> format_of(b"%PDF-1.7"), format_of(b"Dear Sir")
    ('PDF', None)
    """
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)
