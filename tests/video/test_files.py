"""Marking video files, and finding the mark after edits."""

import numpy as np
import pytest

import underprint as up
from underprint.video.boxes import set_matrices
from underprint.video.decoding import frame_at
from underprint.watermark.video import OriginalVideo


def payloads(found):
    return [match.detection.payload for match in found.matches if match.detection.found]


def test_a_copy_is_read_back_and_found(master, key, search, tmp_path):
    original, steps = OriginalVideo(master, key), []
    copy = original.write(tmp_path / "draft.part", 7, progress=steps.append)
    assert (copy.format, copy.detection.payload, copy.marked_share, copy.left_out) == ("MP4", 7, 1, [])
    assert 42 < copy.psnr < 47 and steps == sorted(steps) and steps[-1] == 1
    assert original.poster.colour.shape == (240, 320, 3) and len(original.stills) == 6
    found = search(tmp_path / "draft.part")
    (match,) = found.matches
    assert match.detection.place.seconds == pytest.approx((0, 2), abs=0.3) and found.caveat is None
    assert found.frame(match).colour.shape == (240, 320, 3) and match.fit.part().surety.mean() > 0.3
    assert payloads(search(master, quick=True)) == []


@pytest.mark.parametrize(
    "filters", ["hflip,pad=iw:ih*1.5:0:ih/4", "crop=240:200,scale=360:300", "transpose", "pad=560:400:200:40:gray"]
)
def test_an_edited_copy_is_found(studio, marked, search, filters):
    edited = studio.ffmpeg("edited.mp4", "-i", marked, "-vf", filters, *studio.quickly)
    assert payloads(search(edited, quick=True)) == ["order-42"]


def test_a_screenshot_is_found(marked, key):
    assert up.detect(frame_at(marked, 1.1).colour, key).payload == "order-42"


def test_a_marked_photo_in_a_video_is_found(studio, key, search, tmp_path):
    (photo := tmp_path / "photo.jpg").write_bytes(up.mark(studio.photo.read_bytes(), key, payload="photo"))
    words = "-loop", 1, "-r", 3, "-i", photo, "-t", 1, "-vf", "scale=480:-2,pad=640:400:100:30:navy", *studio.quickly
    assert payloads(search(studio.ffmpeg("shown.mp4", *words))) == ["photo"]


@pytest.mark.parametrize("options", [{}, {"replace": True}])
def test_a_video_gets_no_second_mark(marked, key, options):
    with pytest.raises(up.AlreadyMarkedError, match="mark the original instead") as caught:
        OriginalVideo(marked, key, **options)
    assert [each.payload for each in caught.value.detections] == ["order-42"]


@pytest.mark.parametrize(("suffix", "stored_width"), [(".mov", 320), (".mkv", 240)])
def test_a_turned_video_stays_upright(studio, key, tmp_path, suffix, stored_width):
    source = studio.clip("turned.mp4")
    set_matrices(source, {0: [0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30]})
    copy = OriginalVideo(source, key, fresh=True).write(target := tmp_path / f"copy{suffix}")
    assert copy.detection.found and studio.describe(target)["streams"][0]["width"] == stored_width
    before, after = (frame_at(path, 0).colour.astype(int) for path in (source, target))
    assert before.shape == (320, 240, 3) and np.abs(before - after).mean() < 5


def test_every_track_is_marked_at_its_own_depth(studio, master, key, search, tmp_path):
    words = "-map", 0, "-map", 0, "-c:v", "libx264", "-pix_fmt:v:1", "yuv420p10le", "-t", 0.5
    OriginalVideo(studio.ffmpeg("two.mkv", "-i", master, *words), key, fresh=True).write(tmp_path / "two.mkv", 1)
    places = {match.detection.place.member for match in search(tmp_path / "two.mkv").matches}
    assert places == {None, "video track 2"}


def test_black_seconds_stay_black_and_are_not_counted(studio, key, tmp_path):
    source = studio.clip("fade.mp4", filters="drawbox=t=fill:enable='lt(t,2)'", seconds=4)
    copy = OriginalVideo(source, key, fresh=True).write(tmp_path / "copy.mp4", "a")
    assert copy.marked_share == pytest.approx(0.5, abs=0.1)
    assert np.array_equal(frame_at(tmp_path / "copy.mp4", 1).colour, frame_at(source, 1).colour)


def test_a_failure_leaves_nothing_and_replaces_nothing(studio, master, key, tmp_path):
    with pytest.raises(up.CapacityError, match="too flat"):
        OriginalVideo(studio.clip("grey.mp4", filters="drawbox=t=fill:c=gray"), key, fresh=True).write(
            tmp_path / "a.mp4"
        )
    original = OriginalVideo(master, key, fresh=True)
    with pytest.raises(KeyboardInterrupt):
        original.write(tmp_path / "a.mp4", progress=lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
    assert not list(tmp_path.iterdir())
    with pytest.raises(up.PictureError, match="is the original"):
        original.write(master)
    (other := tmp_path / "other.mp4").write_bytes(b"precious")
    with pytest.raises(up.PictureError, match="already exists"):
        original.write(other)
    assert other.read_bytes() == b"precious"


def test_a_file_that_is_cut_off_says_so(studio, marked, key, search):
    data = studio.ffmpeg("whole.mkv", "-i", marked, *studio.quickly, "-g", 1).read_bytes()
    (cut := studio.folder / "cut.mkv").write_bytes(data[: len(data) // 2])
    found = search(cut)
    assert payloads(found) == ["order-42"] and "cut off" in found.caveat
    with pytest.raises(up.PictureError, match=r"damaged or cut off.*allow_loss"):
        OriginalVideo(cut, up.Key(bytes(32)))
