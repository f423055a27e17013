"""Animations, motion photos and videos, through the calls and commands that take a still."""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import underprint as up
from underprint.pictures import read
from underprint.pictures.animations import Animation, encode_animation, reading
from underprint.pictures.motion_photos import video_in
from underprint.watermark.media.searching import PartialSearchWarning

DURATIONS = [40, 120, 70, 500]

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def animated(frames, format, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(file := io.BytesIO(), format, save_all=True, append_images=rest, **{"duration": DURATIONS} | options)
    return file.getvalue()


def shown(data):
    """Each frame's pixels and duration, as Pillow gives them."""
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    return [(np.asarray(frame.convert("RGBA"), int), frame.info.get("duration")) for frame in frames]


@pytest.fixture(scope="module")
def pan(photo):
    return [photo[20:212, shift : shift + 256] for shift in (0, 6, 12, 18)]


@pytest.fixture(scope="module")
def clip(photo, second_photo, tmp_path_factory):
    """Two seconds, of two scenes."""
    frames = [scene[:192, shift : shift + 256] for scene in (photo, second_photo) for shift in range(0, 16, 2)]
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "256x192", "-r", "8", "-i", "-"]
    command = ["ffmpeg", "-v", "error", *raw, "-pix_fmt", "yuv420p", "-preset", "ultrafast", "-crf", "16", path]
    subprocess.run(command, input=np.stack(frames).tobytes(), check=True)
    return path.read_bytes()


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_every_frame_is_marked_and_keeps_its_time(pan, key, format, tmp_path):
    original = animated(pan, format, **({"speed": 10} if format == "AVIF" else {"loop": 3}))
    copy = up.mark_file(original, tmp_path / f"a.{format}", key, payload=42, fresh=True)
    assert copy.marked_share == 1 and copy.psnr > 40 and copy.detection.place.seconds == (0, 0.73)
    assert Image.open(copy.path).info.get("loop") == Image.open(io.BytesIO(original)).info.get("loop")
    for (before, _), (after, duration), wanted in zip(shown(original), shown(copy.data), DURATIONS, strict=True):
        assert duration == wanted and np.abs(after - before).mean() < 4
    assert up.detect(after.astype(np.uint8), key).payload == 42


@pytest.mark.parametrize(("source", "format"), [("GIF", "GIF"), ("PNG", "PNG"), ("PNG", "GIF"), ("GIF", "WEBP")])
def test_transparency_moves_with_the_frames_and_hides_nothing(pan, source, format):
    alphas = [np.full((48, 64), 255, np.uint8) for _ in pan]
    for number in (0, 1, 3):
        alphas[number][:, 10 * number : 10 * number + 30] = 0
    frames = [np.dstack([frame[:48, :64], alpha]) for frame, alpha in zip(pan, alphas, strict=True)]
    animation = Animation(read(animated(frames, source, disposal=2 if source == "GIF" else 0)))
    copy = encode_animation(animation, ((frame, frame.raster.colour) for frame in animation), format)
    assert Animation(read(copy)).plays == animation.plays
    for (pixels, _), frame in zip(shown(copy), frames, strict=True):
        assert np.array_equal(pixels[..., 3], frame[..., 3])
        assert np.abs(pixels - frame)[frame[..., 3] > 0].mean() < 3
    assert format == "WEBP" or not shown(copy)[0][0][:, :20].any()


def test_a_png_s_still_stays_out_of_its_animation(pan):
    animation = Animation(read(animated([frame[:48, :64] for frame in pan], "PNG", default_image=True, duration=50)))
    for format, wanted in (("PNG", [None, 50, 50, 50]), ("WEBP", [50, 50, 50])):
        copy = encode_animation(animation, ((frame, frame.raster.colour) for frame in animation), format)
        assert [frame.milliseconds for frame in Animation(read(copy))] == wanted


def test_a_marked_animation_is_one_entry_and_gets_no_second_mark(pan, key):
    copy = up.mark(animated(pan, "GIF"), key, payload=42, fresh=True)
    (found,) = up.detect_all(copy, key, quick=True)
    assert found.payload == 42 and found.place.frame is None
    with pytest.raises(up.AlreadyMarkedError):
        up.mark(copy, key, payload=43)


def test_an_animation_s_mark_is_replaced_and_a_blank_frame_does_not_stop_it(pan, key, tmp_path):
    first = up.mark(animated([pan[0] * 0, pan[1]], "PNG", duration=50), key, payload=42, fresh=True)
    copy = up.mark_file(first, tmp_path / "a.png", key, payload=43, replace=True)
    assert (copy.replaced[0].payload, copy.detection.payload, copy.marked_share) == (42, 43, 0.5)


def test_one_marked_frame_is_found_and_named(pan, key):
    frames = [*pan[:2], up.mark(pan[2], key, payload=42), pan[3]]
    (found,) = up.detect_all(animated(frames, "PNG"), key, quick=True)
    assert (found.payload, found.place.frame, found.place.seconds) == (42, 3, (0.16, 0.23))


def test_too_many_frames_are_refused_and_a_still_format_needs_consent(pan, key, tmp_path, monkeypatch):
    with pytest.raises(up.PictureError, match=r"frames.*allow_loss"):
        up.mark_file(animated(pan, "PNG"), tmp_path / "a.jpg", key)
    monkeypatch.setattr(reading, "MAX_FRAMES", 3)
    with pytest.raises(up.PictureError, match="more than 3 frames"):
        up.detect(animated(pan, "PNG"), key)


@needs_ffmpeg
def test_a_motion_photo_s_video_is_marked_and_searched(make, photo, clip, key, monkeypatch):
    still = make.file(photo, quality=92)
    copy = up.mark(still + clip + b"SEFT", key, payload=42, fresh=True)
    video = video_in(copy)
    assert copy.endswith(video) and b'"MotionPhoto" Item:Length="%d"' % len(video) in read_xmp(copy)
    assert [(each.payload, each.place.member) for each in up.detect_all(still + video, key, quick=True)] == [
        (42, "its video")
    ]
    monkeypatch.setenv("PATH", "")
    with pytest.raises(up.PictureError, match=r"ffprobe.*allow_loss"):
        up.mark(still + clip, key)
    assert b"ftyp" not in up.mark(still + clip, key, fresh=True, allow_loss=True)


def read_xmp(jpeg):
    return Image.open(io.BytesIO(jpeg)).info["xmp"]


@needs_ffmpeg
def test_a_video_is_delivered_resumed_and_traced_from_a_screenshot(clip, workspace, underprint, monkeypatch):
    Path("shoot").mkdir(), Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("temporary").absolute()))
    Path("shoot/clip").write_bytes(clip)
    line = "mark shoot --to Acme --ledger ledger.db -o acme --json"
    assert [underprint(line).records[0]["resumed"] for _ in range(2)] == [False, True]
    subprocess.run(["ffmpeg", "-v", "error", "-ss", "1.5", "-i", "acme/clip.mp4", "-vframes", "1", "a.png"], check=True)
    screenshot, video = underprint("detect a.png acme --ledger ledger.db --json --workers 1 --report a.html").records
    assert screenshot["recipient"] == video["recipient"] == "Acme" and len(video["marks"]) == 1
    assert "seconds" in Path("a.html").read_text()
    assert "marked for Acme" in underprint("mark acme/clip.mp4 --to Bo --ledger ledger.db -o bo.mp4").err
    assert "cannot be written as JPEG" in underprint("mark shoot/clip -o clip.jpg").err
    assert not list(Path().rglob("*.part*")) and not [path for path in Path("temporary").iterdir() if path.is_dir()]


def test_a_damaged_animation_is_searched_as_far_as_it_goes(pan, key):
    data = bytearray(animated([frame[:48, :64] for frame in pan], "WEBP", lossless=True))
    start = data.rindex(b"VP8L") + 14
    data[start : start + 200] = b"\xff" * 200
    with pytest.warns(PartialSearchWarning, match="after its frame 3"):
        assert not up.detect(bytes(data), key, quick=True)
    with pytest.raises(up.PictureError, match="damaged"):
        up.mark(bytes(data), key, fresh=True)
