"""A scratch folder with a key and a photo, a way to run the command in it, and ledgers of both kinds."""

import io
import json
import os
import re
import secrets
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import pytest
from PIL import Image

import underprint as up
from underprint.cli import main

ROOT = Path(__file__).parents[1]
POSTGRES_VARIABLE = "UNDERPRINT_TEST_POSTGRES"
BEYOND_CI = re.compile("GPU|CUDA|right to mount|kernel has no")
MAX_WORKERS = 8  # each loads PyTorch, and many tests start processes of their own

# On a busy machine, PyTorch's threads would spin while they wait for each other, and slow the tests down.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if a test is skipped for want of software")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """Shares whole files among the cores, unless `-n` is given or there is only one file.

    This is not in `addopts`, since `underprint bench gpu` runs tests on machines that may lack xdist.
    """
    is_one_file = len({argument.split("::")[0] for argument in config.args}) == 1 and ".py" in config.args[0]
    if config.getoption("numprocesses", 0) is None and not is_one_file and not is_worker(config):
        config.option.numprocesses, config.option.maxprocesses = "auto", MAX_WORKERS
    if config.getoption("numprocesses", 0):
        if config.option.dist == "no":
            config.option.dist = "loadfile"
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


def is_worker(config):
    return hasattr(config, "workerinput")


def pytest_sessionfinish(session):
    if session.config.getoption("--no-skips") and not is_worker(session.config):
        reporter = session.config.pluginmanager.get_plugin("terminalreporter")
        for report in reporter.stats.get("skipped", []):
            if not BEYOND_CI.search(reason := report.longrepr[2]):
                reporter.write_line(f"\nmust not be skipped: {report.nodeid} ({reason})")
                session.exitstatus = pytest.ExitCode.TESTS_FAILED


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def underprint(capfd):
    def run(line, *more):
        try:
            code = main([*line.split(), *more])
        except SystemExit as exit:
            code = exit.code
        return Run(code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def key():
    return up.Key(bytes(range(32)))


@pytest.fixture
def workspace(tmp_path, monkeypatch, key):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNDERPRINT_KEY_FILE", "me.key")
    for name in ("UNDERPRINT_PASSPHRASE", "UNDERPRINT_LEDGER", "RAY_ADDRESS"):
        monkeypatch.delenv(name, raising=False)
    key.save("me.key")
    Path("photo.jpg").write_bytes((resources.files("underprint") / "demo" / "coffee.jpg").read_bytes())


@pytest.fixture
def run_examples(workspace, key):
    """Runs the Python blocks of a page that have `about` in them, with the names that the page takes for granted."""

    def run(page, about="", **given):
        examples = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
        names = {"__name__": "__main__", "up": up, "key": key} | given
        assert any(about in example for example in examples)
        for example in examples:
            if about in example:
                exec(example, names)
        return names

    return run


@pytest.fixture(scope="session")
def other_photo():
    from skimage import data

    file = io.BytesIO()
    Image.fromarray(data.astronaut()).save(file, "JPEG", quality=92)
    return file.getvalue()


@pytest.fixture
def new_postgres():
    """Makes empty databases on the server whose URL, without a database, is in the environment."""
    if not (server := os.environ.get(POSTGRES_VARIABLE)):
        pytest.skip(f"no PostgreSQL server is named in {POSTGRES_VARIABLE}")
    import psycopg

    names = []
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:

        def new():
            names.append(f"test_{secrets.token_hex(6)}")
            connection.execute(f"CREATE DATABASE {names[-1]}")
            return f"{server}/{names[-1]}"

        yield new
        for name in names:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def ledger_location(request, tmp_path):
    return str(tmp_path / "ledger.db") if request.param == "sqlite" else request.getfixturevalue("new_postgres")()
