"""C2PA's Soft Binding Resolution API, version 1.1.0: its paths, parameters, shapes and statuses."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import underprint as up
from underprint.soft_binding import ALGORITHM

STORE = (Path(__file__).parent / "vectors" / "two-manifests.c2pa").read_bytes()
EARLIER, ACTIVE = (label.decode() for label in re.findall(rb"\x03(urn:c2pa:[0-9a-f-]{36})\0", STORE))
MATCH = {"matches": [{"manifestId": ACTIVE}]}


@pytest.fixture
def signed(owner, server, photo):
    """A marked copy with a manifest, and its binding."""
    marked = owner.upload("mark", picture=photo, recipient="Acme Ltd")
    binding = bytes.fromhex(json.loads(marked.headers["Underprint-Result"])["id"])
    server.host.ledger(owner.id).store_manifest(binding, ACTIVE, STORE)
    return marked.data, binding


def by_binding(client, binding, **more):
    query = {"alg": ALGORITHM, "value": base64.b64encode(binding).decode()}
    return client.request("GET", "/v1/matches/byBinding", fields=query | more)


def by_content(client, picture):
    return client.request("POST", "/v1/matches/byContent", body=picture, headers={"Content-Type": "image/jpeg"})


def test_the_algorithm_is_listed_openly(public):
    listed = public.request("GET", "/v1/services/supportedAlgorithms").json()
    assert listed == {"watermarks": [{"alg": ALGORITHM}], "fingerprints": []}


def test_a_manifest_is_recovered_by_binding_and_by_content(owner, signed, photo, saved):
    copy, binding = signed
    large = owner.request(
        "POST", "/v1/matches/byBinding", json={"alg": ALGORITHM, "value": base64.b64encode(binding).decode()}
    )
    stripped = saved(Image.open(io.BytesIO(copy)), "JPEG", quality=75)
    assert by_binding(owner, binding).json() == large.json() == by_content(owner, stripped).json() == MATCH
    assert by_binding(owner, bytes(8)).json() == by_content(owner, photo).json() == {"matches": []}

    store = owner.request("GET", f"/v1/manifests/{ACTIVE}")
    assert (store.headers["Content-Type"], store.data) == ("application/c2pa", STORE)
    active = owner.request("GET", f"/v1/manifests/{ACTIVE}?returnActiveManifest=true").data
    assert int.from_bytes(active[:4]) == len(active) and active[4:38] == STORE[4:38] and STORE.endswith(active[38:])
    assert f"\x03{ACTIVE}".encode() in active and f"\x03{EARLIER}".encode() not in active


def test_a_mark_on_other_content_recovers_nothing(owner, signed, saved):
    other = np.kron(np.random.default_rng(2).integers(40, 215, (20, 30, 3), np.uint8), np.ones((20, 20, 1), np.uint8))
    moved = saved(Image.fromarray(up.mark(other, owner.key, payload=signed[1])))
    assert by_content(owner, moved).json() == {"matches": []}


def test_max_results_keeps_the_newest(owner, server, signed):
    server.host.ledger(owner.id).store_manifest(signed[1], "urn:c2pa:newer", STORE)
    assert by_binding(owner, signed[1], maxResults=1).json() == {"matches": [{"manifestId": "urn:c2pa:newer"}]}


def test_manifests_are_private_until_their_key_is_opened(owner, new_owner, public, signed):
    copy, binding = signed

    def seen_by(client):
        manifest = client.request("GET", f"/v1/manifests/{ACTIVE}")
        return by_binding(client, binding).json(), by_content(client, copy).json(), manifest.status

    owner.request("PATCH", f"/v1/keys/{owner.key.fingerprint}", json={"public": True})
    assert seen_by(public) == seen_by(new_owner()) == ({"matches": []}, {"matches": []}, 404)
    owner.request("PATCH", f"/v1/keys/{owner.key.fingerprint}", json={"public_manifests": True})
    assert seen_by(public) == (MATCH, MATCH, 200)


def test_bad_queries_get_the_specification_s_statuses(owner, photo):
    answers = [
        by_binding(owner, b"", value="not base64!"),
        by_binding(owner, b"x", alg="org.example.other"),
        by_binding(owner, b"x", maxResults=0),
        owner.request("POST", "/v1/matches/byBinding", json={"alg": ALGORITHM}),
        by_content(owner, photo[:5000]),
        by_content(owner, b"%PDF-1.7"),
        owner.request("GET", "/v1/manifests/urn:c2pa:unknown"),
    ]
    assert [answer.status for answer in answers] == [400, 400, 400, 400, 400, 415, 404]


def test_a_host_without_a_certificate_says_that_it_does_not_sign(owner, small_photo):
    answer = owner.upload("sign", picture=small_photo)
    assert answer.status == 404 and "no certificate" in answer.json()["detail"]
