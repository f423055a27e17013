"""Marking and searching video, in files and in memory."""

from underprint.watermark.video.files import MarkedVideo, OriginalVideo
from underprint.watermark.video.memory import detect_frames, mark_frames
from underprint.watermark.video.suspects import VideoSearch, video_marks

__all__ = ["MarkedVideo", "OriginalVideo", "VideoSearch", "detect_frames", "mark_frames", "video_marks"]
