"""A large file is first read on the word of its first rows. What comes later must still count."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.datasets.readers import csv_file, text_file
from core.datasets.readers.errors import MalformedCsv, UnreadableFile, ValueDoesNotFit
from core.datasets.readers.table_profile import TableProfile

USUAL = {
    "n": "7",
    "price": "1.25",
    "day": "2024-01-31",
    "at": "2024-01-31 10:00:00",
    "ok": "true",
    "ratio": "0.30000000000000004",
    "unused": "",
    "text": "x",
}


def file_with(line):
    usual = ",".join(USUAL.values()) + "\n"
    return ",".join(USUAL) + "\n" + usual * 40 + line + "\n" + usual * 20


@pytest.fixture
def both_ways(read, monkeypatch):
    """Read a short file as if it were large, and check that it reads the same when small."""

    def both_ways(content, existing=None):
        with monkeypatch.context() as patch:
            patch.setattr(csv_file, "_SMALL_BYTES", 0)
            patch.setattr(csv_file, "_BATCH_CHARACTERS", 200)
            as_large = read(content, existing)
        assert as_large == read(content, existing)
        return as_large

    return both_ways


def test_types_come_from_the_whole_file(read):
    result = read("k,v\n" + "key,12\n" * 100_000 + "key,2.7\n")
    assert (result.types["v"], len(result.rows)) == ("DECIMAL(18,2)", 100_001)
    assert result.values[-2:] == ["12.00", "2.70"]


def test_a_large_clean_file_keeps_its_order(read):
    rows = [(str(number), f"two\nlines {number}") for number in range(30_000)]
    result = read("n,text\n" + "".join(f'{number},"{text}"\n' for number, text in rows))
    assert (result.rows, result.notes) == (rows, [])


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("n", "-8", "-8"),
        ("n", "007", "007"),
        ("n", "0x10", "0x10"),
        ("n", "1e3", "1e3"),
        ("n", "NA", None),
        ("price", "1.255", "1.255"),
        ("price", "1_0.5", "1_0.5"),
        ("price", "12345678901234567.5", "12345678901234567.50"),
        ("day", "2024-01-31 10:00:00", "2024-01-31 10:00:00"),
        ("day", "infinity", "infinity"),
        ("at", "2024-02-29T10:00:00.25", "2024-02-29 10:00:00.25"),
        ("at", "2024-01-31 24:00:00", "2024-01-31 24:00:00"),
        ("at", "2024-01-31 10:00:00+02", "2024-01-31 08:00:00+00"),
        ("ok", "t", "t"),
        ("ratio", "1.123456789012345678", "1.123456789012345678"),
        ("unused", "5", "5"),
        ("text", ' "a,b" ', "a,b"),
    ],
)
def test_a_late_value_counts(both_ways, name, value, expected):
    result = both_ways(file_with(",".join((USUAL | {name: value}).values())))
    assert result.rows[40][list(USUAL).index(name)] == expected


@pytest.mark.parametrize(("line", "rows"), [(",,,,,,,", 60), ("", 60), (" ", 60), ("7,1.25", 61)])
def test_a_late_blank_or_short_row(both_ways, line, rows):
    assert len(both_ways(file_with(line)).rows) == rows


@pytest.mark.parametrize("end", ["Total,120\n", "\nSource: the till,\n", "\n"])
def test_what_is_below_a_large_table(both_ways, end):
    result = both_ways("name,qty\n" + "a longer name than usual,2\n" * 60 + end)
    assert (len(result.rows), len(result.notes)) == (60, 1)


def test_late_faults_name_their_line(both_ways):
    with pytest.raises(MalformedCsv, match="Line 42 has 9 fields"):
        both_ways(file_with(",".join(USUAL.values()) + ","))
    with pytest.raises(ValueDoesNotFit, match="line 402 has `x`"):
        both_ways("k,v\n" + "key,1\n" * 400 + "key,x\n", {"k": "VARCHAR", "v": "BIGINT"})


def test_a_late_byte_that_is_not_utf8(both_ways, monkeypatch):
    monkeypatch.setattr(text_file, "_ENCODING_SAMPLE_BYTES", 100)
    with pytest.raises(UnreadableFile, match="Line 402"):
        both_ways(b"k,v\n" + b"key,x\n" * 400 + b"key,\xe9\nkey,x\n")


def test_a_late_date_settles_the_order(both_ways):
    content = "k,v\n" + "k,03/04/2026\n" * 200 + "k,25/04/2026\n"
    assert both_ways(content, {"k": "VARCHAR", "v": "DATE"}).values[0] == "2026-04-03"


UNTIDY = {
    "name": "Zoë",
    "net": "1.234,50 €",
    "units": "12.000",
    "day": "25.04.2026",
    "at": "4/25/2026 9:30",
    "gap": "1",
}


def untidy(late, end="\r\n"):
    rows = [
        UNTIDY,
        UNTIDY | {"gap": "n/a", "units": "1.000.000"},
        *[UNTIDY] * 60,
        UNTIDY | late,
        *[UNTIDY] * 20,
    ]
    lines = [
        "Umsatz",
        "",
        ";".join(UNTIDY),
        *(";".join(row.values()) for row in rows),
        "",
        "Quelle: Kasse",
    ]
    return end.join(lines).encode("cp1252")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_large_untidy_file_needs_no_pass_in_python(both_ways, read, monkeypatch, end):
    content = untidy({"net": "-8,7", "units": "5", "day": "1.12.2026", "gap": ""}, end)
    expected = both_ways(content)
    assert expected.rows[62] == ("Zoë", "-8.70", "5", "2026-12-01", "2026-04-25 09:30:00", None)
    monkeypatch.setattr(csv_file, "_SMALL_BYTES", 0)
    monkeypatch.setattr(csv_file, "_BATCH_CHARACTERS", 200)
    monkeypatch.delattr(TableProfile, "plain_copy")
    assert read(content) == expected


@settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.sampled_from(list(UNTIDY)), st.data())
def test_a_late_slip_in_an_untidy_file_counts(both_ways, name, data):
    usual = UNTIDY[name]
    at = data.draw(st.integers(0, len(usual)))
    slip = data.draw(st.text("039.,-/ €", max_size=2))
    both_ways(untidy({name: usual[:at] + slip + usual[at + data.draw(st.integers(0, 2)) :]}))
