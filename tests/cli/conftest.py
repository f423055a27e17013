"""A scratch folder with a key and a photo, and a way to run the command in it."""

import json
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import pytest

from underprint import Key
from underprint.cli import main


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNDERPRINT_KEY_FILE", "me.key")
    monkeypatch.delenv("UNDERPRINT_PASSPHRASE", raising=False)
    Key(bytes(range(32))).save("me.key")
    Path("photo.jpg").write_bytes((resources.files("underprint") / "demo" / "coffee.jpg").read_bytes())


@pytest.fixture
def underprint(capfd):
    def run(line, *more):
        try:
            code = main([*line.split(), *more])
        except SystemExit as exit:
            code = exit.code
        return Run(code, *capfd.readouterr())

    return run
