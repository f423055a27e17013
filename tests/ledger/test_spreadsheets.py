import csv
import io
import re
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from underprint import OptionError
from underprint.ledger import Record
from underprint.ledger.export import export_csv
from underprint.ledger.recipients import read_recipients

NAMES = ["Zoë Müller", "Acme, Ltd"]
quick = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **options):
        (tmp_path / "people.csv").write_bytes(text.encode(saved_as))
        return read_recipients(tmp_path / "people.csv", **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'name,email\nZoë Müller,z@example.com\n"Acme, Ltd",a@example.com',
        "Clients, spring;;\r\n;;\r\nNo;E-Mail;Name\r\n1;z@example.com;Zoë Müller\r\n;;\r\n2;;Acme, Ltd\r\n",
        "sep=;\r\nRecipients\r\n\r\nrecipient;city\r\n Zoë  Müller ;Köln\r\nAcme, Ltd;Cork\r\n",
        "Recipients\n\nName\nZoë Müller\nAcme, Ltd\nZoë Müller\n",
        "First name\tLast name\rZoë\tMüller\r\tAcme, Ltd\r",
        'Zoë Müller,\n"Acme, Ltd",\n',
    ],
)
def test_a_list_is_read_however_it_was_saved(read, text, encoding):
    if encoding == "cp1252" and text.startswith("Clients"):  # here "Zoė Müller", in the Baltic page, fits as well
        with pytest.raises(OptionError, match=r"Zoë.*--encoding Windows-1252.*Zoė"):
            read(text, encoding)
        assert read(text, encoding, encoding="Windows-1252") == NAMES
    else:
        assert read(text, encoding) == NAMES


@pytest.mark.parametrize(
    ("names", "saved_as"),
    [(["Zoë Müller", "José García", "François"], "mac_roman"), (["Weiß"], "cp1252"), (["山田太郎"], "cp932")],
)
def test_a_short_list_in_a_code_page_keeps_its_spelling(read, names, saved_as):
    assert read("\r\n".join(["name", *names, ""]), saved_as) == names


def test_a_tie_between_code_pages_is_put_to_the_user(read):
    with pytest.raises(OptionError, match=r"'Ayşe' add --encoding Windows-1254"):
        read("name\r\nAyşe Y\u0131lmaz\r\nÇağlar\r\n", "cp1254")


def test_the_column_and_the_encoding_can_be_named(read):
    assert read("Who;name\nZoë Müller;1\nAcme, Ltd;2\n", "mac_roman", column="who", encoding="mac_roman") == NAMES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no recipient"),
        ("name,email\n", "no recipient"),
        ("Ann,Cork\nBo,Köln\n", "--column"),
        ("Spring list\n\nAnn\nBo\n", "--column"),
        ("name,city\nAnn,Cork\nAnn,Köln\n", "lines 2 and 3"),
        ("name,city\nAcme, Ltd,Cork\n", "line 2 has more cells"),
        ("name,city\nAnn,Cork\n,Köln\n", "line 3 has nothing"),
        ("name\nZoë\x9b\n", "line 2.*control"),
        ("PK\x03\x04", "workbook"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, cause):
    with pytest.raises(OptionError, match=cause):
        read(text)


@quick
@given(
    st.lists(st.from_regex(r"[A-Zé][a-zé,;\"'=]{0,6}x", fullmatch=True), min_size=1, max_size=5, unique=True),
    st.sampled_from(",;\t"),
)
def test_any_names_that_a_spreadsheet_wrote_come_back(read, names, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("id", "Name"), *enumerate(names)])
    assert read(file.getvalue(), "utf-8-sig") == names


@quick
@given(st.text(st.sampled_from("=+-@ \t\r\n;,\"'a07e"), min_size=1, max_size=6))
def test_an_exported_name_is_never_a_formula_or_a_number(tmp_path, name):
    record = Record("1234567890e12345", "f" * 32, "a" * 64, name, "Zoë", False, datetime(2027, 1, 2, tzinfo=UTC))
    assert export_csv([record], tmp_path / "out.csv", force=True) == 1
    text = (tmp_path / "out.csv").read_bytes().decode()
    assert text.startswith("\ufeffid,")
    (row,) = csv.DictReader(io.StringIO(text[1:], newline=""))
    assert (row["id"], row["recipient"]) == ("'1234567890e12345", "Zoë")
    assert row["picture_name"].replace("'", "") == name.replace("'", "")
    assert not row["picture_name"].strip().isdigit()
    for delimiter in ",;":
        cells = (cell for cells in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) for cell in cells)
        assert not any(re.match(r"\s*[=+@-]", cell) for cell in cells)


def test_an_export_is_not_passed_off_as_a_workbook(tmp_path):
    with pytest.raises(OptionError, match=r"name it \.csv"):
        export_csv([], tmp_path / "records.XLSX")


def test_a_trades_own_heading_is_no_recipient(read):
    assert read("Licensee\nAnn\n") == ["Ann"]
