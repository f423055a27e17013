"""`kill -9` under load."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import urllib3

from underprint.service.scratch_server import Client, ScratchServer

CLIENTS, MOST_MARKS_EACH = 8, 50


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_no_acknowledged_mark_is_lost(tmp_path, monkeypatch, photo, wait_until):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    large_upload = photo + bytes(4_100_000)  # past what is held in memory
    server, acknowledged = ScratchServer(tmp_path, "--workers", "2"), []

    def mark_until_killed(client, name):
        for count in range(MOST_MARKS_EACH):
            try:
                answer = client.upload("mark", picture=large_upload, recipient=f"{name}-{count}", allow_loss=True)
            except urllib3.exceptions.HTTPError:
                return
            assert answer.status == 200, answer.data
            acknowledged.append((json.loads(answer.headers["Underprint-Result"])["id"], f"{name}-{count}", answer.data))

    with server, ThreadPoolExecutor(CLIENTS) as pool:
        client, (killed, orphaned) = server.client("default"), server.workers()
        loads = [pool.submit(mark_until_killed, client, number) for number in range(CLIENTS)]
        wait_until(lambda: len(acknowledged) >= 16)
        assert not any(load.done() for load in loads)
        server.process.kill()
        killed.kill()
    assert [load.result() for load in loads] == [None] * CLIENTS
    wait_until(lambda: is_gone(orphaned))

    with server:
        client = Client(server.url, client.token)
        records = client.request("GET", "/v1/ledger?limit=100").json()["records"]
        assert {(record["id"], record["recipient"]) for record in records} >= {mark[:2] for mark in acknowledged}
        for _, recipient, copy in (acknowledged[0], acknowledged[-1]):
            assert client.upload("detect", picture=copy).json()["trace"]["record"]["recipient"] == recipient
    assert server.host.database.rows("PRAGMA integrity_check") == [("ok",)]
    assert list(scratch.iterdir()) == []
