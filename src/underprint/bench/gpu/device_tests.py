"""The repository's tests of one kind of device, as a table."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import torch

from underprint.bench.tables import Table
from underprint.errors import OptionError, UnderprintError


def device_tests(tests: Path, device: torch.device) -> Table:
    """Run the tests under `tests` that have the device's kind in their names. A failure is an error."""
    if not tests.exists():
        raise OptionError(f"there is no {tests}", hint="run this in a clone of the repository, or give {tests}")
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        options = ["-q", "--tb=short", "-p", "no:cacheprovider", "-k", device.type, f"--junitxml={report}"]
        run = subprocess.run([sys.executable, "-m", "pytest", *options, tests], capture_output=True, text=True)
        if run.returncode:
            print(run.stdout, run.stderr, file=sys.stderr)
            raise UnderprintError(f"pytest did not pass, and exited with {run.returncode}; its output is above")
        cases = ElementTree.parse(report).iter("testcase")
    rows = [[case.get("name"), "passed" if case.find("skipped") is None else "skipped"] for case in cases]
    return Table("Device tests", ["Test", "Outcome"], rows)
