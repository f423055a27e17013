"""Documents and videos through the API."""

import io
import json
import shutil
import subprocess
import zipfile

import pytest
from PIL import Image


@pytest.fixture
def picture(photo, owner):
    owner.request("PATCH", f"/v1/keys/{owner.key.fingerprint}", json={"public": True})
    return Image.open(io.BytesIO(photo)).resize((300, 200))


def test_a_pdf_is_marked_traced_and_checked(owner, public, picture, saved):
    copy = owner.upload("mark", picture=("proofs.pdf", saved(picture, "PDF", quality=92)), recipient="Acme", fresh=True)
    assert copy.headers["Content-Type"] == "application/pdf" and copy.headers["Content-Disposition"].endswith("s.pdf")
    found = owner.upload("detect", picture=copy.data, exhibit=True, quick=True).json()
    assert found["place"]["page"] == 1 and found["trace"]["record"]["recipient"] == "Acme"
    assert json.loads(owner.upload("preview", picture=copy.data).headers["Underprint-Result"])["width"] == 300
    checked = public.upload("check", picture=copy.data).json()
    assert checked["owners"] == [owner.name] and checked["caveat"] is None


def test_the_public_gets_no_signed_no_for_pictures_past_the_limit(public, picture, saved):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for number in range(25):
            archive.writestr(f"{number}.png", saved(picture.resize((8, 8))))
    checked = public.upload("check", picture=file.getvalue()).json()
    assert checked["receipt"] is None and "first 24 pictures" in checked["caveat"]


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_a_video_is_marked_traced_and_checked(owner, public, picture, tmp_path):
    picture.save(tmp_path / "a.png")
    command = "ffmpeg -v error -loop 1 -r 4 -i a.png -t 1 -pix_fmt yuv420p -preset ultrafast -crf 16 a.mov"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    clip = ("a.mov", (tmp_path / "a.mov").read_bytes())
    copy = owner.upload("mark", picture=clip, recipient="Acme", format="mp4", fresh=True)
    assert copy.headers["Content-Type"] == "video/mp4" and copy.headers["Content-Disposition"].endswith("a.mp4")
    found = owner.upload("detect", picture=copy.data, quick=True).json()
    assert found["place"]["seconds"] and found["width"] == 300 and found["trace"]["record"]["recipient"] == "Acme"
    checked = public.upload("check", picture=copy.data).json()
    assert checked["owners"] == [owner.name] and "frames" in checked["caveat"]
