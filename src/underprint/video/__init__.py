"""Video files to frames and back, through the user's own ffmpeg. Nothing here knows of marks."""

from underprint.video.containers import EXTENSIONS, is_video

__all__ = ["EXTENSIONS", "is_video"]
