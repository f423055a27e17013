"""The page as a firm would run it: in Firefox, on PostgreSQL, and behind Caddy."""

import contextlib
import os
import re
import socket
import subprocess
import zipfile
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from underprint.service.host import Host
from underprint.service.scratch_server import ScratchServer

# Caddy signs the certificate itself, and neither tells the system about it nor opens any other port.
PRIVATE = "{\nadmin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\n}\n"
OFFLINE = {
    "app.normandy.enabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}


@pytest.fixture
def deployed(tmp_path, program, new_postgres, wait_until):
    """A server on PostgreSQL, and the https address of the proxy that the manual describes."""
    caddy = program("caddy")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"https://127.0.0.1:{port}"
    manual = (Path(__file__).parents[3] / "docs/service.md").read_text()
    site = re.search(r"^marks\.example\.org \{.*?^\}", manual, re.MULTILINE | re.DOTALL)[0]

    server = ScratchServer(tmp_path, "--workers", "1", "--url", url)
    server.ledger = new_postgres()
    server.host = Host(server.ledger, server.host_key)

    def is_ready():
        return "certificate obtained successfully" in (tmp_path / "caddy.log").read_text()

    with contextlib.ExitStack() as stack:
        stack.enter_context(server)
        site = site.replace("marks.example.org", url).replace("127.0.0.1:8000", server.url)
        (tmp_path / "Caddyfile").write_text(PRIVATE + site)
        home = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
        log = stack.enter_context((tmp_path / "caddy.log").open("w"))
        proxy = stack.enter_context(subprocess.Popen([caddy, "run"], cwd=tmp_path, env=os.environ | home, stderr=log))
        stack.callback(proxy.terminate)
        wait_until(is_ready)
        yield server, url


@pytest.fixture
def firefox(tmp_path, program):
    """Selenium drives it, since Playwright needs a Firefox of its own making. Given a driver, it downloads none."""
    options = webdriver.FirefoxOptions()
    options.binary_location, options.accept_insecure_certs = program("firefox", "firefox-esr"), True
    options.add_argument("-headless")
    for name, value in (OFFLINE | {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}).items():
        options.set_preference(name, value)
    environment = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}  # or else its settings server stays in use
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"), env=environment)) as browser:
        browser.implicitly_wait(60)
        yield browser


def test_a_day_of_work(deployed, firefox, photos, tmp_path, wait_until):
    server, url = deployed

    def press(*labels):
        for label in labels:
            firefox.find_element(
                By.XPATH, f"(//a|//button)[normalize-space()='{label}' or @aria-label='{label}']"
            ).click()

    def sees(text):
        WebDriverWait(firefox, 60, 0.1).until(
            lambda _: text in firefox.execute_script("return document.body.innerText")
        )

    def choose(name, content):
        (tmp_path / name).write_bytes(content)
        firefox.find_element(By.NAME, "files").send_keys(str(tmp_path / name))

    def download(label, name):
        press(label)
        wait_until(lambda: (tmp_path / name).exists() and (tmp_path / name).stat().st_size)
        return tmp_path / name

    firefox.get(f"{url}/#token={server.client('default').token}")
    choose('8"x10".jpg', photos[0])
    firefox.find_element(By.NAME, "names").send_keys("Zo\u00eb\nAcme Ltd")
    press("Mark 1 file for 2 recipients")
    with zipfile.ZipFile(download("Download all, in a folder each", "Copies for everybody.zip")) as copies:
        assert copies.namelist() == ["Zo\u00eb/8_x10_.jpg", "Acme Ltd/8_x10_.jpg"]
        leak = copies.read("Zo\u00eb/8_x10_.jpg")
    press("Try edits on it")
    sees("Traced to a copy")

    press("Check")
    sees("What you will learn")
    choose("leak.jpg", leak)
    sees('Zo\u00eb\n8"x10".jpg')
    assert firefox.find_element(By.TAG_NAME, "polygon").is_displayed()
    assert "Zo\u00eb" in download("Download the case report", "case report.html").read_text()

    press("Ledger", "Erase the name Acme Ltd", "Erase it")
    sees("erased from 1 record")
    assert "Acme" not in download("Export all as CSV", "ledger.csv").read_text()
    press("Keys", "Revoke Scratch", "Revoke it")
    sees("You revoked the token")
