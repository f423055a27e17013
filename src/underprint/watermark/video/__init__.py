"""Marking and searching video, in files and in memory."""

from underprint.watermark.video.files import MarkedVideo, OriginalVideo, VideoSearch, video_marks
from underprint.watermark.video.memory import detect_frames, mark_frames

__all__ = ["MarkedVideo", "OriginalVideo", "VideoSearch", "detect_frames", "mark_frames", "video_marks"]
