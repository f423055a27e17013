"""What is installed with the package, and what loading it does."""

import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
GPL = re.compile(r"\bA?GPL|GNU (Affero )?General Public")
GPL_LIBRARY = re.compile(r"(lib)?(x26[45]|xvid|postproc\b|jbig\b|imagequant|mupdf|poppler|gs\b|fftw|gsl|readline)")

WITHOUT_EXTRAS = """
import sys
for name in ("torch", "fastapi", "ray", "c2pa", "psycopg", "matplotlib", "onnxruntime", "pikepdf"):
    sys.modules[name] = None
import underprint
assert "cv2" not in sys.modules
from underprint import *
from underprint.cli import COMMANDS, build_parser
for command in COMMANDS:
    build_parser(command)
print(all(name in globals() for name in underprint.__all__), integrations.Watermarker.__name__)
"""


def test_every_public_name_and_command_loads_without_what_an_install_may_lack():
    run = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True)
    assert run.stdout == "True Watermarker\n", run.stderr


def test_running_a_model_leaves_the_callers_floating_point_mode_alone():
    program = """
import underprint as up
from skimage import data
up.hide(data.coffee()[:128, :128], data.coffee()[-64:, -64:], up.Key.generate(), method="udh")
print(float("1e-308") / 100 > 0)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "True\n", run.stderr


def installed_with(requirements):
    """The distributions that these requirements bring here, with all that they bring in turn."""
    found, waiting = {}, [(line, "") for line in requirements]
    while waiting:
        line, extra = waiting.pop()
        wanted = Requirement(line)
        if not wanted.marker or wanted.marker.evaluate({"extra": extra}):
            for extra in {"", *wanted.extras}:
                if (wanted.name, extra) not in found:
                    found[wanted.name, extra] = distribution = metadata.distribution(wanted.name)
                    waiting += [(line, extra) for line in distribution.requires or []]
    return {distribution.name.lower(): distribution for distribution in found.values()}


def licence_of(distribution):
    """Only the first line of the free text counts, since the rest often quotes the licences of build tools."""
    fields = distribution.metadata
    classifiers = [line for line in fields.get_all("Classifier", []) if line.startswith("License ::")]
    return " ".join([fields.get("License-Expression", ""), *classifiers, *fields.get("License", "").splitlines()[:1]])


def test_no_package_of_the_default_install_is_under_the_gpl():
    licences = {name: licence_of(each) for name, each in installed_with(PROJECT["dependencies"]).items()}
    assert "markupsafe" in licences  # which only Jinja2 asks for
    assert {name: licence for name, licence in licences.items() if not licence.strip() or GPL.search(licence)} == {}


def test_no_wheel_of_the_default_install_bundles_a_library_under_the_gpl():
    files = [file.name for each in installed_with(PROJECT["dependencies"]).values() for file in each.files]
    libraries = [name for name in files if re.search(r"\.(so|dylib|dll)\b", name)]
    assert any("heif" in name for name in libraries)
    assert [name for name in libraries if GPL_LIBRARY.match(name)] == []


def test_the_weights_terms_name_every_model_that_is_shipped():
    root = Path(__file__).parents[1]
    named = re.findall(r"[\w-]+\.model", (root / "LICENSE-WEIGHTS").read_text())
    assert sorted(named) == sorted(path.name for path in (root / "src").rglob("*.model"))
