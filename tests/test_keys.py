import base64
import hashlib
import pickle
import stat
import textwrap
import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from underprint.errors import KeyFileError, OptionError
from underprint.keys import Key

# The vectors of docs/keys.md.
KEY = Key(bytes(range(32)))
BODY = "aaaqeayeaudaocajbifqydiob4ibceqtcqkrmfyydenbwha5dypq"
LINE = f"underprint1-instant-{BODY}-wwoa7el5"
LOCKED = (
    "underprint1-instant-locked-tlquwei3t464veo3wqsocchlw6qytohbnlziybaoycvamwuar2b7q3arau4s5obys5ekugtqi63su4a34qju7q4v"
    "tzio35eliofntsa-pnx4b2dh"
)


def checksummed(content):
    return f"{content}-{base64.b32encode(hashlib.sha256(content.encode()).digest()[:5]).decode()}"


def test_version_1_vectors():
    assert KEY.to_text() == LINE
    assert KEY.fingerprint == "5d4425efba6565a6e622d1737e8c098a"
    assert KEY.stream("test", 16).hex() == "de3066db1f1cad63385896029f22eff5"
    assert KEY.stream("test", 16, b"\1").hex() == "7a7d68128ebe9ac5a0a5c3632c92c5e7"
    assert Key.from_text(LOCKED, passphrase="correct horse") == KEY


@settings(derandomize=True)
@given(st.binary(min_size=32, max_size=32))
def test_any_key_survives_text_and_pickling(secret):
    key = Key(secret)
    assert {Key.from_text(key.to_text()), pickle.loads(pickle.dumps(key))} == {key}
    assert key != Key.generate()


def test_a_key_file_is_private_and_never_replaced(tmp_path):
    path = tmp_path / "me.key"
    KEY.save(path)
    with pytest.raises(KeyFileError, match="already exists"):
        Key.generate().save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]
    assert Key.load(path) == KEY


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    [LINE, f"\r\n\r\n{LINE}\r\n\r\n", f" {LINE}\xa0\t\r", LINE.upper(), "\r\n".join(textwrap.wrap(LINE, 72))],
    ids=["bare", "blank lines", "spaces", "upper case", "wrapped"],
)
def test_a_key_survives_editors_and_mail(tmp_path, text, encoding):
    (tmp_path / "me.key").write_bytes(text.encode(encoding))
    assert Key.load(tmp_path / "me.key") == KEY


def test_every_changed_or_missing_character_is_called_damage():
    for at, letter in enumerate(LINE):
        for replacement in ("", "é", "b" if letter == "a" else "a"):
            with pytest.raises(KeyFileError, match="damaged"):
                Key.from_text(LINE[:at] + replacement + LINE[at + 1 :])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "empty"),
        ("hello", "not an Underprint key"),
        (LINE[:40], "damaged"),
        (f"{LINE}\n{LINE}", "several keys"),
        (checksummed(f"underprint2-instant-{BODY}"), "format 2.*newer"),
        (checksummed(f"underprint1-novel-{BODY}"), "'novel'.*newer"),
        (checksummed(f"underprint1-instant-{BODY[:48]}"), "32 bytes"),
        (LOCKED, "needs its passphrase"),
    ],
)
def test_what_is_no_usable_key_is_refused_with_the_cause(text, cause):
    with pytest.raises(KeyFileError, match=cause):
        Key.from_text(text)


def test_a_passphrase_locks_the_file(tmp_path):
    KEY.save(tmp_path / "me.key", passphrase="caf\xe9")
    assert BODY[:16] not in (tmp_path / "me.key").read_text()
    assert Key.load(tmp_path / "me.key", passphrase="cafe\u0301") == KEY
    with pytest.raises(KeyFileError, match="passphrase is wrong"):
        Key.load(tmp_path / "me.key", passphrase="cafe")
    with pytest.raises(OptionError, match="empty"):
        KEY.to_text(passphrase="")


def test_the_environment_names_the_default_file(tmp_path, monkeypatch):
    monkeypatch.delenv("UNDERPRINT_KEY_FILE", raising=False)
    with pytest.raises(KeyFileError, match="UNDERPRINT_KEY_FILE"):
        Key.load()
    KEY.save(tmp_path / "me.key")
    monkeypatch.setenv("UNDERPRINT_KEY_FILE", str(tmp_path / "me.key"))
    assert Key.load() == KEY


@pytest.mark.parametrize("misuse", [Key.load, KEY.save, Key, Key.from_text])
@pytest.mark.parametrize("pasted", [LINE[:-1], LINE[:50], LINE[20:], LINE.upper()[1:]])
def test_errors_never_show_a_key(misuse, pasted):
    with pytest.raises(KeyFileError) as caught:
        misuse(pasted)
    assert BODY[:12] not in "".join(traceback.format_exception(caught.value)).lower()


def test_a_key_shows_only_its_fingerprint():
    assert f"{KEY} {KEY!r}" == f"<Key {KEY.fingerprint}> <Key {KEY.fingerprint}>"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_key_loads_in_any_encoding_even_with_a_no_break_space(tmp_path, key, encoding):
    (tmp_path / "saved.key").write_bytes(f"{key.to_text()}\u00a0\r\n".encode(encoding))
    assert Key.load(tmp_path / "saved.key") == key
