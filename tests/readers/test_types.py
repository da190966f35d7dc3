import pytest

from tests.readers.conftest import column_of

MONEY = "DECIMAL(18,2)"
ZONED = "TIMESTAMP WITH TIME ZONE"


@pytest.mark.parametrize(
    ("given", "kind", "expected"),
    [
        (["1", "-20", "", " 3 ", " "], "BIGINT", ["1", "-20", None, "3", None]),
        (["9223372036854775807"], "BIGINT", ["9223372036854775807"]),
        (["14", "9.8", ".5"], MONEY, ["14.00", "9.80", "0.50"]),
        (["1.265"], "DECIMAL(18,3)", ["1.265"]),
        (["12345678901234567.89"], "DECIMAL(38,2)", ["12345678901234567.89"]),
        (["1.123456789012345678"], "DECIMAL(38,18)", ["1.123456789012345678"]),
        (["3.238000e+01", "1.5E-3"], "DECIMAL(18,4)", ["32.3800", "0.0015"]),
        (["1.5", "0.30000000000000004"], "DOUBLE", ["1.5", "0.30000000000000004"]),
        (["NaN", "1.5", "-Infinity"], "DOUBLE", ["nan", "1.5", "-inf"]),
        (["1e+300"], "DOUBLE", ["1e+300"]),
        (["true", "FALSE"], "BOOLEAN", ["true", "false"]),
        (["2024-02-29", "2024/3/1"], "DATE", ["2024-02-29", "2024-03-01"]),
        (["31 Jan 2024", "March 3rd, 2024"], "DATE", ["2024-01-31", "2024-03-03"]),
        (["1996-07-04 00:00:00.000"], "TIMESTAMP", ["1996-07-04 00:00:00"]),
        (["2024-01-31T10:20"], "TIMESTAMP", ["2024-01-31 10:20:00"]),
        (["2024-01-31 12:05 AM"], "TIMESTAMP", ["2024-01-31 00:05:00"]),
        (["2024-01-31T10:00:00.5+02:00"], ZONED, ["2024-01-31 08:00:00.5+00"]),
    ],
)
def test_plain_values_are_typed_without_a_note(read, given, kind, expected):
    result = read(column_of(*given))
    assert (result.types["v"], result.values, result.notes) == (kind, expected, [])


@pytest.mark.parametrize(
    "given",
    [
        ["12", "01", "05021"],
        ["1", "2", "12345678901234567890"],
        ["9223372036854775808"],
        ["+4930123456"],
        ["12E3", "2E10"],
        ["0x1F", "1_000"],
        ["1.2.10", "1.13.10"],
        ["2010-11", "2011-12"],
        ["yes", "no"],
        ["Nan", "INF"],
        ["NA", "null", "-"],
        [" padded ", "two\r\nlines", "nul\0"],
        ["1", "2", "K"] * 10,
    ],
)
def test_text_stays_as_typed(read, given):
    result = read(column_of(*given))
    assert (result.types["v"], result.values, result.notes) == ("VARCHAR", given, [])


@pytest.mark.parametrize(
    ("given", "delimiter", "expected", "note"),
    [
        (["-8,78", "1"], ";", ["-8.78", "1.00"], "comma was read as the decimal mark"),
        (["12,426", "776"], ",", ["12426", "776"], "thousands"),
        (["1.234", "1.234.567,5"], ";", ["1234.00", "1234567.50"], "thousands"),
        (["1\u202f234,5"], ";", ["1234.50"], "thousands"),
        (["1'234.5", "12,34,567.25"], ",", ["1234.50", "1234567.25"], "thousands"),
        (["£512.20", "-£3"], ",", ["512.20", "-3.00"], "£"),
        (["5 €"], ",", ["5.00"], "€"),
        (["(12.50)", "3.10-", "4"], ",", ["-12.50", "-3.10", "4.00"], "negative"),
        (["n/a", "1", "#DIV/0!"], ",", [None, "1", None], "became NULL, first on line 2"),
        (["03/04/2026", "25/04/2026"], ",", ["2026-04-03", "2026-04-25"], "day first"),
        (["3/4/2026", "4/25/2026"], ",", ["2026-03-04", "2026-04-25"], "month first"),
        (["31.01.2024 9:05"], ";", ["2024-01-31 09:05:00"], "day first"),
        (["31-Jan-24"], ",", ["2024-01-31"], "two-digit years"),
        (["2024-01-31 10:00Z", "2024-01-31 11:00"], ",", None, "UTC"),
    ],
)
def test_respelled_values_are_exact_and_noted(read, given, delimiter, expected, note):
    result = read(column_of(*given, delimiter=delimiter))
    assert result.values == (expected or ["2024-01-31 10:00:00+00", "2024-01-31 11:00:00+00"])
    assert note in " ".join(result.notes)


@pytest.mark.parametrize(
    ("value", "option", "choice", "expected"),
    [
        ("03/04/2026", "date_order", "dmy", "2026-04-03"),
        ("03/04/2026", "date_order", "mdy", "2026-03-04"),
        ("22.02.18", "date_order", "dmy", "2018-02-22"),
        ("22.02.18", "date_order", "ymd", "2022-02-18"),
        ("1.613", "decimal_separator", ",", "1613"),
        ("1.613", "decimal_separator", ".", "1.613"),
    ],
)
def test_an_ambiguous_value_stays_text_until_an_option_settles_it(
    read, value, option, choice, expected
):
    content = column_of(value, delimiter=";")
    result = read(content)
    assert (result.types["v"], result.values) == ("VARCHAR", [value])
    assert value in result.note
    assert option in result.note
    assert read(content, **{option: choice}).values == [expected]


def test_another_column_shows_the_decimal_mark(read):
    assert read("price;units\n2,5;1.613\n").rows == [("2.50", "1613")]


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("2024-01-15", "2024-02-30"),
        ("2024-01-15", "15012024"),
        ("25/04/2026", "04/25/2026"),
        ("2024-01-15 10:00:00", "2024-01-15 10:00:00.123456789"),
        ("12.5", "about 12"),
        ("$5", "€5"),
    ],
)
def test_one_odd_value_keeps_the_column_as_text_and_its_line_is_given(read, usual, odd):
    given = [usual] * 40 + [odd] + [usual] * 12
    result = read(column_of(*given))
    assert (result.types["v"], result.values) == ("VARCHAR", given)
    assert f"line 42 has `{odd}`" in result.note


def test_text_columns_keeps_values_as_typed(read):
    result = read("Zip,n,m\n12345,1.50,1\n", text_columns="zip, n")
    assert (result.rows, result.types["Zip"]) == ([("12345", "1.50", "1")], "VARCHAR")


def test_a_double_that_loses_digits_says_so(read):
    assert "text_columns" in read(column_of("NaN", "1.123456789012345678")).note


def test_serial_numbers_under_a_dates_name_stay_numbers_with_a_note(read):
    result = read("pay,order_date\n45000,45322\n")
    assert result.rows == [("45000", "45322")]
    assert "`order_date`: kept as numbers" in result.note
