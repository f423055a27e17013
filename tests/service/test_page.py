"""The web page, in real Chromium."""

import base64
import contextlib
import http.server
import io
import os
import re
import shutil
import threading

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from underprint.receipts import verify

CHROMIUM = os.environ.get("UNDERPRINT_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = "<img src=x onerror=alert(1)><b>bold"
VIEWS = ["Mark", "Check", "Try edits", "Hide", "Reveal", "Ledger", "Keys"]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH, nor named by UNDERPRINT_CHROMIUM")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def visit(browser, server):
    """Opens the page. Any script error, dialog, breach of its policy or outside request fails the test."""
    faults, requests = [], []
    with contextlib.ExitStack() as contexts:

        def open_page(owner=None, **device):
            page = contexts.enter_context(browser.new_context(**device)).new_page()
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(f"{server.url}/#token={owner.token}" if owner else server.url)
            expect(page.get_by_role("heading", level=1)).to_be_visible()
            return page

        yield open_page
    assert faults == []
    assert [url for url in requests if not url.removeprefix("blob:").startswith((f"{server.url}/", "data:"))] == []


def go_to(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page).to_have_title(re.compile(f"^{view}"))


def choose(page, zone, content, name="photo.jpg"):
    page.set_input_files(f"#{zone}-drop input", {"name": name, "mimeType": "image/jpeg", "buffer": content})


def drop(page, zone, content, name="photo.jpg"):
    make_transfer = """([encoded, name]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0))], name));
        return transfer;
    }"""
    transfer = page.evaluate_handle(make_transfer, [base64.b64encode(content).decode(), name])
    page.dispatch_event(f"#{zone}-drop", "drop", {"dataTransfer": transfer})


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).click()
    return started.value.path().read_bytes()


def tab_to(page, selector):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"{selector} cannot be reached by keyboard")


def test_a_dropped_picture_is_marked_compared_and_traced(visit, owner, server, photo):
    page = visit(owner)
    assert "token" not in page.url
    page.get_by_label("Who gets this copy?").fill("Acme Ltd")
    drop(page, "mark", photo)
    marked = download(page, "Download")

    def shown(canvas):
        address = page.evaluate("(id) => document.getElementById(id).toDataURL()", canvas)
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))).convert("RGB"), int)

    change = shown("after") - shown("before")
    page.get_by_text("The change, amplified").click()
    assert change.any() and np.array_equal(shown("after"), np.clip(128 + 15 * change, 0, 255))

    expect(page.get_by_role("link", name="Download")).to_have_attribute("download", "photo for Acme Ltd.jpg")
    page.get_by_label("Who gets this copy?").fill("The next one")
    expect(page.get_by_role("link", name="Download")).to_be_hidden()

    go_to(page, "Check")
    drop(page, "check", marked)
    expect(page.locator("#check-outcome")).to_contain_text(re.compile("Your mark is here.*Acme Ltd"))
    expect(page.locator("#check-figure")).to_contain_text("Green shows")
    assert verify(download(page, "signed receipt").decode(), server.host.signer.public).found
    drop(page, "check", photo)
    expect(page.locator("#check-outcome")).to_contain_text("No mark found")
    drop(page, "check", b"not a picture")
    expect(page.locator("#check-outcome")).to_contain_text("Not a picture")
    expect(page.locator("#check-figure")).to_be_hidden()


def test_the_keyboard_alone_signs_in_marks_and_tries_edits(visit, owner, photo):
    page = visit()
    tab_to(page, "[href='#sign-in']")
    page.keyboard.press("Enter")
    tab_to(page, "[name=token]")
    page.keyboard.insert_text(owner.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Mark a picture")).to_be_focused()

    with page.expect_file_chooser() as chooser:
        tab_to(page, "#mark-drop input")
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": photo})
    expect(page.locator("#mark-outcome")).to_contain_text("Marked and recorded")
    tab_to(page, "#divider")
    page.keyboard.press("End")
    expect(page.locator("#before")).to_have_css("clip-path", re.compile(r"inset\(0px 0% "))

    tab_to(page, "#mark-outcome [href='#edits']")
    page.keyboard.press("Enter")
    evidence = page.locator("#edits-outcome[aria-busy=false] sup")
    unedited = int(evidence.inner_text())
    tab_to(page, "[name=area]")
    for key in ["PageDown"] * 3 + ["Tab"] + ["ArrowRight"] * 7:
        page.keyboard.press(key)
    expect(page.locator("#angle-shown")).to_have_text("7\u00b0")
    assert 9 <= int(evidence.inner_text()) < unedited
    for key in ("Tab", "Home", "Shift+Tab", "Shift+Tab", "Home"):
        page.keyboard.press(key)
    expect(page.locator("#edits-outcome")).to_contain_text("No mark found")


def test_a_secret_is_hidden_and_revealed(visit, owner, photo, small_photo):
    page = visit(owner)
    go_to(page, "Hide")
    choose(page, "cover", photo)
    choose(page, "secret", small_photo, "secret.png")
    container = download(page, "Download the picture")
    go_to(page, "Reveal")
    choose(page, "reveal", container)
    secret = download(page, "Download the secret")
    assert Image.open(io.BytesIO(secret)).tobytes() == Image.open(io.BytesIO(small_photo)).tobytes()
    expect(page.get_by_role("img", name="The secret")).to_be_visible()
    choose(page, "reveal", small_photo)
    expect(page.locator("#reveal-outcome")).to_contain_text("Nothing here")


def test_on_a_phone_everything_fits_and_names_stay_text(visit, new_owner, photo):
    owner, long_markup = new_owner(MARKUP), MARKUP + "W" * 120
    owner.request("POST", "/v1/keys", json={"label": long_markup})
    owner.upload("mark", picture=photo, recipient="Someone else")
    page = visit(owner, viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    page.get_by_label("Who gets this copy?").fill(long_markup)
    choose(page, "mark", photo, f"{long_markup}.jpg")
    expect(page.locator("#mark-outcome")).to_contain_text(long_markup)
    marked = download(page, "Download")
    go_to(page, "Check")
    choose(page, "check", marked, f"{long_markup}.jpg")
    expect(page.locator("#check-outcome")).to_contain_text(f"{long_markup}{long_markup}.jpg")

    go_to(page, "Ledger")
    expect(page.locator("#records li")).to_have_count(2)
    page.get_by_label("Search the ledger").fill("<IMG")
    expect(page.locator("#records li")).to_have_text([re.compile(re.escape(long_markup))])
    go_to(page, "Keys")
    expect(page.get_by_role("heading", name=long_markup)).to_be_visible()
    for view in VIEWS:
        go_to(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
    assert page.locator("b, img[src=x]").count() == 0


def test_the_public_can_check_once_the_owner_allows_it(visit, owner, photo):
    marked = owner.upload("mark", picture=photo, recipient="Acme Ltd").data
    stranger, page = visit(), visit(owner)
    choose(stranger, "check", marked)
    expect(stranger.locator("#check-outcome")).to_contain_text("No key is open to public checks")

    go_to(page, "Keys")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_label("Anyone may check pictures").check()
    choose(stranger, "check", marked)
    expect(stranger.locator("#check-outcome")).to_contain_text(f"carries the mark of {owner.name}")
    assert "Acme" not in stranger.content()

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_page_on_another_origin_changes_and_reads_nothing(browser, server, owner):
    class BlankPage(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Another site")

    attempts = """async ([url, token]) => {
        const outcome = (attempt) => attempt.then(() => "answered", () => "blocked");
        const signed = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
        return [
            await outcome(fetch(`${url}/v1/host`)),
            await outcome(fetch(`${url}/v1/keys`, { method: "POST", headers: signed, body: '{"label": "x"}' })),
            await outcome(fetch(`${url}/v1/check`, { method: "POST", mode: "no-cors", body: new FormData() })),
            await outcome(Object.assign(new Image(), { src: `${url}/sample.jpg` }).decode()),
        ];
    }"""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as other, browser.new_context() as context:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        outcomes = page.evaluate(attempts, [server.url, owner.token])
        other.shutdown()
    assert outcomes == ["blocked"] * 4
    assert len(owner.request("GET", "/v1/owner").json()["keys"]) == 1
