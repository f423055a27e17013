"""Hiding and revealing."""

import io

import numpy as np
from PIL import Image

from underprint.hiding import hide_many


def test_a_note_is_hidden_for_a_chat_app_and_comes_back_under_its_name(visit, owner, photos):
    tab, note = visit(owner), {"f\u00fcr Jo.txt": b"Meet at noon"}
    tab.go_to("Hide")
    tab.choose({"cover.jpg": photos[0]}, "cover")
    tab.choose(note, "secret")
    tab.page.get_by_label("What must it survive?").select_option("robust")
    tab.press("Hide it")
    name, container = tab.download("Download the picture")

    tab.choose({"broken.jpg": photos[1][:900]}, "secret")
    tab.sees_no("Download")
    tab.press("Hide it")
    tab.sees("broken.jpg in cover.jpg", "with \u201cHide the file as it is\u201d")
    tab.go_to("Reveal")
    tab.choose({name: container})
    assert dict([tab.download("Download f\u00fcr Jo.txt")]) == note


def test_every_secret_is_revealed_and_damage_is_named(visit, owner, small_photo, saved):
    cover = np.asarray(Image.open(io.BytesIO(small_photo)))
    noise = np.random.default_rng(0).bytes(8000)  # it fills the cover, so that any damage hits it
    (container,) = hide_many([cover], [b"one", noise], owner.key)
    tab = visit(owner)
    tab.go_to("Reveal")
    tab.choose({"whole.png": saved(Image.fromarray(container))})
    assert tab.unzip("Download all as a ZIP") == {"secret.bin": b"one", "secret (2).bin": noise}
    container[30, 30] ^= 1
    tab.choose({"damaged.png": saved(Image.fromarray(container))})
    tab.sees("damaged.png", "pixels have changed")
    tab.sees_no("Download")


def test_the_limit_on_uploads_is_told_and_is_larger_for_what_the_host_made(visit, owner):
    tab = visit(owner)
    host = owner.request("GET", "/v1/host").json()
    host["limits"]["megabytes"] = 0.001
    tab.page.route("**/v1/host", lambda request: request.fulfill(json=host))
    tab.choose({"large.png": bytes(2000)})
    tab.press("Mark 1 file for nobody in particular")
    tab.sees("large.png: That is 1 MB, and this host takes at most 0.001 MB")
    tab.go_to("Reveal")
    tab.choose({"large.png": bytes(2000)})
    tab.sees("large.png: Not a picture")
