"""Invisible, keyed watermarks with a proven false-positive rate, and pictures hidden in pictures."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, so that the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
