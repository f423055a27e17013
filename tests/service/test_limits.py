"""Limits. The only worker is paused while refusals are asked for, which shows that they do not wait for it."""

import contextlib
import http.client
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from PIL import Image

from underprint.service.scratch_server import ScratchServer

LIMITS = ["--max-megabytes", "2", "--max-megapixels", "1", "--max-queue", "3", "--public-rate", "2/hour"]


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with ScratchServer(
        tmp_path_factory.mktemp("strict"), "--workers", "1", "--url", "https://marks.example", *LIMITS
    ) as s:
        yield s


@pytest.fixture
def client(strict):
    return strict.client("default")


@contextlib.contextmanager
def paused_worker(server):
    (worker,) = server.workers()
    worker.suspend()
    try:
        yield worker
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            worker.resume()


def queued(client, count):
    return lambda: f"underprint_queued_requests {count}.0".encode() in client.request("GET", "/metrics").data


@contextlib.contextmanager
def upload_begun(client, length, **headers):
    """A connection that has sent a request's head, and none of its body."""
    with contextlib.closing(http.client.HTTPConnection(urlsplit(client.url).netloc, timeout=60)) as connection:
        headers |= {"Content-Length": str(length), "Content-Type": "multipart/form-data; boundary=b"}
        if client.token:
            headers["Authorization"] = f"Bearer {client.token}"
        connection.request("POST", "/v1/mark" if client.token else "/v1/check", headers=headers)
        yield connection


def test_the_limits_are_stated(client):
    limits = client.request("GET", "/v1/host").json()["limits"]
    assert limits == {"megabytes": 2, "megapixels": 1, "queue": 3, "seconds": 120, "public_rate": "2/hour"}


def test_too_many_bytes_are_refused_before_they_are_sent(client):
    with upload_begun(client, 2_000_001) as connection:
        answer = connection.getresponse()
        assert answer.status == 413 and b"2 megabytes" in answer.read()


def test_what_the_host_makes_it_takes_back(client, saved):
    noise = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8)
    container = client.upload("hide", cover=saved(Image.fromarray(noise), "JPEG"), secret=b"plans").data
    assert len(container) > 2_000_000 and client.upload("reveal", container=container).data == b"plans"
    assert client.request("GET", "/v1/host").json()["returned_megabytes"] == 10


def test_a_body_of_unstated_length_is_cut_off(client):
    head = b'--b\r\nContent-Disposition: form-data; name="picture"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert client.request("POST", "/v1/mark", body=iter([head, bytes(2_100_000)]), headers=headers).status == 413
    assert client.request("POST", "/v1/keys", json={"label": "x" * 20_000}).status == 413


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_too_many_pixels_are_refused_without_a_worker(strict, client, saved, small_photo, format):
    huge = saved(Image.new("L", (1001, 1000)), format)
    with paused_worker(strict):
        for answer in (client.upload("detect", picture=huge), client.upload("hide", cover=small_photo, secret=huge)):
            assert answer.status == 422 and "1001x1000 pixels, over the limit of 1 " in answer.json()["detail"]


def test_the_worker_enforces_the_pixel_limit_in_other_formats(client, saved):
    answer = client.upload("mark", picture=saved(Image.new("RGB", (1001, 1000)), "WEBP"))
    assert answer.status == 422 and "over the limit of 1 " in answer.json()["detail"]


def test_a_full_queue_answers_429_and_health_goes_on(strict, client, small_photo, wait_until):
    with ThreadPoolExecutor(3) as pool, paused_worker(strict):
        waiting = [pool.submit(client.upload, "hide", cover=small_photo, secret=b"x") for _ in range(3)]
        wait_until(queued(client, 3))
        refused = client.upload("detect", picture=small_photo)
        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert [client.request("GET", path).status for path in ("/health", "/", "/v1/ledger")] == [200] * 3
    assert [each.result().status for each in waiting] == [200] * 3


def test_the_public_cannot_crowd_owners_out(strict, client, small_photo, wait_until):
    public = strict.client(None)
    with upload_begun(public, 1000, **{"X-Forwarded-For": "192.0.2.1"}):
        wait_until(queued(client, 1))
        assert public.request("POST", "/v1/check", headers={"X-Forwarded-For": "192.0.2.2"}).status == 429
        assert client.upload("hide", cover=small_photo, secret=b"x").status == 200
    wait_until(queued(client, 0))


def test_the_public_is_limited_by_subscriber(strict, client):
    def status_from(address):
        return strict.client(None).request("GET", "/v1/manifests/a", headers={"X-Forwarded-For": address})

    answers = [status_from(address) for address in ("2001:db8::1", "2001:db8::2", "192.0.2.9, 2001:db8::3")]
    assert [answer.status for answer in answers] == [404, 404, 429]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 3600
    assert status_from("2001:db8:1::1").status == 404
    assert [client.request("GET", "/v1/manifests/a").status for _ in range(3)] == [404] * 3


def test_the_proxy_s_origin_is_ours(client):
    headers = {"Host": "marks.example", "Origin": "https://marks.example"}
    assert client.request("GET", "/v1/owner", headers=headers).status == 200


def test_a_worker_s_death_fails_only_its_own_request(strict, client, small_photo, wait_until):
    with ThreadPoolExecutor(2) as pool, paused_worker(strict) as worker:
        both = [pool.submit(client.upload, "hide", cover=small_photo, secret=b"x") for _ in range(2)]
        wait_until(queued(client, 2))
        wait_until(lambda: b"underprint_busy_workers 1.0" in client.request("GET", "/metrics").data)
        worker.kill()
    assert sorted(each.result().status for each in both) == [200, 503]


def test_slow_uploads_and_slow_work_are_given_up(tmp_path, small_photo):
    with ScratchServer(tmp_path, "--workers", "1", "--max-seconds", "1", "--public-rate", "1/hour") as server:
        client = server.client("default")
        with upload_begun(client, 1000) as stalled, paused_worker(server):
            slow = client.upload("detect", picture=small_photo)
            assert slow.status == 422 and "limit of 1 seconds" in slow.json()["detail"]
            assert stalled.getresponse().status == 408

        for sent in (b"", b"GET /health HTTP/1.1\r\nHo", b"GET /health HTTP/1.1\r\nHost: a\r\n\r\nGET /"):
            with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60) as connection:
                connection.sendall(sent)
                assert connection.makefile("rb").read().count(b"200 OK") == sent.count(b"\r\n\r\n")

        # With no proxy declared, nobody is believed about who is calling.
        claims = [{"X-Forwarded-For": address} for address in ("192.0.2.1", "192.0.2.2")]
        assert [server.client(None).request("GET", "/v1/manifests/a", headers=h).status for h in claims] == [404, 429]
