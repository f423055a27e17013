"""What a copy keeps, and what is refused. No mark is involved."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from underprint import DiskFullError, PictureError
from underprint.pictures.conversion import accepted
from underprint.video import is_video, probe
from underprint.video.containers import container_named
from underprint.video.decoding import Samples, frame_at
from underprint.video.layout import layout_for
from underprint.video.nut import raw_frames
from underprint.video.transcoding import transcode

HDR = "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc"
DISPLAY = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
SOUND = ("-f", "lavfi", "-i", "sine=r=8000")


def copy(source, suffix=None, allow_loss=False):
    video = probe.probe(source)
    layout = layout_for(video, container_named(suffix) if suffix else video.container)
    left_out, target = accepted(layout.losses, allow_loss), source.with_name(f"copy of {source.stem}{suffix or ''}")
    assert transcode(layout, target, lambda frame: None) is None
    return target, left_out


def difference(first, second):
    return np.abs(frame_at(first, 0).colour.astype(int) - frame_at(second, 0).colour).mean()


def box(brand, *others):
    return (16 + 4 * len(others)).to_bytes(4) + b"ftyp" + brand + bytes(4) + b"".join(others)


def test_videos_are_told_from_pictures_in_the_same_boxes():
    assert all(map(is_video, [box(b"isom", b"mp41"), box(b"qt  "), box(b"XAVC"), b"\0\0\0\x08wide", b"\x1aE\xdf\xa3"]))
    pictures = [box(b"avif"), box(b"avis"), box(b"heic"), box(b"mif1"), box(b"isom", b"msf1"), box(b"crx ")]
    assert not any(map(is_video, [*pictures, box(b"M4A "), b"GIF89a", b"", b"#EXTM3U", b"I am free"]))


@given(st.binary(max_size=80))
@settings(derandomize=True, max_examples=50)
def test_only_the_start_of_a_file_counts(data):
    assert is_video(data) == is_video(data[:64])


@pytest.mark.parametrize("size", ["16x16", "96x64", "320x240"])
def test_frames_keep_their_times_and_bytes_in_the_pipe(studio, size):
    times = "settb=1/1000,setpts='N*N*N*37'"
    words = "-f", "lavfi", "-i", f"testsrc=s={size}:d=0.6,{times}", "-fps_mode", "passthrough", "-pix_fmt", "gray"
    data = studio.ffmpeg("a.nut", *words, "-enc_time_base", "1/1000", "-c:v", "rawvideo").read_bytes()
    frames = list(raw_frames(io.BytesIO(data)))
    assert [frame.seconds for frame in frames] == pytest.approx([n**3 * 0.037 for n in range(15)])
    assert data.startswith(b"".join(frame.header + frame.data.tobytes() for frame in frames))
    assert len(list(raw_frames(io.BytesIO(data[: len(data) // 2])))) < len(frames)


def test_times_sound_subtitles_chapters_and_tags_are_kept_but_no_cover(studio):
    (subtitles := studio.folder / "a.srt").write_text("1\n00:00:00,100 --> 00:00:00,900\nHello\n")
    (tags := studio.folder / "a.txt").write_text(
        ";FFMETADATA1\ntitle=Shoot\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=5\ntitle=One\n"
    )
    source = studio.clip(
        "rich.mp4",
        *("-map", "0", "-map", "1", "-map", "2", "-map", "4", "-map_metadata", "3", "-c:v:0", "libx264"),
        *("-c:s", "mov_text", "-c:v:1", "copy", "-disposition:v:1", "attached_pic", "-metadata:s:a", "language=fra"),
        *("-fps_mode", "passthrough", "-enc_time_base:v:0", "1/1000"),
        before=(*SOUND, "-i", subtitles, "-i", tags, "-i", studio.photo),
        filters="settb=1/1000,setpts='200+N*N*41'",
        seconds=1,
    )
    target, left_out = copy(source)
    assert left_out == ["its cover pictures, which show it unmarked"]
    described = studio.describe(target)
    assert [each["codec_name"] for each in described["streams"]] == ["h264", "aac", "mov_text", "bin_data"]
    assert described["streams"][1]["tags"]["language"] == "fra"
    assert (described["format"]["tags"]["title"], described["chapters"][0]["tags"]["title"]) == ("Shoot", "One")

    def packets(path):
        found = studio.describe(path, "-show_packets", "-show_data_hash", "md5")["packets"]
        return sorted(
            (each["stream_index"], each["pts_time"], each["stream_index"] and each["data_hash"])
            for each in found
            if each["stream_index"] < 2
        )

    assert packets(target) == packets(source)


@pytest.mark.parametrize(
    ("name", "filters", "words"),
    [
        ("full.mov", "scale=out_range=pc", ("-c:v", "libx264", "-pix_fmt", "yuvj420p")),
        ("odd.webm", "scale=161:121", ("-c:v", "libvpx-vp9", "-pix_fmt", "yuv420p", "-cpu-used", "8")),
        ("wide.mkv", "setsar=4/3,setfield=tff", ("-c:v", "libx264", "-flags", "+ildct", "-pix_fmt", "yuv422p")),
        ("av1.mp4", HDR, ("-c:v", "libsvtav1", "-preset", "12", "-pix_fmt", "yuv420p10le")),
    ],
)
def test_codec_depth_and_colour_are_kept(studio, name, filters, words):
    source = studio.clip(name, *words, filters=filters)
    target, left_out = copy(source)
    names = "codec_name", "pix_fmt", "width", "height", "field_order"
    names += "color_range", "color_transfer", "color_primaries", "color_space"
    before, after = (studio.describe(path)["streams"][0] for path in (source, target))
    assert [after.get(name) for name in names] == [before.get(name) for name in names]
    assert after.get("sample_aspect_ratio", "1:1") == before.get("sample_aspect_ratio", "1:1")
    assert not left_out and difference(source, target) < 3.5


def test_hdr_keeps_its_mastering_display_or_asks(studio):
    settings = f"log-level=error:master-display={DISPLAY}:max-cll=1000,400"
    words = "-c:v", "libx265", "-preset", "ultrafast", "-pix_fmt", "yuv420p10le", "-x265-params", settings
    source = studio.clip("hdr.mp4", *words, filters=HDR)

    def light(path):
        video = probe.probe(path)
        return {name: data for name, data in probe.side_data(video, video.tracks[0]).items() if "metadata" in name}

    assert light(copy(source)[0]) == light(source) != {}
    with pytest.raises(PictureError, match=r"would lose its HDR mastering display.*allow_loss"):
        copy(source, ".webm")


def test_another_container_says_what_changes(studio):
    source = studio.clip("pcm.mov", *studio.quickly, "-c:a", "pcm_s16le", before=SOUND)
    with pytest.raises(PictureError, match="the exact sound, since WebM cannot hold pcm_s16le"):
        copy(source, ".webm")
    target, left_out = copy(source, ".webm", allow_loss=True)
    assert "its codec: h264 became vp9" in left_out
    assert [each["codec_name"] for each in studio.describe(target)["streams"]] == ["vp9", "opus"]


def test_an_odd_size_outlasts_a_change_of_codec(studio):
    source = studio.clip("odd.mkv", "-c:v", "libvpx", "-pix_fmt", "yuv420p", filters="scale=161:121")
    assert studio.describe(copy(source, ".mov")[0])["streams"][0]["width"] == 161


def test_an_error_in_the_change_never_gives_a_short_copy(master, tmp_path):
    def change(frame):
        if frame.seconds > 1:
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        transcode(layout_for(probe.probe(master), container_named("mp4")), tmp_path / "a.mp4", change)


def test_a_c2pa_signature_is_not_lost_unasked(studio, master):
    signature = b"\0\0\0\x18uuid" + bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
    (source := studio.folder / "signed.mp4").write_bytes(master.read_bytes() + signature)
    with pytest.raises(PictureError, match="C2PA"):
        copy(source)


@pytest.mark.parametrize("name", ["-i.mp4", "concat:a|b %d.mp4"])
def test_a_name_is_only_a_name(master, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(master.read_bytes())
    assert len(list(Samples(Path(name), 3))) == 6


@pytest.mark.parametrize("start", [b"", box(b"isom")])
def test_a_playlist_is_not_followed(master, tmp_path, start):
    (tmp_path / "a.mp4").write_bytes(master.read_bytes())
    (path := tmp_path / "list.mp4").write_bytes(start + b"ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(PictureError, match=r"not an MP4|damaged"):
        list(Samples(path, 3))


def test_slides_that_nothing_refers_to_are_sampled(studio):
    words = "-fps_mode", "passthrough", "-c:v", "libx264", "-x264-params", "b-adapt=0:scenecut=0"
    path = studio.clip("slides.mp4", *words, filters="setpts=N*5/TB", seconds=24)
    assert [sample.seconds for sample in Samples(path, 3)] == [0, 5, 10, 15, 20]


def test_bad_files_get_their_reasons(studio, master, monkeypatch):
    def refusal(path, **limits):
        with pytest.raises(PictureError) as caught:
            list(Samples(path, 3, **limits))
        return str(caught.value)

    assert "no video track" in refusal(studio.ffmpeg("sound.mkv", *SOUND, "-t", "0.1", "-c:a", "flac"))
    assert "320x240 pixels, over the limit" in refusal(master, max_pixels=60_000)
    long = studio.clip(
        "long.mkv", *studio.quickly, "-fps_mode", "passthrough", filters="setpts=N*8000/TB", seconds=30_000
    )
    assert "over the limit of 6 hours" in refusal(long)
    (cut := studio.folder / "cut.mp4").write_bytes(master.read_bytes()[:5000])
    assert re.search("damaged.*moov", refusal(cut))
    monkeypatch.setenv("PATH", "")
    assert "needs ffmpeg, which is not on the PATH; install" in refusal(master)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_full_disk_is_named(master):
    with pytest.raises(DiskFullError):
        transcode(layout_for(probe.probe(master), container_named("mkv")), Path("/dev/full"), lambda frame: None)
