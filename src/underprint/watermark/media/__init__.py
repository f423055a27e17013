"""Marking and searching any file, be it a picture, an animation, pages, a video or a document."""
