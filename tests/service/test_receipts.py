"""Receipts, the command that verifies them, and the stored formats."""

import base64
import dataclasses
import json
from pathlib import Path

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from underprint import Key
from underprint.cli import main
from underprint.receipts import ReceiptError, verify
from underprint.service.host import Host
from underprint.service.receipts import Signer

VECTOR = json.loads((Path(__file__).parent / "vectors" / "version-1.json").read_text())
HOST_KEY = Key(bytes.fromhex(VECTOR["host_secret"]))
RECEIPT, SIGNER = VECTOR["receipt"], VECTOR["signer"]


def test_the_version_1_receipt_is_read_and_written():
    verdict = verify(RECEIPT, SIGNER)
    assert dataclasses.asdict(verdict) == VECTOR["verdict"]
    assert (Signer(HOST_KEY).public, Signer(HOST_KEY).sign(verdict)) == (SIGNER, RECEIPT)


def test_the_version_2_receipt_is_read_and_written():
    vector = json.loads((Path(__file__).parent / "vectors" / "receipt-2.json").read_text())
    verdict = verify(vector["receipt"], SIGNER)
    assert dataclasses.asdict(verdict) == vector["verdict"] and verdict.copies[0].recipient == "Zoë Example"
    assert Signer(HOST_KEY).sign(verdict) == vector["receipt"]


def test_a_receipt_needs_only_ed25519_to_verify():
    signed, _, signature = RECEIPT.rpartition(".")
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(SIGNER))
    public.verify(base64.urlsafe_b64decode(signature + "=="), signed.encode())
    assert json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "==")) == {"version": 1, **VECTOR["verdict"]}


def test_the_version_1_stored_key_opens(tmp_path):
    HOST_KEY.save(tmp_path / "host.key")
    host, fingerprint = (
        Host(str(tmp_path / "ledger.db"), tmp_path / "host.key"),
        VECTOR["verdict"]["keys"][0]["fingerprint"],
    )
    sealed = bytes.fromhex(VECTOR["sealed_key"])
    host.database.run("UPDATE hosted_keys SET sealed = :sealed, fingerprint = :named", sealed=sealed, named=fingerprint)
    assert host.vault.keys_of("default")[0].key.fingerprint == fingerprint


def test_forgeries_are_refused():
    claims = {"version": 1, **VECTOR["verdict"], "found": False}
    head, _, signature = RECEIPT.split(".")
    forgeries = [
        ".".join([head, jwt.encode(claims, None, "none").split(".")[1], signature]),
        jwt.encode(claims, None, "none"),
        jwt.encode(claims, bytes.fromhex(SIGNER), "HS256"),
        Signer(Key(bytes(32))).sign(verify(RECEIPT, SIGNER)),
        RECEIPT[:-10],
        "",
    ]
    for forgery in forgeries:
        with pytest.raises(ReceiptError):
            verify(forgery, SIGNER)


def test_a_later_version_is_not_guessed_at():
    private = Ed25519PrivateKey.from_private_bytes(HOST_KEY.stream("service/receipts", 32))
    with pytest.raises(ReceiptError, match="newer Underprint"):
        verify(jwt.encode({"version": 3}, private, "EdDSA"), SIGNER)


@pytest.mark.parametrize(
    "content", [f"{RECEIPT}\n", json.dumps({"found": False, "receipt": RECEIPT})], ids=["bare", "json"]
)
def test_the_command_verifies_the_receipt_and_the_picture(content, tmp_path, capsys):
    (receipt := tmp_path / "receipt").write_text(content)
    (picture := tmp_path / "picture").write_text(VECTOR["picture"])
    command = ["verify", str(receipt), "--signer", SIGNER, "--picture", str(picture)]
    assert main(command) == 0
    assert "Genuine receipt: mark found, at alpha 1e-09" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == VECTOR["verdict"]

    picture.write_text("another picture")
    assert main(command) == 2
    assert capsys.readouterr() == ("", "underprint: the receipt is genuine, but about another file\n")
