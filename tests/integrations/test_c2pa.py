import base64
import io
import json
import socket
from pathlib import Path

import pytest
from PIL import Image

import underprint as up
from underprint.integrations.c2pa import ALGORITHM, AiOrigin, mark_and_sign, recover_manifest
from underprint.ledger import Ledger

c2pa = pytest.importorskip("c2pa")
OFFLINE = {"verify": {"ocsp_fetch": False, "remote_manifest_fetch": False}}


@pytest.fixture
def signer(credentials):
    with c2pa.Signer.from_info(c2pa.C2paSignerInfo("es256", *credentials, None)) as signer:
        yield signer


@pytest.fixture
def ledger(workspace):
    return Ledger("ledger.db")


def reader(path):
    return c2pa.Reader.try_create(path, context=c2pa.Context.from_dict(OFFLINE))


def assertion(manifest, label):
    return next(each["data"] for each in manifest["assertions"] if each["label"].startswith(label))


@pytest.mark.parametrize("name", ["signed.jpg", "signed.png"])
def test_the_manifest_is_valid_and_comes_back_once_stripped(key, ledger, signer, name):
    copy = mark_and_sign("photo.jpg", name, key, ledger, signer, recipient="Acme Ltd")
    assert reader(name).get_validation_state() == "Valid"
    manifest = reader(name).get_active_manifest()
    binding = assertion(manifest, "c2pa.soft-binding")
    assert binding["alg"] == ALGORITHM
    assert base64.b64decode(binding["blocks"][0]["value"]) == up.detect(name, key).payload
    assert [each["action"] for each in assertion(manifest, "c2pa.actions")["actions"]] == [
        "c2pa.opened",
        "c2pa.watermarked.bound",
    ]
    assert b"Acme Ltd" not in copy.data and copy.data == Path(name).read_bytes()
    first_pixels = copy.data.rindex(b"\xff\xda") if name.endswith(".jpg") else copy.data.index(b"IDAT")
    assert b"Acme" not in copy.data[:first_pixels]  # compressed pixels can spell so short a word by chance

    Image.open(name).crop((40, 30, 520, 380)).save("stripped.jpg", quality=80)
    assert reader("stripped.jpg") is None
    recovered = recover_manifest("stripped.jpg", key, ledger)
    assert recovered.manifest["label"] == manifest["label"]
    with Path(name).open("rb") as file:
        beside = c2pa.Reader(Path(name).suffix[1:], file, recovered.store, c2pa.Context.from_dict(OFFLINE))
        assert beside.get_validation_state() == "Valid"
    assert recover_manifest("photo.jpg", key, ledger) is None
    assert recover_manifest("stripped.jpg", key, ledger.for_owner("another")) is None


def test_the_manuals_example(run_examples, credentials):
    names = run_examples("docs/integrations.md", "c2pa", certificate_chain=credentials[0], private_key=credentials[1])
    assert names["recovered"].manifest["label"] == reader("signed.jpg").get_active_manifest()["label"]


def test_a_manifest_of_ones_own_is_kept(key, ledger, signer):
    kind = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
    actions = {"label": "c2pa.actions.v2", "data": {"actions": [{"action": "c2pa.created", "digitalSourceType": kind}]}}
    mark_and_sign("photo.jpg", "a.jpg", key, ledger, signer, manifest={"title": "Cup", "assertions": [actions]})
    assert reader("a.jpg").get_validation_state() == "Valid"
    manifest = recover_manifest("a.jpg", key, ledger).manifest
    assert manifest["title"] == "Cup"
    assert [each["action"] for each in assertion(manifest, "c2pa.actions")["actions"]] == [
        "c2pa.created",
        "c2pa.watermarked.bound",
    ]


def test_a_binding_on_other_content_gets_no_manifest(key, ledger, signer, other_photo):
    copy = mark_and_sign("photo.jpg", "a.jpg", key, ledger, signer)
    moved = up.mark(Image.open(io.BytesIO(other_photo)), key, payload=copy.record.payload)
    assert recover_manifest(moved, key, ledger) is None


def test_what_cannot_be_signed_leaves_nothing(key, ledger, signer):
    for name, given, cause in (("a.bmp", signer, "BMP"), ("a.jpg", "me.pem", "c2pa.Signer")):
        with pytest.raises(up.UnderprintError, match=cause):
            mark_and_sign("photo.jpg", name, key, ledger, given)
        assert not Path(name).exists()
    assert ledger.search().records == []


SOURCE_TYPES = "http://cv.iptc.org/newscodes/digitalsourcetype/"


@pytest.fixture
def small(workspace):
    """Quick to mark."""
    image = Image.open("photo.jpg").resize((360, 240))
    image.save("small.jpg", quality=92)
    return image


def sign_elsewhere(source, destination, signer):
    """As a camera or an editor signs: with thumbnails."""
    with c2pa.Builder({}, context=c2pa.Context.from_dict(OFFLINE)) as builder, io.BytesIO() as signed:
        builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
        builder.sign(signer, "image/jpeg", io.BytesIO(Path(source).read_bytes()), signed)
        Path(destination).write_bytes(signed.getvalue())


def test_what_we_say_is_attributed_to_the_signer_and_the_binding_is_whole(key, ledger, signer, small):
    copy = mark_and_sign(small, "a.png", key, ledger, signer)
    detailed = json.loads(reader("a.png").detailed_json())["manifests"][copy.manifest_id]
    created = {each["url"].rpartition("/")[2] for each in detailed["claim"]["created_assertions"]}
    assert created == {"c2pa.actions.v2", "c2pa.soft-binding", "c2pa.ingredient.v3", "c2pa.hash.data"}
    assert not detailed["claim"].get("gathered_assertions")
    assert set(detailed["assertion_store"]["c2pa.soft-binding"]) == {"alg", "blocks", "pad"}


@pytest.mark.parametrize(
    ("kind", "names", "source_type"),
    [
        ("generated", ["c2pa.created"], "trainedAlgorithmicMedia"),
        ("edited", ["c2pa.opened", "c2pa.edited"], "compositeWithTrainedAlgorithmicMedia"),
    ],
)
def test_ai_origin_is_declared(key, ledger, signer, small, kind, names, source_type):
    mark_and_sign(small, "a.webp", key, ledger, signer, ai=AiOrigin(kind, "Lighthouse", "2.1"))
    assert reader("a.webp").get_validation_state() == "Valid"
    *actions, last = assertion(reader("a.webp").get_active_manifest(), "c2pa.actions")["actions"]
    assert [each["action"] for each in (*actions, last)] == [*names, "c2pa.watermarked.bound"]
    assert actions[-1]["digitalSourceType"] == SOURCE_TYPES + source_type
    assert actions[-1]["softwareAgent"] == {"name": "Lighthouse", "version": "2.1"}


@pytest.mark.parametrize("words", [("drawn", "A"), ("generated", " "), ("generated", "A\nB"), ("edited", "A", 2)])
def test_a_malformed_origin_is_refused(words):
    with pytest.raises(up.OptionError):
        AiOrigin(*words)


@pytest.mark.parametrize(("ai", "relationship"), [(None, "parentOf"), (AiOrigin("generated", "A"), "inputTo")])
def test_a_signed_source_is_an_ingredient_without_its_thumbnails(key, ledger, signer, small, ai, relationship):
    sign_elsewhere("small.jpg", "once.jpg", signer)
    sign_elsewhere("once.jpg", "twice.jpg", signer)
    jpeg_start = b"\xff\xd8\xff"
    assert Path("twice.jpg").read_bytes().count(jpeg_start) == 5  # its own, and two in each manifest
    copy = mark_and_sign("twice.jpg", "a.png", key, ledger, signer, ai=ai)
    assert reader("a.png").get_validation_state() == "Valid" and copy.left_out == []
    (ingredient,) = reader("a.png").get_active_manifest()["ingredients"]
    assert ingredient["relationship"] == relationship
    assert ingredient["active_manifest"] == reader("twice.jpg").get_active_manifest()["label"]
    assert len(json.loads(reader("a.png").json())["manifests"]) == 3
    assert jpeg_start + b"\xe0" not in ledger.manifest(copy.manifest_id)
    assert len(ledger.manifest(copy.manifest_id)) < 30_000


def test_a_signed_copy_is_signed_again_for_somebody_else(key, ledger, signer, small):
    sign_elsewhere("small.jpg", "camera.jpg", signer)
    first = mark_and_sign("camera.jpg", "a.jpg", key, ledger, signer, recipient="Ann")
    with pytest.raises(up.AlreadyMarkedError):
        mark_and_sign("a.jpg", "b.jpg", key, ledger, signer, recipient="Bo")
    second = mark_and_sign("a.jpg", "b.jpg", key, ledger, signer, recipient="Bo", replace=True)
    assert reader("b.jpg").get_validation_state() == "Valid" and second.record.made_from == first.record.id
    assert recover_manifest("b.jpg", key, ledger).manifest["label"] == second.manifest_id


def test_a_copy_that_was_marked_over_leads_to_no_manifest(key, ledger, signer):
    mark_and_sign("photo.jpg", "a.png", key, ledger, signer, recipient="Ann")
    ledger.mark_file(Image.open("a.png"), "b.png", up.Key(bytes(32)), recipient="Bo")
    trace = ledger.trace("b.png", key)
    assert (trace.status, trace.content_matches) == ("key needed", True)
    assert recover_manifest("b.png", key, ledger) is None


def test_a_damaged_manifest_is_left_out_only_by_consent(key, ledger, signer, small):
    sign_elsewhere("small.jpg", "signed.jpg", signer)
    Path("damaged.jpg").write_bytes(Path("signed.jpg").read_bytes().replace(b"instanceID", b"instanceXX"))
    with pytest.raises(up.PictureError, match="allow_loss"):
        mark_and_sign("damaged.jpg", "a.jpg", key, ledger, signer)
    assert ledger.search().records == []
    assert "C2PA" in mark_and_sign("damaged.jpg", "a.jpg", key, ledger, signer, allow_loss=True).left_out[0]


def test_a_manifest_that_the_source_points_to_is_not_fetched(key, ledger, signer, small):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with c2pa.Builder({}, context=c2pa.Context.from_dict(OFFLINE)) as builder, io.BytesIO() as pointing:
            builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
            builder.set_remote_url(f"http://127.0.0.1:{listener.getsockname()[1]}/a.c2pa")
            builder.set_no_embed()
            builder.sign(signer, "image/jpeg", io.BytesIO(Path("small.jpg").read_bytes()), pointing)
            with pytest.raises(up.PictureError, match="allow_loss"):
                mark_and_sign(pointing.getvalue(), "a.jpg", key, ledger, signer)
            mark_and_sign(pointing.getvalue(), "a.jpg", key, ledger, signer, allow_loss=True)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert reader("a.jpg").get_validation_state() == "Valid"
