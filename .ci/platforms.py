"""Checks that a plain `pip install` needs no compiler on any supported platform and Python.

pip takes the newest release even if it must build it. So the install is resolved twice, the second time from wheels
alone, and both must give the same versions.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
PYTHONS = [line.split()[-1] for line in PROJECT["classifiers"] if line.startswith("Programming Language")]

# uv's name for the platform, sys.platform, platform.machine(), and the release of macOS
PLATFORMS = [
    ("x86_64-manylinux_2_28", "linux", "x86_64", None),
    ("aarch64-manylinux_2_28", "linux", "aarch64", None),
    ("x86_64-pc-windows-msvc", "win32", "AMD64", None),
    *(("x86_64-apple-darwin", "darwin", "x86_64", macos) for macos in (13, 14, 15)),
    *(("aarch64-apple-darwin", "darwin", "arm64", macos) for macos in (13, 14, 15)),
]


def requirements(python: str, system: str, machine: str, macos: int | None) -> set[Requirement]:
    """What the project asks for there. uv cannot say, since it leaves another platform's version blank."""
    markers = {
        "python_version": python,
        "sys_platform": system,
        "platform_machine": machine,
        "platform_version": f"Darwin Kernel Version {macos + 9}.6.0" if macos else "",
    }
    return {
        each for each in map(Requirement, PROJECT["dependencies"]) if not each.marker or each.marker.evaluate(markers)
    }


def resolve(wanted: set[Requirement], python: str, target: str, macos: int | None, *options: str) -> set[str]:
    command = ["uv", "pip", "compile", "-", "--no-header", "--no-annotate", "--python", sys.executable]
    run = subprocess.run(
        [*command, "--python-version", python, "--python-platform", target, *options],
        input="\n".join(sorted(f"{each.name}{each.specifier}" for each in wanted)),
        env=os.environ | ({"MACOSX_DEPLOYMENT_TARGET": f"{macos}.0"} if macos else {}),
        capture_output=True,
        text=True,
    )
    if run.returncode:
        raise LookupError(run.stderr)
    return set(run.stdout.split())


def main() -> int:
    names, status = {Requirement(line).name for line in PROJECT["dependencies"]}, 0
    for target, system, machine, macos in PLATFORMS:
        for python in PYTHONS:
            wanted = requirements(python, system, machine, macos)
            absent = " and ".join(sorted(names - {each.name for each in wanted}))
            outcome = f"installs without {absent}" if absent else "installs"
            try:
                wheels = resolve(wanted, python, target, macos, "--only-binary", ":all:")
                if compiled := resolve(wanted, python, target, macos) - wheels:
                    raise LookupError(f"pip would take {', '.join(sorted(compiled))}; cap what has no wheel there")
            except LookupError as error:
                outcome, status = f"FAILS: {error}", 1
            print(f"{target}{f' macOS {macos}' if macos else ''}, Python {python}: {outcome}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
