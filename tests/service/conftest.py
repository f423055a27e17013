"""Real servers on loopback, and owners who each start with one seeded key and an empty ledger."""

import hashlib
import io
import itertools
import os
import time
from importlib import resources

import pytest
from PIL import Image

from underprint import Key
from underprint.service.scratch_server import ScratchServer

_numbers = itertools.count(1)


@pytest.fixture(scope="package", autouse=True)
def shared_bytecode(tmp_path_factory):
    """These tests start many processes, and where Python may not keep bytecode each would compile every library."""
    with pytest.MonkeyPatch.context() as patch:
        if os.environ.get("PYTHONDONTWRITEBYTECODE"):
            patch.delenv("PYTHONDONTWRITEBYTECODE")
            patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
        yield


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with ScratchServer(tmp_path_factory.mktemp("server"), "--workers", "2", "--public-rate", "9999/second") as running:
        yield running


@pytest.fixture
def new_owner(server):
    """Makes a client that also knows its owner's `id`, `name` and `key`."""

    def make(name=None, on=server):
        id = f"owner-{next(_numbers)}"
        on.host.accounts.add_owner(id, name or f"Studio {id}")
        client = on.client(id)
        client.id, client.name = id, on.host.accounts.owner(id).name
        client.key = on.host.vault.add(id, Key(hashlib.sha256(id.encode()).digest()), "Seeded").key
        return client

    yield make
    server.host.database.run("UPDATE hosted_keys SET public = FALSE, public_manifests = FALSE")


@pytest.fixture
def owner(new_owner):
    return new_owner()


@pytest.fixture
def public(server):
    return server.client(None)


@pytest.fixture(scope="package")
def photo():
    return (resources.files("underprint") / "demo" / "coffee.jpg").read_bytes()


@pytest.fixture(scope="package")
def saved():
    def save(image, format="PNG", **options):
        file = io.BytesIO()
        image.save(file, format, **options)
        return file.getvalue()

    return save


@pytest.fixture(scope="package")
def small_photo(photo, saved):
    return saved(Image.open(io.BytesIO(photo)).resize((96, 64)))


@pytest.fixture(scope="package")
def wait_until():
    def wait(condition):
        patience = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < patience, "it never happened"
            time.sleep(0.02)

    return wait
