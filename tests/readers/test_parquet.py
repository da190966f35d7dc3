import duckdb
import pytest

from core.datasets.readers.errors import ColumnMismatch, UnreadableFile, ValueDoesNotFit
from core.sql.quoting import string

UUID = "00000000-0000-0000-0000-000000000001"


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    path = tmp_path_factory.mktemp("parquet") / "file"
    with duckdb.connect() as connection:

        def parquet(select):
            connection.execute(f"COPY ({select}) TO {string(str(path))} (FORMAT parquet)")
            return path.read_bytes()

        yield parquet


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("INTEGER", "1"),
        ("UBIGINT", "18446744073709551615"),
        ("DECIMAL(38,10)", "1234567890123456789.0123456789"),
        ("VARCHAR", "2024-01-31"),
        ("BLOB", r"\x00\xFF"),
        ("UUID", UUID),
        ("TIMESTAMP_NS", "2024-01-31 10:00:00.123456789"),
        ("STRUCT(a DATE[])", "{'a': [2024-01-31]}"),
        ("MAP(VARCHAR, INTEGER)", "{a=1}"),
    ],
)
def test_types_are_kept(read, parquet, kind, value):
    content = parquet(f"SELECT {string(value)}::{kind} AS v")
    result = read(content)
    assert (result.types, result.values, result.notes) == ({"v": kind}, [value], [])
    assert read(content, result.types) == result


def test_a_type_that_cannot_be_stored_becomes_text(read, parquet):
    result = read(parquet("SELECT INTERVAL 3 DAY AS v"))
    assert (result.types["v"], result.values, "INTERVAL" in result.note) == (
        "VARCHAR",
        ["3 days"],
        True,
    )


def test_zoned_nanoseconds_are_never_rounded(read, parquet):
    def zoned(fraction):
        return read(parquet(f"SELECT '2024-01-31 10:00:00.{fraction}+00'::TIMESTAMPTZ_NS AS v"))

    assert zoned("123456").types["v"] == "TIMESTAMP WITH TIME ZONE"
    assert zoned("123456789").values == ["2024-01-31 10:00:00.123456789+00"]


def test_names_that_differ_by_case_are_both_kept(read, parquet):
    result = read(parquet("SELECT 1 AS qq, 2 AS zz").replace(b"zz", b"QQ"))
    assert (list(result.types), result.rows) == (["qq", "QQ_2"], [("1", "2")])


@pytest.mark.parametrize(
    ("value", "declared", "kind", "expected"),
    [
        ("1::INTEGER", "BIGINT", "BIGINT", "1"),
        ("0.1::DOUBLE", "DECIMAL(18,2)", "DECIMAL(18,2)", "0.10"),
        ("2.7::DOUBLE", "BIGINT", "DECIMAL(38,2)", "2.70"),
        ("1.265", "DECIMAL(18,2)", "DECIMAL(38,3)", "1.265"),
        ("'25/04/2026'", "DATE", "DATE", "2026-04-25"),
        ("TIMESTAMP '2024-01-31'", "DATE", "DATE", "2024-01-31"),
        ("[1.5]", "BIGINT[]", "DECIMAL(38,2)[]", "[1.50]"),
        (f"'{UUID}'", "UUID", "UUID", UUID),
        ("5", "VARCHAR", "VARCHAR", "5"),
        ("19.99::DOUBLE", "DECIMAL(38,17)", "DECIMAL(38,17)", "19.99000000000000000"),
        ("MAP {'a': 1.5}", "MAP(VARCHAR, BIGINT)", "MAP(VARCHAR, DECIMAL(38,2))", "{a=1.50}"),
        ("{'a': ['x, y']}", "VARCHAR", "VARCHAR", '{"a":["x, y"]}'),
        ("{'a': 1234567890123456789.25}", "JSON", "JSON", '{"a":1234567890123456789.25}'),
        ("'[1]'", "JSON", "JSON", "[1]"),
    ],
)
def test_a_later_file_takes_the_datasets_types(read, parquet, value, declared, kind, expected):
    content = parquet(
        f"SELECT CASE WHEN range % 2 = 0 THEN {value} END AS V, range AS n FROM range(2500)"
    )
    result = read(content, {"n": "BIGINT", "v": declared})
    assert result.types == {"n": "BIGINT", "v": kind}
    assert result.rows == [(str(n), None if n % 2 else expected) for n in range(2500)]


@pytest.mark.parametrize(
    ("value", "declared"),
    [("TIMESTAMP '2024-01-31 10:00:00'", "DATE"), ("9007199254740993", "DOUBLE"), ("'x'", "UUID")],
)
def test_a_value_that_would_change_is_refused(read, parquet, value, declared):
    content = parquet(f"SELECT CASE WHEN range = 2400 THEN {value} END AS v FROM range(2500)")
    with pytest.raises(ValueDoesNotFit, match="row 2401"):
        read(content, {"v": declared})


def test_a_decimal_separator_applies_only_to_text(read, parquet):
    content = parquet("SELECT 1.613 AS a, [{'n': 1.613, 't': '1.613'}] AS b")
    existing = {"a": "BIGINT", "b": "STRUCT(n BIGINT, t BIGINT)[]"}
    result = read(content, existing, decimal_separator=",")
    assert result.rows == [("1.613", "[{'n': 1.613, 't': 1613}]")]
    assert "comma" not in " ".join(result.notes)


def test_renames_and_damage(read, parquet):
    content = parquet("SELECT 1 AS qty")
    with pytest.raises(ColumnMismatch):
        read(content, {"quantity": "BIGINT"})
    assert read(content, {"quantity": "BIGINT"}, renames={"qty": "quantity"}).values == ["1"]
    with pytest.raises(UnreadableFile, match="cut short"):
        read(content[:-20])
