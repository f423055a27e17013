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
WESTERN = ["Zoë Müller", "José García", "François", "Weiß", "Søren Kjær", "Ann O\u2019Brien", "Núñez", "Bo Smith"]
quick = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **options):
        (tmp_path / "people.csv").write_bytes(text.encode(saved_as))
        return read_recipients(tmp_path / "people.csv", **options).names

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "mac_roman"])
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
    # No two letters can show which code page they are in, so here it is named. The next test has it recognised.
    assert read(text, encoding, encoding=None if encoding.startswith("utf") else encoding) == NAMES


@pytest.mark.parametrize(
    ("names", "saved_as"),
    [
        (["Zoë Müller", "José García", "François"], "cp1252"),
        (["Иван Петров"], "cp1251"),
        (["山田太郎"], "cp932"),
    ],
)
def test_a_code_page_is_recognised(read, names, saved_as):
    assert read("\r\n".join(["name", *names, ""]), saved_as) == names


@pytest.mark.parametrize(
    ("text", "saved_as"),
    [
        ("name\r\nZoë Müller\r\nJosé García\r\nFrançois\r\n", "mac_roman"),
        ("name\r\nAyşe Y\u0131lmaz\r\nÇağlar\r\n", "cp1254"),
        ("name\r\nŁukasz Wałęsa\r\nJiří Dvořák\r\n", "cp1250"),
    ],
)
def test_accents_in_an_unusual_code_page_are_put_to_the_user(read, text, saved_as):
    with pytest.raises(OptionError, match=r"seems to be in .*'encoding'"):
        read(text, saved_as)
    assert read(text, saved_as, encoding=saved_as) == text.splitlines()[1:]


@quick
@given(st.lists(st.sampled_from(WESTERN), min_size=1, unique=True), st.sampled_from(["cp1252", "mac_roman"]))
def test_a_western_name_is_never_misspelt(read, names, saved_as):
    try:
        assert read("\r\n".join(["name", *names, ""]), saved_as) == names
    except OptionError as error:
        assert "{encoding}" in error.hint


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Publication\nVogue\nPeople\nTime\n", "Vogue|People|Time"),
        ("Client\nModel\nAgency\nPeople, Inc\n", "Model|Agency|People, Inc"),
        ("Name,Role,Type\nAnn Lee,Editor,Staff\nBo,Photographer,Client\nCy,Model,Member\n", "Ann Lee|Bo|Cy"),
        ("Name,Surname\nAnn,Lee\nAnn,Smith\n", "Ann Lee|Ann Smith"),
        ("Name;Vorname\nLee;Ann\n", "Ann Lee"),
        ("Nom,Prénom\nLee,Ann\n", "Ann Lee"),
        ("First,Middle,Last\nAnn,B,Lee\nAnn,,Lee\n", "Ann B Lee|Ann Lee"),
        ("Name,First name,Last name\nAnn Lee,Ann,Lee\n", "Ann Lee"),
        ("Clients\nName,City\nAnn,Cork\n", "Ann"),
        ("Exported:,2 May\n\nName,City\nAnn,Cork\nName,City\nBo,Cork\n", "Ann|Bo"),
        ("Ann\nBo\n", "Ann|Bo"),
        ("name\nAnn\n-----\n🙂\n", "Ann|🙂"),
    ],
)
def test_nobody_is_dropped_or_merged(read, text, names):
    assert read(text) == names.split("|")


def test_a_named_column_is_the_first_with_that_heading(read):
    assert read("People\nVogue\nName\nTime\n", column="people") == ["Vogue", "Name", "Time"]


def test_the_column_and_the_encoding_can_be_named(read):
    assert read("Who;name\nZoë Müller;1\nAcme, Ltd;2\n", "mac_roman", column="who", encoding="mac_roman") == NAMES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no recipient"),
        ("name,email\n", "no recipient"),
        ("Ann,Cork\nBo,Köln\n", "'column'"),
        ("Spring list\n\nAnn\nBo\n", "'column'"),
        ("name,city\nAnn,Cork\nAnn,Köln\n", "lines 2 and 3"),
        ("name,city\nAcme, Ltd,Cork\n", "line 2 has more cells"),
        ("name,city\nAnn,Cork\n,Köln\n", "line 3 has nothing"),
        ("name\nZoë\x9b\n", "line 2.*control"),
        ("Vogue\nPublisher\nTime\n", "line 2 may be the heading"),
        ("People\nTime\n", "'column'"),
        ("Ann\nName\nZoe\n", "line 2 may be the heading"),
        ("Publication\nVogue\nName\nTime\n", "line 3 may be the heading"),
        ("Bo Smith,Client\nAnn,Staff\n", "line 1 may be the heading"),
        ("Who,What\nAnn,Editor\nBo,Client\nCy,Staff\n", "line 3 may be the heading"),
        ("Ann,Cork\nName,City\nZoe,Cork\n", "line 2 may be the heading"),
        ("Name,Contact surname\nAnn,Lee\n", "part of the names"),
        ("Nombre,Apellido 1,Apellido 2\nAna,Ruiz,Gil\n", "part of the names"),
        ("Photographer,Publication\nAnn,Vogue\n", "both 'Photographer' and 'Publication'"),
        ("Name,Name\nAnn,Lee\n", "two columns"),
        ("Name,City\nAnn,Cork\n\nEmail,Name\nb@example.com,Bo\n", "second table"),
        ('name,note\nAnn,"5 prints\nBo,none\n', "line 2 is never closed"),
        ('name\n"Ann\nBo"\n', "several lines"),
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
@given(
    st.sampled_from(["Name", "Publication", "Client"]),
    st.lists(st.sampled_from(["People", "Time", "Model", "Agency", "Ann", "Company"]), min_size=1, unique=True),
    st.sampled_from(["", ",Role", ";Role"]),
)
def test_a_recipient_may_be_called_like_a_heading(read, heading, names, more):
    rows = [heading + more, *(name + more.replace("Role", "Photographer") for name in names)]
    assert read("\n".join(rows)) == names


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
