"""The process that decodes strangers' uploads: what it is given, what it can reach, and what is taken from it."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from underprint.batch.process import WorkerDiedError
from underprint.errors import PictureError
from underprint.pictures import read_for_detection
from underprint.service import decoder
from underprint.service.settings import Limits

HEAD = {"size": [2, 3], "channels": 1, "full_size": [2, 3], "type": "uint8", "caveat": None}
OPENER = """
from underprint.batch.process import receive, send, standard_streams
from underprint.service.decoder import confine

def main():
    requests, answers = standard_streams()
    confine()
    while True:
        try:
            send(answers, open(receive(requests), "rb").read())
        except PermissionError:
            send(answers, b"refused")
"""


def answer(samples=bytes(6), **changes):
    return json.dumps(HEAD | changes).encode() + b"\n" + samples


@pytest.fixture
def decoders():
    yield (decoders := decoder.Decoders(Limits(megapixels=1)))
    decoders.close()


@pytest.mark.parametrize(("mode", "format"), [("RGB", "JPEG"), ("RGBA", "WEBP"), ("I;16", "TIFF"), ("RGB", "AVIF")])
def test_it_gives_the_library_s_own_pixels(decoders, saved, mode, format):
    shape, type = ((64, 96), np.uint16) if mode == "I;16" else ((64, 96, len(mode)), np.uint8)
    file = saved(Image.fromarray(np.random.default_rng(0).integers(0, 256, shape, type)), format)
    (given,), expected = decoders.decode(file, 1000), read_for_detection(file, 1000)
    assert np.array_equal(given.channels(), expected.channels()) and given.full_size == expected.full_size


def test_it_reads_heic_while_confined(decoders):
    file = (Path(__file__).parents[1] / "pictures" / "fixtures" / "turned.heic").read_bytes()
    assert np.array_equal(decoders.decode(file, 1000)[0].channels(), read_for_detection(file, 1000).channels())


def test_it_has_none_of_the_server_s_variables_and_serves_one_upload(decoders, monkeypatch, saved):
    monkeypatch.setenv("UNDERPRINT_PASSPHRASE", "open sesame")
    seen = []
    for file, cause in ((b"text", "not a picture"), (saved(Image.new("L", (1001, 1000))), "over the limit of 1 ")):
        with pytest.raises(PictureError, match=cause):
            decoders.decode(file, 1000)
        (waiting,) = [child for child in psutil.Process().children() if decoder.__name__ in child.cmdline()[-1]]
        assert "PYTHONPATH" in waiting.environ() and "open sesame" not in waiting.environ().values()
        seen.append(waiting)
    assert not seen[0].is_running()


@pytest.mark.skipif(not decoder.can_confine(), reason="the kernel has no Landlock")
def test_it_can_open_neither_a_key_nor_its_parent(tmp_path, monkeypatch, key):
    (tmp_path / "opener.py").write_text(OPENER)
    key.save(tmp_path / "host.key")
    monkeypatch.syspath_prepend(tmp_path)
    process = decoder.start("opener")
    closed = [tmp_path / "host.key", f"/proc/{os.getpid()}/environ"]
    assert [process.ask(os.fsencode(path)) for path in closed] == [b"refused"] * 2
    assert b"def confine" in process.ask(os.fsencode(decoder.__file__))
    process.close()


@pytest.mark.parametrize(
    "nonsense",
    [
        pickle.dumps(np.zeros((2, 3))),
        answer(bytes(5)),
        answer(bytes(30)),
        answer(b""),
        answer(bytes(48), type="object"),
        answer(np.full(6, np.nan, np.float32).tobytes(), type="float32"),
        answer(size=[-2, -3]),
        answer(size=[True, 6]),
        answer(full_size=[2000, 2000]),
        answer(caveat=["a"]),
        answer() * 100,
        answer(bytes(30), channels=5),
        b"[" * 5000 + b"\n",
    ],
    ids=range(13),
)
def test_nothing_but_pixels_is_taken_from_it(nonsense):
    assert decoder.checked_rasters(answer(), 10**6)[0].colour.shape == (2, 3, 1)
    with pytest.raises(WorkerDiedError):
        decoder.checked_rasters(nonsense, 10**6)


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from([*HEAD, "error"]),
    st.recursive(st.none() | st.integers(-2, 7) | st.floats() | st.text(max_size=3), st.lists, max_leaves=3),
)
def test_any_answer_gives_a_picture_or_one_of_our_errors(field, value):
    try:
        (raster,) = decoder.checked_rasters(answer(**{field: value}), 100)
    except (PictureError, WorkerDiedError) as error:
        assert str(error).isprintable()
    else:
        assert raster.channels().size == 6 and (raster.caveat or "").isprintable()


def test_a_stranger_s_bytes_reach_no_worker(server, owner, public, photo):
    """A worker that decoded the upload would have read all of its padding."""
    owner.request("PATCH", f"/v1/keys/{owner.key.fingerprint}", json={"public": True, "public_manifests": True})
    padded = photo + bytes(40_000_000)
    before = sum(worker.io_counters().read_chars for worker in server.workers())
    assert public.upload("check", picture=padded).status == 200
    assert public.request("POST", "/v1/matches/byContent", body=padded).status == 200
    assert sum(worker.io_counters().read_chars for worker in server.workers()) - before < 20_000_000
