"""The docs' examples run, their commands parse and their links lead somewhere."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import underprint as up
from underprint.cli import build_parser

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# These need a pipeline, a signer or training.
RUN_BESIDE_THEIR_CODE = ("generators.md", "integrations.md", "trained-keys.md")
WITH_PYTHON = [page for page in PAGES if "```python" in page.read_text() and page.name not in RUN_BESIDE_THEIR_CODE]
WITH_DOCTESTS = sorted(path for path in (ROOT / "src").rglob("*.py") if ">>> " in path.read_text())


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    text = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    lines = re.findall(r"^(?:\$ )?(?:uv run )?underprint (.*)", text, re.MULTILINE)
    return [shlex.split(re.sub(r"[\[\]]| [>|] .*", "", line), comments=True) for line in lines]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_parse(page):
    for words in commands(page):
        assert callable(build_parser(words[0]).parse_args(words).run)


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text())
    assert set(listed) == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_readmes_commands_work(workspace, underprint, other_photo, monkeypatch):
    monkeypatch.delenv("UNDERPRINT_KEY_FILE")
    Path("me.key").unlink()
    Path("secret.jpg").write_bytes(other_photo)
    Path("shoot").mkdir()
    Path("shoot/a.jpg").write_bytes(other_photo)
    for words in commands(ROOT / "README.md"):
        if words[0] != "serve":
            assert underprint("", *words).code == 0, words


@pytest.mark.parametrize("page", WITH_PYTHON, ids=lambda page: page.name)
def test_the_python_examples_work(run_examples, other_photo, page):
    Path("shoot").mkdir()
    Path("shoot/a.jpg").write_bytes(other_photo)
    photo = Image.open("photo.jpg")
    given = {"cover": photo, "secret": photo.reduce(8), "ledger": up.Ledger("ledger.db")}
    if page.name == "library.md":
        given["batch"] = pytest.importorskip("torch").tensor(np.stack([photo, photo])).permute(0, 3, 1, 2) / 255
    run_examples(page, **given)


@pytest.mark.parametrize("path", WITH_DOCTESTS, ids=lambda path: path.name)
def test_the_docstrings_examples_work(path):
    module = importlib.import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts))
    assert doctest.testmod(module).failed == 0
