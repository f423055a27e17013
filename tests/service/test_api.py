"""Marking, detecting, hiding and the ledger, as an owner uses them."""

import hashlib
import io
import json
import re
from urllib.parse import unquote

import numpy as np
import pytest
import urllib3
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from threadpoolctl import threadpool_limits

import underprint as up
from underprint.receipts import verify


def result_of(answer):
    assert answer.status == 200, answer.data
    return json.loads(answer.headers["Underprint-Result"])


def name_of(answer):
    return unquote(answer.headers["Content-Disposition"].removeprefix("attachment; filename*=utf-8''"))


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def test_an_edited_copy_is_traced_to_its_recipient(owner, photo, saved):
    marked = owner.upload("mark", picture=("coffee.jpg", photo), recipient="Acme Ltd")
    assert (marked.headers["Content-Type"], name_of(marked)) == ("image/jpeg", "coffee.jpg")
    leak = saved(Image.open(io.BytesIO(marked.data)).crop((40, 30, 560, 380)), "JPEG", quality=80)

    found = owner.upload("detect", picture=leak, map=True).json()
    assert found["found"] and found["log10_p"] < -9 and found["trace"]["matches"]
    assert found["trace"]["record"]["recipient"] == "Acme Ltd"
    assert found["trace"]["record"]["id"] == result_of(marked)["id"]
    assert found["map"].startswith("data:image/jpeg;base64,")

    signer = owner.request("GET", "/v1/host").json()["signer"]
    verdict = verify(found["receipt"], signer, hashlib.sha256(leak).hexdigest())
    (registered,) = owner.request("GET", "/v1/owner").json()["keys"]
    assert (verdict.found, verdict.alpha) == (True, 1e-9)
    assert [vars(key) for key in verdict.keys] == [
        {"fingerprint": owner.key.fingerprint, "owner": owner.name, "registered_at": registered["registered_at"]}
    ]


def test_every_mark_is_traced_and_attested_only_on_request(owner, server, photo, other_photo, saved):
    page, ids = Image.new("RGB", (1200, 560), "white"), {}
    for name, picture, corner in (("Ann", photo, (20, 80)), ("Bo", other_photo, (660, 24))):
        marked = owner.upload("mark", picture=picture, recipient=name, fresh=True)
        page.paste(Image.open(io.BytesIO(marked.data)), corner)
        ids[name] = result_of(marked)["id"]
    plain, attested = (owner.upload("detect", picture=saved(page), attest=attest).json() for attest in (False, True))
    lefts = {mark["trace"]["record"]["recipient"]: min(x for x, _ in mark["outline"]) for mark in plain["marks"]}
    assert lefts == {"Ann": pytest.approx(20, abs=60), "Bo": pytest.approx(660, abs=60)}
    assert verify(plain["receipt"], server.host.signer.public).version == 1
    assert {copy.recipient: copy.id for copy in verify(attested["receipt"], server.host.signer.public).copies} == ids


def test_checked_files_make_one_report(owner, photo):
    marked = owner.upload("mark", picture=photo, recipient="<i>Ann", fresh=True).data
    answers = [owner.upload("detect", picture=("a.jpg", file), exhibit=True, quick=True) for file in (marked, photo)]
    exhibits = [*(answer.json()["exhibit"] for answer in answers), {"name": "b.pdf", "error": "not a picture"}]
    report = owner.request("POST", "/v1/report", json={"exhibits": exhibits})
    page = report.data.decode()
    assert name_of(report) == "report.html" and "1 of 3 files carries" in page and "not a picture" in page
    assert "made for <bdi>&lt;i&gt;Ann" in page and hashlib.sha256(marked).hexdigest() in page
    assert answers[1].json()["receipt"] is None  # a quick search has not ruled a mark out


def test_a_partly_searched_file_gets_no_signed_no(owner, public, photo):
    owner.request("PATCH", f"/v1/keys/{owner.key.fingerprint}", json={"public": True})
    for client, route in ((owner, "detect"), (public, "check")):
        answer = client.upload(route, picture=photo[: len(photo) // 2]).json()
        assert (answer["found"], answer["receipt"]) == (False, None) and answer["caveat"]


def test_a_copy_is_marked_again_only_on_request(owner, photo):
    marked = owner.upload("mark", picture=photo, recipient="Ann", fresh=True).data
    refused = owner.upload("mark", picture=marked, recipient="Bo")
    assert refused.status == 409 and "'replace'" in refused.json()["detail"]
    again = owner.upload("mark", picture=marked, recipient="Bo", replace=True)
    assert result_of(again)["replaced"] == 1
    assert owner.upload("detect", picture=again.data).json()["trace"]["record"]["recipient"] == "Bo"


def test_a_preview_is_a_small_jpeg(owner, photo, saved):
    preview = owner.upload("preview", picture=("a.tif", saved(Image.open(io.BytesIO(photo)), "TIFF")), side=300)
    assert (name_of(preview), result_of(preview)) == ("a-preview.jpg", {"width": 600, "height": 400})
    assert np.abs(pixels(preview.data) - np.asarray(Image.open(io.BytesIO(photo)).reduce(2), float)).mean() < 6


@pytest.mark.parametrize("name", ['Print 8"x10".jpg', "100%25 A:B.jpg", "a:b.jpg"])
def test_a_name_arrives_as_typed(owner, photo, name):
    assert name_of(owner.upload("mark", picture=(name, photo), fresh=True)) == name
    assert owner.request("GET", "/v1/ledger").json()["records"][0]["picture_name"] == name


@pytest.mark.parametrize("lost", [3, 9, 12, 60, 20_000])
def test_a_form_that_is_cut_short_does_nothing(owner, photo, lost):
    body, kind = urllib3.encode_multipart_formdata({"picture": ("a.jpg", photo), "recipient": "Acme Ltd"}, "b")
    answer = owner.request("POST", "/v1/mark", body=body[:-lost], headers={"Content-Type": kind})
    assert answer.status == 400 and "cut short" in answer.json()["detail"]
    assert owner.request("GET", "/v1/ledger").json()["records"] == []


def test_an_unmarked_picture_gets_a_signed_no(owner, server, photo):
    answer = owner.upload("detect", picture=photo, map=True).json()
    assert (answer["found"], answer["trace"], answer["map"], answer["payload"]) == (False, None, None, None)
    assert not verify(answer["receipt"], server.host.signer.public).found


def test_an_id_on_other_content_names_nobody(owner, photo, saved):
    id = result_of(owner.upload("mark", picture=photo, recipient="Acme Ltd"))["id"]
    other = np.kron(np.random.default_rng(1).integers(40, 215, (20, 30, 3), np.uint8), np.ones((20, 20, 1), np.uint8))
    moved = saved(Image.fromarray(up.mark(other, owner.key, payload=bytes.fromhex(id))))
    answer = owner.upload("detect", picture=moved)
    assert answer.json()["trace"]["matches"] is False
    assert b"Acme" not in re.sub(rb"[\w+/=-]{64,}", b"", answer.data)  # long base64 can spell it by chance


def test_a_payload_gives_the_library_s_own_bytes(owner, photo, tmp_path):
    marked = owner.upload("mark", picture=("a.jpg", photo), payload="order-42", format="png", psnr=42)
    assert (name_of(marked), result_of(marked)["id"]) == ("a.png", None)
    with threadpool_limits(1):  # as in a worker: the rounding of a BLAS sum depends on its threads
        up.mark_file(photo, tmp_path / "a.png", owner.key, payload="order-42", psnr=42)
    assert marked.data == (tmp_path / "a.png").read_bytes()
    assert owner.upload("detect", picture=marked.data).json()["payload"] == "order-42"
    assert owner.upload("mark", picture=marked.data).status == 409


def test_old_keys_still_detect_after_a_new_one_is_added(owner, photo):
    marked = owner.upload("mark", picture=photo).data
    new = owner.request("POST", "/v1/keys", json={"label": "Next year"}).json()
    assert (new["public"], new["public_manifests"]) == (False, False)
    assert result_of(owner.upload("mark", picture=photo))["key"] == new["fingerprint"]
    assert owner.upload("detect", picture=marked).json()["key_fingerprint"] == owner.key.fingerprint


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"picture": b"not a picture"}, "not a picture"),
        ({"picture": b""}, "empty"),
        ({"picture": "text"}, "picture: a file is needed"),
        ({"to": "Acme Ltd"}, "to: Extra inputs"),
        ({"recipient": ""}, "recipient"),
        ({"recipient": "a\0b"}, "control character"),
        ({"recipient": "Acme", "payload": "1"}, "not both"),
        ({"payload": "x" * 65}, "a mark holds at most"),
        ({"psnr": "nan"}, "psnr"),
        ({"format": "heic"}, "not a format that is written"),
    ],
)
def test_bad_input_is_explained_and_leaves_no_record(owner, photo, fields, cause):
    answer = owner.upload("mark", **{"picture": photo} | fields)
    assert answer.status == 422 and cause in answer.json()["detail"]
    assert owner.request("GET", "/v1/ledger").json()["records"] == []


def test_a_loss_needs_consent(owner, photo, saved):
    image = Image.open(io.BytesIO(photo))
    pages = saved(image, "TIFF", save_all=True, append_images=[image])
    assert "'allow_loss'" in owner.upload("mark", picture=pages, format="JPEG").json()["detail"]
    assert "2 pages" in result_of(owner.upload("mark", picture=pages, format="JPEG", allow_loss=True))["left_out"][0]


def test_a_file_s_name_stays_text_in_the_header(owner, photo):
    answer = owner.upload("mark", picture=("../x/caf\u00e9; a=b.jpg", photo))
    assert answer.headers["Content-Disposition"] == "attachment; filename*=utf-8''caf%C3%A9%3B%20a%3Db.jpg"


def test_the_ledger_is_searched_paged_and_erased(owner, photo):
    for recipient in ("Acme Ltd", "100% Press", "acme films"):
        owner.upload("mark", picture=photo, recipient=recipient)

    def search(**query):
        page = owner.request("GET", "/v1/ledger", fields=query).json()
        return [record["recipient"] for record in page["records"]], page["next"]

    first, position = search(q="ACME", limit=1)
    assert (first, search(q="ACME", after=position)) == (["acme films"], (["Acme Ltd"], None))
    assert search(q="%")[0] == ["100% Press"]
    assert owner.request("POST", "/v1/ledger/erase", json={"recipient": "Acme Ltd"}).json()["records"] == 1
    assert search()[0] == ["acme films", "100% Press", None]


def test_a_hidden_picture_comes_back(owner, photo, small_photo):
    container = owner.upload("hide", cover=("cover.jpg", photo), secret=small_photo)
    assert (name_of(container), result_of(container)["method"]) == ("cover.png", "sealed")
    revealed = owner.upload("reveal", container=container.data)
    assert name_of(revealed) == "secret.png"
    assert np.array_equal(pixels(revealed.data), pixels(small_photo))
    assert np.array_equal(up.reveal(pixels(container.data), owner.key), pixels(small_photo))


def test_a_hidden_page_comes_back_only_as_a_download(owner, photo):
    page = b"<html><script>alert(1)</script>"
    revealed = owner.upload("reveal", container=owner.upload("hide", cover=photo, secret=("a.html", page)).data)
    assert revealed.data == page
    assert (revealed.headers["Content-Type"], name_of(revealed)) == ("application/octet-stream", "a.html")


def test_a_robust_secret_outlasts_jpeg(owner, photo, small_photo, saved):
    container = owner.upload("hide", cover=photo, secret=small_photo, method="udh-robust").data
    shared = saved(Image.open(io.BytesIO(container)), "JPEG", quality=85)
    assert result_of(owner.upload("reveal", container=shared))["method"] == "udh-robust"


def test_metrics_and_logs_count_requests_and_name_nobody(owner, public, server):
    owner.request("GET", "/v1/ledger", fields={"q": "Private Name"})
    owner.request("PATCH", f"/v1/keys/{owner.key.fingerprint}", json={})
    public.request("GET", "/Private-Path")
    text = public.request("GET", "/metrics").data.decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    labels = {"method": "PATCH", "route": "/v1/keys/{fingerprint}", "status": "200"}
    assert any(s.name == "underprint_request_seconds_count" and s.labels == labels and s.value for s in samples)
    log = server.log.read_text()
    assert "GET /v1/ledger 200" in log
    assert not [secret for secret in ("Private", owner.token, owner.key.fingerprint) if secret in text + log]


def test_a_slip_is_refused_rather_than_passed_over(owner, photo):
    twice = [("picture", ("a.jpg", photo)), ("picture", ("b.jpg", photo))]
    untyped = {"body": b'{"public": true}', "headers": {"Content-Type": "application/x-www-form-urlencoded"}}
    for answer, status, cause in (
        (owner.request("POST", "/v1/mark", fields=twice), 422, "given twice"),
        (owner.request("GET", "/v1/ledger?text=acme"), 422, "text"),
        (owner.request("POST", "/v1/ledger/erase", json={"recipient": "nobody"}), 404, "exactly"),
        (owner.request("PATCH", f"/v1/keys/{owner.key.fingerprint}", **untyped), 422, "Content-Type"),
    ):
        assert answer.status == status and cause in answer.json()["detail"]


def test_a_locked_key_can_be_brought_along(owner):
    key = up.Key(b"l" * 32)
    fields = {"label": "Locked", "key": key.to_text(passphrase="open sesame"), "passphrase": "open sesame"}
    assert owner.request("POST", "/v1/keys", json=fields).json()["fingerprint"] == key.fingerprint
