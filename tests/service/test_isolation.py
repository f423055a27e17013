"""What one owner, the public, and someone with a copy of the ledger cannot learn."""

import base64
import dataclasses
import re
import shutil

import pytest

import underprint as up
from underprint.errors import KeyFileError, LedgerError
from underprint.keys.line import format_line
from underprint.receipts import verify
from underprint.service.host import Host

OPEN_ROUTES = {"/health", "/metrics", "/v1/host", "/v1/check", "/v1/services/supportedAlgorithms"}
OPEN_ROUTES |= {"/v1/matches/byBinding", "/v1/matches/byContent", "/v1/manifests/{manifestId}"}


def open_to_public(owner, switch=True):
    assert (
        owner.request("PATCH", f"/v1/keys/{owner.key.fingerprint}", json={"public": switch}).json()["public"] is switch
    )


def test_every_other_route_needs_a_token(public):
    paths = public.request("GET", "/openapi.json").json()["paths"]
    closed = [(method, path) for path in paths.keys() - OPEN_ROUTES for method in paths[path]]
    assert {path for _, path in closed} >= {"/v1/mark", "/v1/detect", "/v1/hide", "/v1/reveal", "/v1/ledger"}
    for method, path in closed:
        for headers in ({}, {"Authorization": "Bearer upt1_guess"}, {"Authorization": "Basic YTpi"}):
            assert public.request(method.upper(), re.sub("{.*}", "0", path), headers=headers).status == 401


def test_a_revoked_token_stops_at_once(owner, server):
    other = server.client(owner.id)
    (id,) = [token["id"] for token in owner.request("GET", "/v1/tokens").json() if not token["current"]]
    assert other.request("GET", "/v1/owner").status == 200
    assert owner.request("DELETE", f"/v1/tokens/{id}").status == 204
    assert (other.request("GET", "/v1/owner").status, owner.request("GET", "/v1/owner").status) == (401, 200)


def test_no_owner_reaches_another_s_keys_tokens_or_ledger(new_owner, photo, small_photo):
    first, second = new_owner(), new_owner()
    open_to_public(first)
    marked = first.upload("mark", picture=photo, recipient="Acme Ltd").data
    container = first.upload("hide", cover=small_photo, secret=b"plans").data
    theirs, (token,) = first.key.fingerprint, first.request("GET", "/v1/tokens").json()
    (record,) = first.request("GET", "/v1/ledger").json()["records"]

    assert second.upload("detect", picture=marked).json()["found"] is False
    assert second.request("GET", "/v1/ledger").json()["records"] == []
    assert second.request("GET", "/v1/ledger", fields={"after": record["id"]}).status == 422
    assert second.request("POST", "/v1/ledger/erase", json={"recipient": "Acme Ltd"}).status == 404
    assert [key["fingerprint"] for key in second.request("GET", "/v1/owner").json()["keys"]] == [second.key.fingerprint]
    attempts = [
        second.upload("mark", picture=photo, key=theirs),
        second.upload("detect", picture=marked, key=theirs),
        second.upload("hide", cover=photo, secret=b"x", key=theirs),
        second.upload("reveal", container=container, key=theirs),
        second.upload("reveal", container=container),
        second.request("PATCH", f"/v1/keys/{theirs}", json={"public": False}),
        second.request("DELETE", f"/v1/tokens/{token['id']}"),
    ]
    assert [attempt.status for attempt in attempts] == [404] * len(attempts)
    assert first.request("GET", "/v1/owner").json()["keys"][0]["public"] is True

    # Even an owner who holds the same key has a ledger of their own.
    second.request("POST", "/v1/keys", json={"label": "Same", "key": first.key.to_text()})
    answer = second.upload("detect", picture=marked).json()
    assert (answer["found"], answer["trace"]) == (True, None)


def test_the_public_gets_a_verdict_and_a_name_only_while_allowed(owner, public, server, photo):
    marked = owner.upload("mark", picture=photo, recipient="Acme Ltd").data
    assert public.upload("check", picture=marked).status == 404
    assert public.upload("check", picture=marked, key=owner.key.fingerprint).status == 404

    open_to_public(owner)
    answer = public.upload("check", picture=marked).json()
    verdict = dataclasses.asdict(verify(answer.pop("receipt"), server.host.signer.public))
    assert answer == {"found": True, "owners": [owner.name], "caveat": None}
    assert verdict.keys() == {"picture_sha256", "found", "keys", "alpha", "checked_at"}
    assert verdict["keys"][0].keys() == {"fingerprint", "owner", "registered_at"}
    assert public.upload("check", picture=photo).json()["owners"] == []
    assert public.upload("check", picture=marked, alpha=1e-5).status == 422

    open_to_public(owner, False)
    assert public.upload("check", picture=marked).status == 404


def test_a_second_mark_does_not_hide_the_first_from_the_public(new_owner, public, photo):
    first, second = new_owner(), new_owner()
    twice = second.upload("mark", picture=first.upload("mark", picture=photo).data).data
    open_to_public(second)
    assert public.upload("check", picture=twice).json()["owners"] == [second.name]
    open_to_public(first)
    assert public.upload("check", picture=twice).json()["owners"] == [first.name, second.name]


def test_keys_and_tokens_are_in_no_file_and_no_answer(owner, server, photo):
    secret = bytes(range(100, 132))
    line = up.Key(secret).to_text()
    answers = [
        owner.request("POST", "/v1/keys", json={"label": "Mine", "key": line}),
        owner.request("POST", "/v1/keys", json={"label": "Again", "key": line}),
        owner.request("POST", "/v1/keys", json={"label": line}),
        owner.request("POST", "/v1/keys", json={"key": line}),
        owner.request("POST", "/v1/keys", json={"label": "Damaged", "key": line[:-1]}),
        owner.upload("mark", picture=photo, key=line),
        owner.upload("mark", picture=line),
        owner.request("GET", "/v1/owner"),
        owner.request("GET", "/v1/tokens"),
    ]
    assert [answer.status for answer in answers] == [201, 422, 422, 422, 422, 422, 422, 200, 200]
    seen = b"".join([server.ledger.read_bytes(), server.log.read_bytes(), *(answer.data for answer in answers)])
    forms = [secret, secret.hex().encode(), base64.b64encode(secret), line.split("-")[2].encode(), owner.token.encode()]
    assert not [form for form in forms if form in seen]


def test_a_trained_key_is_refused_by_name(owner):
    answer = owner.request("POST", "/v1/keys", json={"label": "Net", "key": format_line("trained", bytes(32))})
    assert answer.status == 422 and "trained keys cannot be hosted" in answer.json()["detail"]


def test_a_ledger_opens_only_with_its_own_host_key(server, tmp_path):
    copy = str(shutil.copy(server.ledger, tmp_path))
    with pytest.raises(KeyFileError, match="is missing; restore it"):
        Host(copy, tmp_path / "other.key")
    up.Key.generate().save(tmp_path / "other.key")
    with pytest.raises(KeyFileError, match="need the host key"):
        Host(copy, tmp_path / "other.key")
    assert Host(copy, server.host_key).vault.keys_of("default") == server.host.vault.keys_of("default")


def test_a_key_moved_to_another_owner_s_row_does_not_open(tmp_path):
    host = Host(str(tmp_path / "ledger.db"), tmp_path / "host.key")
    host.accounts.add_owner("other", "Other")
    host.database.run("UPDATE hosted_keys SET owner = 'other'")
    with pytest.raises(LedgerError, match="damaged"):
        host.vault.keys_of("other")
