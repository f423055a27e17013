"""Invisible, keyed marks: putting them in, and finding them again."""
