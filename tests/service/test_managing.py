"""Looking after keys, records and owners, and replacing the host key."""

import csv
import io
import json
from pathlib import Path

import pytest

from underprint import Key, Ledger
from underprint.receipts import verify
from underprint.service.host import Host
from underprint.service.vault import Vault

PLACES = "--ledger l.db --host-key host.key"


def result_of(answer):
    return json.loads(answer.headers["Underprint-Result"])


def test_a_retired_key_makes_no_marks_and_still_finds_its_own(owner, photo):
    marked = owner.upload("mark", picture=photo, recipient="Ann", fresh=True).data
    added = owner.request("POST", "/v1/keys", json={"label": "Newer"}).json()
    path, newer = f"/v1/keys/{owner.key.fingerprint}", f"/v1/keys/{added['fingerprint']}"
    changed = owner.request("PATCH", newer, json={"label": "Lost", "retired": True}).json()
    assert changed["label"] == "Lost" and changed["retired_at"]
    assert result_of(owner.upload("mark", picture=photo, fresh=True))["key"] == owner.key.fingerprint
    owner.request("PATCH", path, json={"retired": True})
    for fields in ({}, {"key": owner.key.fingerprint}):
        assert "retired" in owner.upload("mark", picture=photo, **fields).json()["detail"]
    assert owner.upload("detect", picture=marked, quick=True).json()["trace"]["record"]["recipient"] == "Ann"
    assert owner.request("PATCH", path, json={"retired": False}).json()["retired_at"] is None


def test_a_key_is_backed_up_only_locked_and_only_by_its_owner(owner, new_owner):
    path, passphrase = f"/v1/keys/{owner.key.fingerprint}/backup", "a long way round"
    line = owner.request("POST", path, json={"passphrase": passphrase}).data.decode()
    assert "-locked-" in line and Key.from_text(line, passphrase=passphrase) == owner.key
    assert [owner.request("POST", path, json=body).status for body in ({}, {"passphrase": "short"})] == [422, 422]
    assert new_owner().request("POST", path, json={"passphrase": passphrase}).status == 404


def test_records_are_exported_and_deleted_only_by_their_owner(owner, new_owner, photo):
    def exported(client, **query):
        text = client.request("GET", "/v1/ledger/export", fields=query).data.decode("utf-8-sig")
        return [row["recipient"] for row in csv.DictReader(io.StringIO(text))]

    ids = [result_of(owner.upload("mark", picture=photo, recipient=name, fresh=True))["id"] for name in ("=1+1", "Zoë")]
    other = new_owner()
    assert (exported(owner), exported(owner, recipient="Zoë"), exported(other)) == (["Zoë", "'=1+1"], ["Zoë"], [])
    assert [client.request("DELETE", f"/v1/ledger/{ids[0]}").status for client in (other, owner, owner)] == [
        404,
        204,
        404,
    ]
    assert exported(owner) == ["Zoë"]


def test_owners_are_managed_without_the_host_key(workspace, underprint, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path("settings").absolute()))
    host = Host("l.db", Path("host.key"))
    assert underprint("owners add studio Studio --ledger l.db").code == 0 and not Path("settings").exists()
    (hosted,) = host.keys_of("studio")
    host.ledger("studio").mark("photo.jpg", hosted.key, fresh=True)
    secret, _ = host.accounts.issue_token("studio", "Laptop")

    assert "would delete 1 key and 1 record" in underprint("owners remove studio --ledger l.db").err
    assert host.keys_of("studio") == [hosted]
    assert underprint("owners remove studio --force --ledger l.db").code == 0
    assert host.accounts.token_for(secret) is None and len(host.vault.keys_of("default")) == 1
    underprint("owners add studio Newcomer --ledger l.db")
    assert host.keys_of("studio") != [hosted] and list(host.ledger("studio").records()) == []


@pytest.mark.parametrize("cut_at", [None, (Vault, "reseal"), (Path, "replace")], ids=["whole", "early", "late"])
def test_rotation_keeps_every_key_and_every_receipt(workspace, underprint, monkeypatch, cut_at):
    before = Host("l.db", Path("host.key"))
    keys = before.keys_of("default")
    receipt = before.receipt("0" * 64, keys, keys, 1e-9, is_complete=True)
    before.ledger("default").backup("backup.db")
    if cut_at:
        real = getattr(*cut_at)

        def interrupted(self, target):
            if isinstance(self, Vault) or target.name == "host.key":
                raise KeyboardInterrupt
            return real(self, target)

        with monkeypatch.context() as patch:
            patch.setattr(*cut_at, interrupted)
            assert underprint(f"host-key rotate {PLACES}").code == 130
    run = underprint(f"host-key rotate {PLACES}")

    after = Host("l.db", Path("host.key"))
    assert after.keys_of("default") == keys and before.signer.public != after.signer.public == run.out.split()[-1]
    (former,) = after.former_signers
    assert verify(receipt, former.signer).found
    (kept,) = Path().glob("host.key.*.old")
    assert Host("backup.db", kept).keys_of("default") == keys and not Path("host.key.new").exists()


def test_rotation_with_the_wrong_ledger_changes_nothing(workspace, underprint):
    signer = Host("l.db", Path("host.key")).signer.public
    Host("other.db", Path("other.key"))
    Ledger("plain.db").close()
    for ledger, cause in (("other.db", "need the host key"), ("plain.db", "no hosted keys")):
        assert cause in underprint(f"host-key rotate --ledger {ledger} --host-key host.key").err
    assert Host("l.db", Path("host.key")).signer.public == signer and not list(Path().glob("host.key.*"))


def test_a_locked_host_key_stays_locked(workspace, underprint, monkeypatch, key):
    monkeypatch.setattr("underprint.keys.line._SCRYPT_COST", {"n": 16, "r": 8, "p": 1})
    monkeypatch.setenv("UNDERPRINT_PASSPHRASE", "open sesame")
    key.save("host.key", passphrase="open sesame")
    Host("l.db", Path("host.key"), lambda _: key)
    assert [underprint(f"host-key rotate {PLACES}").code for _ in range(2)] == [0, 0]
    assert ["-locked-" in path.read_text() for path in [Path("host.key"), *Path().glob("*.old")]] == [True] * 3
    assert len(Path("host.key.signers").read_text().splitlines()) == 2
