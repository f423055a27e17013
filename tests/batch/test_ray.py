import importlib.util
import logging
import os
import signal
import sys
import threading
from pathlib import Path

import psutil
import pytest

from underprint.batch import find_pictures, plan_copies
from underprint.batch.cluster import on_ray, private_ray, ray_environment
from underprint.batch.marker import Marker
from underprint.ledger import Ledger

UNHURRIED = {"RAY_worker_niceness": "0"}  # or any other work on the machine starves the workers

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is not installed")


@pytest.fixture(scope="module")
def ray():
    """A Ray that the calling program has initialised."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        for name, value in (ray_environment() | UNHURRIED).items():
            patch.setenv(name, value)
        import ray

        with private_ray() as address:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            yield ray
            ray.shutdown()


def test_a_private_ray_has_no_api_server_and_leaves_the_caller_as_it_was(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    for name, value in UNHURRIED.items():
        monkeypatch.setenv(name, value)
    variables, modules = dict(os.environ), set(sys.modules)
    outcomes = on_ray(abs, [-1, -2])
    first = next(outcomes)
    started = psutil.Process().children(recursive=True)
    commands = " ".join(word for process in started for word in process.cmdline())
    assert "--node-ip-address=127.0.0.1" in commands and "dashboard.py" not in commands
    assert dict([first, *outcomes]) == {-1: 1, -2: 2}
    assert os.environ == variables and "ray" not in set(sys.modules) - modules
    assert not [process for process in started if process.is_running() and process.name() in ("raylet", "gcs_server")]


@pytest.fixture
def server(workspace):
    """The scratch folder, by a URL that really leaves the process."""
    from pyftpdlib import authorizers, handlers, servers

    handler = type("Handler", (handlers.FTPHandler,), {"authorizer": authorizers.DummyAuthorizer()})
    with pytest.warns(RuntimeWarning):
        handler.authorizer.add_anonymous(str(Path.cwd()), perm="elrmwfd")
    server = servers.FTPServer(("127.0.0.1", 0), handler)
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            server.serve_forever(timeout=0.02, blocking=False, handle_exit=False)
        server.close_all()

    thread = threading.Thread(target=serve)
    thread.start()
    yield f"ftp://127.0.0.1:{server.address[1]}"
    stop.set()
    thread.join()


def test_the_command_marks_between_urls_and_resumes(ray, underprint, server, shoot, key):
    line = f"mark {server}/in -o {server}/out --to Ann --ledger l.db --ray --json"
    first = underprint(line)
    assert first.code == 0, first.err
    assert sorted(path.relative_to("out").as_posix() for path in Path("out").rglob("*.*")) == shoot
    assert [Ledger("l.db").trace(f"out/{name}", key).record.picture_name for name in shoot] == shoot
    assert [
        record["resumed"] for record in underprint("mark in -o out --to Ann --ledger l.db --ray --json").records
    ] == [True] * 8


def test_a_worker_that_dies_loses_nothing_and_doubles_nothing(ray, shoot, key):
    ledger, here = Ledger("l.db"), Path.cwd()
    marker = Marker(key, ledger=ledger)

    def mark_and_once_die(job):
        done = marker(job)
        if job.name == "4.jpg" and not (here / "died").exists():
            (here / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return done

    outcomes = dict(on_ray(mark_and_once_die, plan_copies(find_pictures([here / "in"]), {"Ann": here / "out"})))
    assert Path("died").exists()
    assert [job.name for job, done in outcomes.items() if done.psnr is None] == ["4.jpg"]
    recorded = sorted((record.picture_name, record.payload) for record in ledger.records())
    assert recorded == sorted((job.name, done.detection.payload) for job, done in outcomes.items())
    assert len(recorded) == len(shoot)


def test_an_item_that_kills_every_worker_fails_alone(ray):
    outcomes = dict(on_ray(signal.raise_signal, [signal.SIGCHLD, signal.SIGKILL]))
    assert outcomes[signal.SIGCHLD] is None and "died" in str(outcomes[signal.SIGKILL])


def test_the_caller_s_own_ray_keeps_its_logging(ray):
    level = logging.getLogger("ray.data").level
    assert dict(on_ray(abs, [-3])) == {-3: 3}
    assert ray.is_initialized() and logging.getLogger("ray.data").level == level
