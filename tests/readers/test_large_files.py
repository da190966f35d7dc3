"""A large file is first read on the word of its first rows. What comes later must still count."""

import pytest

from core.datasets.readers import csv_file
from core.datasets.readers.errors import MalformedCsv, UnreadableFile, ValueDoesNotFit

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
    monkeypatch.setattr(csv_file, "_ENCODING_SAMPLE_BYTES", 100)
    with pytest.raises(UnreadableFile, match="Line 402"):
        both_ways(b"k,v\n" + b"key,x\n" * 400 + b"key,\xe9\nkey,x\n")


def test_a_late_date_settles_the_order(both_ways):
    content = "k,v\n" + "k,03/04/2026\n" * 200 + "k,25/04/2026\n"
    assert both_ways(content, {"k": "VARCHAR", "v": "DATE"}).values[0] == "2026-04-03"
