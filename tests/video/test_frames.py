"""Frames in memory: which seconds carry which mark, and how the mark behaves in time."""

import numpy as np
import pytest
from PIL import Image

import underprint as up


@pytest.fixture(scope="module")
def copies(pan, key):
    return {name: up.mark_frames(pan(6, 4), key, payload=name, fps=3, fresh=True) for name in ("ann", "bob")}


def spans(detections):
    return sorted((round(each.place.seconds[0]), round(each.place.seconds[1]), each.payload) for each in detections)


def test_frames_come_back_as_they_were_given(pan, key):
    marked = up.mark_frames(map(Image.fromarray, pan(3)), key, strong=True)
    assert [(each.mode, each.size) for each in marked] == [("RGB", (320, 240))] * 3
    assert [each.payload for each in up.detect_frames(marked, [up.Key(bytes(32)), key], quick=True)] == [None]
    floats = np.array(pan(2), np.float32) / 255
    marked = np.array(up.mark_frames(floats, key, payload=5, psnr=46, fresh=True))
    assert marked.dtype == np.float32 and 46 <= -10 * np.log10(np.square(marked - floats).mean()) < 47


def test_each_mark_has_its_own_seconds(copies, pan, key):
    ann, bob = copies.values()
    spliced = [*pan(6), *ann, *bob, *ann, *ann, *pan(3)]
    expected = [(2, 4, "ann"), (4, 6, "bob"), (6, 10, "ann")]
    assert spans(up.detect_frames(iter(spliced), key, fps=3, quick=True)) == expected


def test_a_mark_is_found_after_ten_minutes(copies, key):
    frames = [copies["ann"][0] * 0] * 6 + copies["ann"][:1]
    assert spans(up.detect_frames(frames, key, fps=0.01, quick=True))[0][::2] == (600, "ann")


def test_copies_side_by_side_are_both_read(copies, key):
    found = up.detect_frames(map(np.hstack, zip(*copies.values(), strict=True)), key, fps=3, quick=True)
    middles = {each.payload: np.mean(each.outline, 0)[0] for each in found}
    assert middles == pytest.approx({"ann": 160, "bob": 480}, abs=40)


def test_a_sum_reads_what_no_frame_does(copies, key):
    noise = np.random.default_rng(0)
    noisy = [
        np.clip(frame + noise.normal(0, 30, (240, 320, 1)), 0, 255).astype(np.uint8) for frame in copies["ann"] * 4
    ]
    assert not up.detect(noisy[0], key, quick=True)
    assert spans(up.detect_frames(noisy, key, fps=3))[0][2] == "ann"


@pytest.mark.parametrize("step", [0, 2])
def test_the_mark_stays_on_the_scene(pan, key, step):
    frames = pan(14, step)
    marks = np.array(up.mark_frames(frames, key, payload=1, fps=24, fresh=True), float) - frames
    flicker = marks[1:, :, 20:280] - marks[:-1, :, 20 + step : 280 + step]
    assert flicker.std((1, 2, 3)).max() <= (0.45 if step else 0) * marks.std()


def test_bad_frames_are_refused(copies, pan, key):
    with pytest.raises(up.AlreadyMarkedError):
        up.mark_frames(copies["ann"], key, fps=3)
    with pytest.raises(up.PictureError, match="no frames"):
        up.mark_frames([], key, fresh=True)
    with pytest.raises(up.PictureError, match="frame 2 has another size"):
        up.detect_frames([pan(1)[0], pan(1)[0][:100]], key)
    with pytest.raises(up.OptionError, match="fps"):
        up.detect_frames(pan(1), key, fps=0)
    with pytest.raises(up.CapacityError, match="too small"):
        up.mark_frames([pan(1)[0][:20]], key)
