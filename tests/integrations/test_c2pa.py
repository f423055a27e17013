import base64
import datetime
import io
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from PIL import Image

import underprint as up
from underprint.integrations.c2pa import ALGORITHM, mark_and_sign, recover_manifest
from underprint.ledger import Ledger

c2pa = pytest.importorskip("c2pa")
OFFLINE = {"verify": {"ocsp_fetch": False, "remote_manifest_fetch": False}}


def certificate(name, key, issuer, issuer_key):
    def named(text):
        return x509.Name([x509.NameAttribute(oid, text) for oid in (x509.OID_COMMON_NAME, x509.OID_ORGANIZATION_NAME)])

    now, is_root = datetime.datetime.now(datetime.UTC), name == issuer
    usage = x509.KeyUsage(True, False, False, False, False, is_root, is_root, False, False)
    builder = (
        x509.CertificateBuilder(named(issuer), named(name), key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(1))
        .not_valid_after(now + datetime.timedelta(1))
        .add_extension(x509.BasicConstraints(is_root, None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_EMAIL_PROTECTION]), critical=False)
    )
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@pytest.fixture
def credentials():
    root, leaf = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    chain = certificate("Test signer", leaf, "Test root", root) + certificate("Test root", root, "Test root", root)
    secret = leaf.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return chain, secret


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
