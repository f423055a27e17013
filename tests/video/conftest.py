"""Tiny clips, made from a photo by ffmpeg."""

import json
import shutil
import subprocess
from importlib import resources

import numpy as np
import pytest
from PIL import Image

from underprint.watermark.detection import search_with
from underprint.watermark.video import OriginalVideo, video_marks

PHOTO = resources.files("underprint") / "demo" / "coffee.jpg"
QUICKLY = ("-c:v", "libx264", "-preset", "ultrafast", "-crf", "20", "-pix_fmt", "yuv420p")


class Studio:
    """Makes and describes files in one folder."""

    photo, quickly = PHOTO, QUICKLY

    def __init__(self, folder):
        self.folder = folder

    def ffmpeg(self, name, *words):
        path = self.folder / name
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, words), f"file:{path}"], check=True)
        return path

    def clip(self, name, *words, seconds=0.5, before=(), filters="null"):
        """A slow pan over the photo, at six frames a second."""
        pan = f"scale=400:-2,loop=-1:1,setpts=N/6/TB,crop=320:240:'8*t':10,{filters}"
        return self.ffmpeg(name, "-r", 6, "-i", PHOTO, *before, "-t", seconds, "-filter:v:0", pan, *(words or QUICKLY))

    def describe(self, path, *words):
        words = words or ("-show_format", "-show_streams", "-show_chapters")
        return json.loads(subprocess.check_output(["ffprobe", "-v", "error", "-of", "json", *words, f"file:{path}"]))


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
        pytest.skip("ffmpeg is not installed")
    return Studio(tmp_path_factory.mktemp("video"))


@pytest.fixture(scope="session")
def master(studio):
    return studio.clip("master.mp4", seconds=2)


@pytest.fixture(scope="session")
def marked(studio, master, key):
    OriginalVideo(master, key, fresh=True).write(path := studio.folder / "marked.mp4", "order-42")
    return path


@pytest.fixture(scope="session")
def search(key):
    return lambda path, **options: video_marks(path, [key], search_with([key], **options))


@pytest.fixture(scope="session")
def pan():
    """Makes the frames of a pan over the photo, `step` pixels apart."""
    with PHOTO.open("rb") as file:
        photo = np.asarray(Image.open(file).convert("RGB").resize((450, 300)))
    return lambda count, step=1: [photo[20:260, index * step :][:, :320] for index in range(count)]
