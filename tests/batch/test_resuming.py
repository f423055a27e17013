import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from underprint.batch.stamps import STAMP_FILE
from underprint.ledger import Ledger

COMMAND = [sys.executable, "-m", "underprint"]
MARK = "mark in -o disk/out --to Ann --workers 2 --json --ledger"

# Kills the whole run at one of the moments between which a copy is made.
KILLER = """
import os, signal, sys
from unittest import mock
from underprint.cli import main

def kill(*_, **__):
    os.killpg(0, signal.SIGKILL)

def half_written(file, data):
    file.write(data[:5000])
    file.flush()
    kill()

with mock.patch(sys.argv[1], half_written if "_fill" in sys.argv[1] else kill):
    main(sys.argv[2:])
"""


def copies():
    """Every file in the output but its stamps, hidden ones included, with what tells whether it was written again."""
    files = (path for path in Path("disk/out").rglob("*") if path.is_file() and path.name != STAMP_FILE)
    return {path.relative_to("disk/out").as_posix(): path.stat().st_mtime_ns for path in files}


def check_all_are_whole_and_recorded(location, key):
    with Ledger(location) as ledger:
        for name in copies():
            trace = ledger.trace(f"disk/out/{name}", key)
            assert (trace.recipient, trace.record.picture_name) == ("Ann", name)


def check_a_rerun_finishes(underprint, location, key, shoot):
    before = copies()
    assert len(before) < len(shoot)
    check_all_are_whole_and_recorded(location, key)
    run = underprint(MARK, location)
    assert (run.code, sum(record["resumed"] for record in run.records)) == (0, len(before))
    assert sorted(copies()) == shoot and before.items() <= copies().items()
    with Ledger(location) as ledger:
        assert {(record.picture_name, record.id) for record in ledger.records()} == {
            (record["path"].removeprefix("in/"), record["payload"]) for record in run.records
        }


def test_kill_9_of_the_parent_stops_the_workers_and_a_rerun_finishes(underprint, ledger_location, key, shoot):
    with subprocess.Popen([*COMMAND, *MARK.split(), ledger_location], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.kill()
        run.stdout.read()  # ends only when no worker is left to hold the pipe
    check_a_rerun_finishes(underprint, ledger_location, key, shoot)


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit the patch")
@pytest.mark.parametrize(
    "moment",
    ["sqlalchemy.engine.default.DefaultDialect.do_commit", "underprint.batch.places.store", "underprint.atomic._fill"],
)
def test_kill_9_within_a_record_after_it_or_within_a_write(underprint, key, shoot, moment):
    Ledger("l.db")
    run = subprocess.run([sys.executable, "-c", KILLER, moment, *MARK.split(), "l.db"], start_new_session=True)
    assert run.returncode == -signal.SIGKILL
    check_a_rerun_finishes(underprint, "l.db", key, shoot)


def test_a_ledger_that_cannot_grow_stops_the_run(underprint, key, shoot):
    Ledger("l.db")
    room = Path("l.db").stat().st_size + 50_000
    run = subprocess.run(
        [*COMMAND, *MARK.split(), "l.db"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert run.returncode == 2 and "cannot write the ledger" in run.stderr.splitlines()[-1]
    check_a_rerun_finishes(underprint, "l.db", key, shoot)


@pytest.mark.parametrize("location", ["l.db", "disk/l.db"])
def test_a_full_disk_stops_the_run(underprint, key, shoot, location):
    Path("disk").mkdir()
    # The small disk exists only for this script, so what it holds is copied out.
    script = 'mount -t tmpfs -o size=$0 none disk || exit 99; "$@"; status=$?; cp -a disk kept; exit $status'
    size = "160k" if location == "l.db" else "320k"
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "mount", "-t", "tmpfs", "none", "disk"]).returncode:
        pytest.skip("no right to mount a small disk")
    run = subprocess.run(
        [*private, "sh", "-c", script, size, *COMMAND, *MARK.split(), location], capture_output=True, text=True
    )
    assert run.returncode == 2
    assert run.stderr.count("underprint:") == 1 and ("No space" in run.stderr or "full" in run.stderr)
    Path("kept").replace("disk")
    check_a_rerun_finishes(underprint, location, key, shoot)


def test_without_a_ledger_only_the_very_same_copy_counts_as_done(underprint, shoot):
    line = "mark in -o disk/out --json --workers 1 -p"
    underprint(line, "7")
    # Without its stamp, a copy is made again and compared.
    Path("disk/out", STAMP_FILE).unlink()
    Path("disk/out/2.jpg").write_bytes(Path("disk/out/0.jpg").read_bytes()[:9000])
    shutil.copy("in/6.jpg", "in/4.jpg")
    before = copies()

    run = underprint(line, "7")
    assert [record["path"] for record in run.records if not record.get("resumed")] == ["in/2.jpg", "in/4.jpg"]
    assert (run.code, run.err.count("already exists")) == (2, 2)
    assert underprint("mark in/6.jpg -o disk/out -p 8").code == 2
    assert underprint("mark in/6.jpg -o disk/out -p 7 --psnr 47").code == 2
    assert copies() == before
