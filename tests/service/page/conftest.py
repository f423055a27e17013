"""The system's own Chromium, and a person at the page."""

import base64
import contextlib
import io
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WATCH_POLICY = "addEventListener('securitypolicyviolation', (breach) => { throw new Error(breach.violatedDirective) })"

expect.set_options(timeout=30_000)


class Visit:
    """One tab, driven by the words on it."""

    def __init__(self, page, folder):
        self.page, self.folder, self.main = page, folder, page.get_by_role("main")

    def go_to(self, screen):
        self.page.get_by_role("navigation").get_by_role("link", name=screen).click()
        expect(self.page).to_have_title(re.compile(f"^{screen}"))

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).click()

    def fill(self, label, text):
        self.page.get_by_label(re.compile(f"^{re.escape(label)}")).fill(text)

    def choose(self, files, field="files"):
        """`files` are their contents by name."""
        chosen = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
        self.page.set_input_files(f"input[name={field}]", chosen)

    def written(self, files):
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        return sorted({self.folder / Path(name).parts[0] for name in files})

    def drop(self, files):
        """Drag real files and folders onto the heading, as from a file manager. Anywhere will do."""
        box = self.page.locator("h1").bounding_box()
        data = {"items": [], "files": list(map(str, self.written(files))), "dragOperationsMask": 1}
        devtools = self.page.context.new_cdp_session(self.page)
        for step in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data})

    def download(self, button):
        """The name and the content of what a button saves."""
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.suggested_filename, started.value.path().read_bytes()

    def unzip(self, button):
        archive = zipfile.ZipFile(io.BytesIO(self.download(button)[1]))
        return {name: archive.read(name) for name in archive.namelist()}

    def sees(self, *texts):
        for text in texts:
            expect(self.main).to_contain_text(text)

    def sees_no(self, text):
        expect(self.page.locator("body")).not_to_contain_text(text)

    def picture(self, label):
        canvas = self.page.get_by_role("img", name=label, exact=True)
        address = canvas.evaluate("(canvas) => canvas.toDataURL()")
        return Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGB")

    @contextlib.contextmanager
    def holding(self, route):
        """Keep the first request to `route` back, and let it go late, at the end of the block."""
        held = []
        self.page.route(f"**/v1/{route}", lambda request: request.continue_() if held else held.append(request))
        yield self.page.expect_request(f"**/v1/{route}")
        held[0].continue_()


@pytest.fixture(scope="package")
def program():
    def find(*names):
        variable = f"UNDERPRINT_{names[0].upper()}"
        if path := os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None):
            return path
        pytest.skip(f"{names[0]} is not on the PATH, nor named by {variable}")

    return find


@pytest.fixture(scope="package")
def chromium(program):
    path, options = program("chromium", "chromium-browser"), [*OFFLINE, "--disable-gpu", "--no-first-run"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=options)


@pytest.fixture
def visit(chromium, tmp_path):
    """Opens the page. Any script error, breach of its policy or outside request fails the test."""
    faults = []
    with contextlib.ExitStack() as contexts:

        def open_page(client, **device):
            page, url = contexts.enter_context(chromium.new_context(**device)).new_page(), client.url
            own = (f"{url}/", f"blob:{url}/", "data:")
            page.on("pageerror", faults.append)
            page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
            page.add_init_script(WATCH_POLICY)
            page.goto(f"{url}/#token={client.token}" if client.token else url)
            expect(page.get_by_role("heading", level=1)).to_be_visible()
            return Visit(page, tmp_path)

        yield open_page
    assert faults == []


@pytest.fixture(scope="package")
def photos(photo, other_photo, saved):
    """Two different photos that are quick to mark."""
    return [saved(Image.open(io.BytesIO(each)).resize((384, 288)), "JPEG", quality=92) for each in (photo, other_photo)]


@pytest.fixture
def records():
    def of(owner):
        listed = owner.request("GET", "/v1/ledger").json()["records"]
        return sorted((record["picture_name"], record["recipient"] or "") for record in listed)

    return of


@pytest.fixture
def traced_to():
    return lambda owner, copy: owner.upload("detect", picture=copy).json()["trace"]["record"]["recipient"]
