import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from underprint import UnderprintError
from underprint.batch import folder_for_each
from underprint.batch.cores import on_every_core
from underprint.batch.pool import Pool


def test_items_are_drawn_only_as_they_are_needed():
    numbers = itertools.count()
    outcomes = on_every_core(abs, numbers, 2)
    assert list(itertools.islice(outcomes, 50)) == [(number, number) for number in range(50)]
    outcomes.close()
    assert next(numbers) < 80


def test_an_item_that_kills_its_worker_fails_alone():
    harmless, fatal = signal.SIGCHLD, signal.SIGKILL
    outcomes = list(on_every_core(signal.raise_signal, [harmless, fatal, -1], 2))
    assert [(item, type(outcome) is type(None)) for item, outcome in outcomes] == [
        (harmless, True),
        (fatal, False),
        (-1, False),
    ]
    assert "died" in str(outcomes[1][1]) and isinstance(outcomes[2][1], UnderprintError)


def test_the_calling_program_is_left_as_it_was():
    def threads_and_pid(_):
        cv2.GaussianBlur(np.zeros((900, 900), np.float32), (9, 9), 2)
        return cv2.getNumThreads(), os.getpid()

    threads_and_pid(None)  # OpenCV's threads now exist, which a forked worker must survive

    def state():
        return cv2.getNumThreads(), threadpool_info(), dict(os.environ), dict(vars(sys.modules["__main__"]))

    before, pids = state(), set()
    for _, (threads, pid) in on_every_core(threads_and_pid, range(4), 2):
        assert threads <= 1 and state() == before
        pids.add(pid)
    assert os.getpid() not in pids and not any(map(psutil.pid_exists, pids))


def test_a_script_is_not_run_again_by_its_workers(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from underprint.batch.pool import Pool\n"
        "print('started', flush=True)\n"
        "with Pool(lambda number: print('aside') or 2 * number, 1) as pool:\n"
        "    print(pool.run(21))\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "started\n42\n"


def test_a_worker_that_overruns_is_replaced():
    with Pool(time.sleep, 1, fork=True) as pool:
        with pytest.raises(TimeoutError):
            pool.run(600, seconds=0.05)
        with pytest.raises(ValueError, match="non-negative"):
            pool.run(-1)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text("aA./\\: ~é", min_size=1, max_size=4) | st.sampled_from(["CON", "nul.x", "山" * 300]), unique=True)
)
def test_each_recipient_has_a_plain_folder_of_their_own(names):
    folders = folder_for_each(names, Path("out")).values()
    assert len({folder.name.casefold() for folder in folders}) == len(names)
    for folder in folders:
        assert folder.parent == Path("out") and not folder.name.startswith(".") and len(os.fsencode(folder.name)) < 256
        assert PureWindowsPath(folder.name).name == folder.name
        assert folder.name.partition(".")[0].lower() not in ("con", "nul")
