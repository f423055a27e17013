"""Secrets and the text and files that hold them: instant keys, trained keys, and a trained key's signatures."""

from underprint.keys.key import Key

__all__ = ["Key"]
