import pytest

from core.datasets.readers.errors import ColumnMismatch, ValueDoesNotFit
from tests.readers.conftest import column_of

UUID = "00000000-0000-0000-0000-000000000001"


def append(read, kind, *values, **options):
    return read(column_of(*values), {"k": "VARCHAR", "v": kind}, **options)


def test_columns_match_by_name(read):
    result = read(" QTY ,zip,\n3,12345,\n", {"Zip": "VARCHAR", "qty": "INTEGER"})
    assert list(result.types.items()) == [("Zip", "VARCHAR"), ("qty", "INTEGER")]
    assert result.rows == [("12345", "3")]


def test_a_file_with_no_header_matches_by_position(read):
    result = read("x,3\n", {"name": "VARCHAR", "qty": "BIGINT"}, header_line=0)
    assert (list(result.types), result.rows) == (["name", "qty"], [("x", "3")])


def test_a_missing_column_suggests_the_rename(read):
    with pytest.raises(ColumnMismatch, match="lacks column `quantity`") as refusal:
        read("id,qty\n1,2\n", {"id": "BIGINT", "quantity": "BIGINT"})
    assert "`qty` to `quantity`" in refusal.value.hint


def test_the_hint_gives_the_renames_that_settle_it(read):
    content, existing = (
        "Nr,qty,Städte\n1,2,x\n",
        {"id": "BIGINT", "quantity": "BIGINT", "Stadt": "VARCHAR"},
    )
    with pytest.raises(ColumnMismatch) as refusal:
        read(content, existing, renames={"nr": "id"})
    value = refusal.value.hint.partition("set `renames` to ")[2]
    result = read(content, existing, renames=value)
    assert (result.types, result.rows) == (existing, [("1", "2", "x")])


def test_a_rename_of_an_absent_column_is_ignored(read):
    result = read("quantity\n2\n", {"quantity": "BIGINT"}, renames='{"qty": "quantity"}')
    assert (result.rows, result.notes) == ([("2",)], [])


def test_renames_may_swap_but_not_merge_columns(read):
    result = read("a,b\n1,2\n", renames={"a": "b", "b": "a"})
    assert list(result.types) == ["b", "a"]
    with pytest.raises(ColumnMismatch, match="would both be `b`"):
        read("a,b\n1,2\n", renames={"a": "b"})


@pytest.mark.parametrize(("header", "name"), [("a,b,extra", "extra"), ("a,b,", "column_3")])
def test_an_extra_column_is_refused(read, header, name):
    with pytest.raises(ColumnMismatch, match=f"has no column `{name}`"):
        read(f"{header}\n1,2,3\n", {"a": "BIGINT", "b": "BIGINT"})


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("BIGINT", "12.0", "12"),
        ("TINYINT", "-128", "-128"),
        ("UBIGINT", "18446744073709551615", "18446744073709551615"),
        ("DECIMAL(5,1)", "1.500", "1.5"),
        ("DOUBLE", "0.1", "0.1"),
        ("FLOAT", "0.5", "0.5"),
        ("BOOLEAN", "yes", "true"),
        ("BOOLEAN", "0", "false"),
        ("DATE", "2024-01-31 00:00:00", "2024-01-31"),
        ("TIMESTAMP", "2024-01-31", "2024-01-31 00:00:00"),
        ("TIMESTAMP_NS", "2024-01-31 10:00:00.123456789", "2024-01-31 10:00:00.123456789"),
        ("TIME", "10:30", "10:30:00"),
        ("UUID", f" {UUID}", UUID),
        ("INTERVAL", "3 days", "3 days"),
        ("ENUM('a', 'b')", "b", "b"),
        ("VARCHAR", "n/a", "n/a"),
    ],
)
def test_values_take_the_datasets_type(read, kind, value, expected):
    result = append(read, kind, value, "")
    assert (result.types["v"], result.values, result.notes) == (kind, [expected, None], [])


@pytest.mark.parametrize(
    ("kind", "value", "wider", "expected"),
    [
        ("BIGINT", "2.7", "DECIMAL(38,2)", "2.70"),
        ("BIGINT", "9223372036854775808", "DECIMAL(38,0)", "9223372036854775808"),
        ("INTEGER", "2147483648", "BIGINT", "2147483648"),
        ("UINTEGER", "-1", "BIGINT", "-1"),
        ("DECIMAL(18,2)", "1.265", "DECIMAL(38,3)", "1.265"),
        ("DECIMAL(4,2)", "100", "DECIMAL(18,2)", "100.00"),
        ("FLOAT", "16777217", "DOUBLE", "16777217.0"),
    ],
)
def test_a_number_column_widens_and_never_rounds(read, kind, value, wider, expected):
    result = append(read, kind, "1", value)
    assert (result.types["v"], result.values[-1]) == (wider, expected)
    assert f"{kind} was widened to {wider}" in result.note


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("BIGINT", "many"),
        ("BIGINT", "007"),
        ("DECIMAL(18,2)", "NaN"),
        ("DECIMAL(38,0)", "0.5"),
        ("DOUBLE", "9007199254740993"),
        ("BOOLEAN", "2"),
        ("DATE", "2024-02-30"),
        ("DATE", "2024-01-31 10:00:00"),
        ("TIMESTAMP", "2024-01-31 10:00:00+02:00"),
        ("TIMESTAMP_S", "2024-01-31 10:00:00.5"),
        ("TIME", "2024-01-31 10:00:00"),
        ("UUID", "abc"),
    ],
)
def test_a_value_that_does_not_fit_is_named(read, kind, value):
    with pytest.raises(ValueDoesNotFit) as refusal:
        append(read, kind, "", value)
    assert f"Column `v` is {kind}, but line 3 has `{value}`" in refusal.value.message


def test_an_ambiguous_date_asks_for_its_order(read):
    with pytest.raises(ValueDoesNotFit, match="date_order"):
        append(read, "DATE", "03/04/2026")
    assert append(read, "DATE", "03/04/2026", date_order="dmy").values == ["2026-04-03"]
