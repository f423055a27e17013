import io
import json

import numpy as np
from PIL import Image

from underprint.hiding import hide, hide_many


def test_a_note_sent_as_a_jpeg_comes_back_smaller_under_its_own_name(owner, photo, saved):
    hidden = owner.upload("hide", cover=photo, secret=("für Jo.pdf", b"%PDF-1.7"), format="jpeg")
    assert hidden.headers["Content-Type"] == "image/jpeg"
    revealed = owner.upload("reveal", container=saved(Image.open(io.BytesIO(hidden.data)).reduce(2), "JPEG"))
    assert revealed.data == b"%PDF-1.7"
    assert revealed.headers["Content-Disposition"] == "attachment; filename*=utf-8''f%C3%BCr%20Jo.pdf"
    assert json.loads(revealed.headers["Underprint-Result"])["method"] == "robust"
    assert owner.upload("hide", cover=photo, secret=b"x", method="sealed", format="jpeg").status == 422


def test_every_secret_of_several_containers_is_reachable(owner, small_photo, saved):
    cover = Image.open(io.BytesIO(small_photo))
    parts = [("container", ("part.png", saved(part))) for part in hide_many([cover, cover], [b"a", b"b"], owner.key)]
    assert owner.request("POST", "/v1/reveal", fields=[*parts, ("number", "2")]).data == b"b"
    assert owner.request("POST", "/v1/reveal", fields=[*parts, ("number", "2"), ("number", "1")]).status == 422


def test_a_damaged_container_gets_its_reason(owner, small_photo, saved):
    cover = np.asarray(Image.open(io.BytesIO(small_photo)))
    container = hide(cover, cover, owner.key)
    container[30, 30] ^= 1
    answer = owner.upload("reveal", container=saved(Image.fromarray(container)))
    assert answer.status == 404 and "pixels have changed" in answer.json()["detail"]
