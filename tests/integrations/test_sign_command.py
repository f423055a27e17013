import json
import pickle
import socket
import threading
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from PIL import Image

import underprint as up
from underprint.integrations.c2pa import recover_manifest
from underprint.workflows.manifests import actions_in, active_manifest
from underprint.workflows.sign import load_certificate

pytest.importorskip("c2pa")
SIGN = "sign --ledger ledger.db --certificate chain.pem --signing-key signer.pem"
AI = "--ai generated --system Lighthouse --system-version 2.1"


def save(chain, secret):
    Path("chain.pem").write_bytes(chain)
    Path("signer.pem").write_bytes(secret)


@pytest.fixture(autouse=True)
def files(workspace, credentials):
    save(*credentials)
    Image.open("photo.jpg").resize((360, 240)).save("a.jpg", quality=92)


def test_a_picture_is_signed_with_its_origin(underprint, key):
    (record,) = underprint(f"{SIGN} a.jpg {AI} --to Acme --json -o b.png").records
    recovered = recover_manifest(Image.open("b.png"), key, up.Ledger("ledger.db"))
    assert recovered.manifest == active_manifest(Path("b.png").read_bytes(), "PNG")
    assert actions_in(recovered.manifest)[0]["softwareAgent"] == {"name": "Lighthouse", "version": "2.1"}
    assert (record["payload"], record["recipient"]) == (up.detect("b.png", key).payload.hex(), "Acme")
    assert "Acme" not in json.dumps(recovered.manifest)


def test_a_folder_is_finished_by_the_same_command_and_by_no_other(underprint):
    Path("in").mkdir()
    Path("a.jpg").rename("in/a.jpg")
    Image.open("in/a.jpg").save("in/b.bmp")
    first = underprint(f"{SIGN} in {AI} --to Ann --workers 1 -o out")
    assert first.code == 2 and "1 signed, 1 failed" in first.err and "cannot sign a BMP" in first.err
    Path("in/b.bmp").unlink()
    signed = Path("out/a.jpg").read_bytes()
    assert "already signed" in underprint(f"{SIGN} in {AI} --to Ann -o out").out
    assert "--force" in underprint(f"{SIGN} in --to Ann -o out").err
    assert "marked for Ann" in underprint(f"{SIGN} in {AI} --to Bo -o out").err
    assert Path("out/a.jpg").read_bytes() == signed

    Image.open("in/a.jpg").rotate(180).save("in/a.jpg")
    assert ": signed" in underprint(f"{SIGN} in {AI} --to Ann -o out").out


def test_a_copy_that_is_only_marked_does_not_pass_as_signed(underprint):
    assert underprint("mark a.jpg --ledger ledger.db -o b.jpg").code == 0
    assert "already exists" in underprint(f"{SIGN} a.jpg -o b.jpg").err


@pytest.mark.parametrize(
    "new_key",
    [
        lambda: ec.generate_private_key(ec.SECP384R1()),
        lambda: rsa.generate_private_key(65537, 2048),
        ed25519.Ed25519PrivateKey.generate,
    ],
)
def test_the_algorithm_follows_the_key(issue, new_key):
    save(*issue(new_key()))
    assert load_certificate("chain.pem", "signer.pem", str).algorithm in ("es384", "ps256", "ed25519")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_one_file_from_windows_with_a_locked_key_and_the_chain_reversed(issue, encoding):
    chain, secret = issue(passphrase=b"a long one")
    own, root = (
        part + "-----END CERTIFICATE-----\n" for part in chain.decode().split("-----END CERTIFICATE-----\n")[:2]
    )
    Path("both.pem").write_text(f"Bag Attributes\n{root}{secret.decode()}{own}", encoding, newline="\r\n")
    certificate = pickle.loads(pickle.dumps(load_certificate("both.pem", "both.pem", lambda: "a long one")))
    assert certificate.chain == chain and "PRIVATE" not in repr(certificate)
    with pytest.raises(up.KeyFileError, match="passphrase"):
        load_certificate("both.pem", "both.pem", lambda: "another")


def test_mistakes_name_their_cause_show_no_key_and_leave_nothing(underprint, issue, credentials):
    chain, secret = credentials
    line = secret.decode().splitlines()[1]

    def refusal(command, *more):
        run = underprint(f"{command} a.jpg -o b.jpg", *more)
        assert run.code == 2 and line not in run.out + run.err
        assert not Path("b.jpg").exists() and not Path("ledger.db").exists()
        return run.err

    assert "--system" in refusal(f"{SIGN} --ai generated") and "--ai" in refusal(f"{SIGN} --system A")
    assert "http://" in refusal(f"{SIGN} --time-stamp soon")
    assert "no private key" in refusal("sign --ledger ledger.db --certificate chain.pem")
    assert "no certificate" in refusal("sign --ledger ledger.db --certificate signer.pem --signing-key chain.pem")
    assert refusal("sign --ledger ledger.db --certificate chain.pem --signing-key", secret.decode())
    for files, cause in (
        ((chain, issue()[1]), "does not belong"),
        (issue(days=-1), "valid only from"),
        (issue(purpose=x509.OID_SERVER_AUTH), "not one for C2PA"),
        (issue(ec.generate_private_key(ec.SECP256K1())), "P-256"),
    ):
        save(*files)
        assert cause in refusal(SIGN)


def test_no_copy_goes_out_without_the_time_stamp_that_was_asked_for(underprint):
    asked = []

    def refuse():
        with listener.accept()[0] as connection:
            asked.append(connection.recv(4096))
            connection.sendall(b"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, daemon=True).start()
        run = underprint(f"{SIGN} a.jpg -o b.jpg --time-stamp http://127.0.0.1:{listener.getsockname()[1]}")
    assert run.code == 2 and b"timestamp-query" in asked[0] and not Path("b.jpg").exists()
