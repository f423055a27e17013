"""PDF. pikepdf reads and writes its objects, and PDFium draws the parts of a page that need it."""

import importlib.util

from underprint.errors import PictureError

if importlib.util.find_spec("pikepdf") is None:  # it has no wheel for Intel Macs, or before macOS 15
    raise PictureError("PDFs need pikepdf", hint="install it with: pip install 'pikepdf>=10.21'")
