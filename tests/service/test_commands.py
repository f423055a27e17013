"""`serve`, `owners` and `tokens`."""

import importlib.util
import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from underprint.cli import main
from underprint.ledger import Database
from underprint.service.scratch_server import Client


@pytest.fixture
def operate(server, capsys):
    def run(*words, host_key=False):
        places = ["--ledger", str(server.ledger), *(["--host-key", str(server.host_key)] if host_key else [])]
        return main([*words, *places]), *capsys.readouterr()

    return run


def test_a_first_run_needs_no_set_up_and_its_link_ends_with_it(tmp_path, photo):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "UNDERPRINT_"))}
    (home := tmp_path / "home").mkdir()
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "underprint", "serve", "--port", "0", "--workers", "1"]
    options = {"env": environment | {"HOME": str(home)}, "stdout": terminal, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **options) as process, os.fdopen(screen) as lines:
        os.close(terminal)
        try:
            link = next(filter(None, (re.search(r"(http://127.0.0.1:\d+)/#token=(\S+)", line) for line in lines)))
            assert Client(*link.groups()).upload("mark", picture=photo).status == 200
        finally:
            os.killpg(process.pid, signal.SIGINT)  # as Ctrl-C does
        log = process.communicate()[1].decode()
    assert process.returncode == 0 and "Back it up" in log and link[2] not in log and "Traceback" not in log
    files = {path.name: path for path in home.rglob("*") if path.suffix in (".db", ".key")}
    assert {name: path.stat().st_mode & 0o777 for name, path in files.items()} == {
        "ledger.db": 0o600,
        "host.key": 0o600,
    }
    assert Database(files["ledger.db"]).rows("SELECT * FROM tokens") == []


def test_no_token_is_printed_into_a_log(server):
    greeting = b"".join(server.process.stdout.readline() for _ in range(4)).decode()
    assert "underprint tokens new --ledger" in greeting and "upt1_" not in greeting


def test_an_operator_adds_an_owner_while_the_server_runs(operate, server, photo):
    assert operate("owners", "add", "studio", "Acme Studio", host_key=True)[:2] == (0, "studio  Acme Studio\n")
    assert "exists already" in operate("owners", "add", "copycat", "Acme Studio", host_key=True)[2]
    assert operate("owners", "rename", "studio", "Acme Films", host_key=True)[0] == 0
    assert "studio  Acme Films" in operate("owners", "list", host_key=True)[1]

    client = Client(server.url, operate("tokens", "new", "--owner", "studio")[1].strip())
    assert client.request("GET", "/v1/owner").json()["name"] == "Acme Films"
    assert client.upload("mark", picture=photo).status == 200
    listed = operate("tokens", "list", "--owner", "studio", "--json")[1]
    assert client.token not in listed
    assert operate("tokens", "revoke", json.loads(listed)["id"])[0] == 2
    assert operate("tokens", "revoke", json.loads(listed)["id"], "--owner", "studio")[0] == 0
    assert client.request("GET", "/v1/owner").status == 401


def test_what_cannot_be_served_is_said_in_one_line(operate, server, monkeypatch):
    def complaint(*words):
        code, out, error = operate("serve", *words, host_key=True)
        assert (code, out, error.count("\n")) == (2, "", 1)
        return error

    assert "already in use" in complaint("--port", str(urlsplit(server.url).port))
    assert "a rate is written like" in complaint("--port", "0", "--public-rate", "often")
    assert "at least 1" in complaint("--max-queue", "0")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install 'underprint[serve]'" in complaint()


def test_the_manual_s_examples_work(server, tmp_path, photo, small_photo):
    manual = (Path(__file__).parents[2] / "docs" / "service.md").read_text()
    blocks = [block for block in re.findall(r"```sh\n(.*?)```", manual, re.DOTALL) if "verdict.json" in block]
    (tmp_path / "photo.jpg").write_bytes(photo)
    (tmp_path / "secret.jpg").write_bytes(small_photo)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "SIGNER": server.host.signer.public,
        "UNDERPRINT_LEDGER": str(server.ledger),
        "no_proxy": "*",
    }
    script = "".join(blocks).replace("localhost:8000", server.url)
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment, text=True)
    assert "Genuine receipt: mark found" in printed
    assert (tmp_path / "revealed.png").read_bytes().startswith(b"\x89PNG")
