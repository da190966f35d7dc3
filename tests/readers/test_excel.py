import io
import zipfile
from datetime import date, datetime, time, timedelta

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from core.datasets.readers.errors import AmbiguousTable, ColumnMismatch, EmptyFile, UnreadableFile
from core.errors import InvalidArguments, LimitExceeded
from tests.readers.test_twins import TELLING_ROW, TYPES, rows

SALES = [["name", "qty"], ["Ada", 3], ["Bo", 4]]


def workbook(*, then=None, options=None, **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(
        file, {"in_memory": True, "default_date_format": "yyyy-mm-dd", **(options or {})}
    ) as book:
        for name, grid in sheets.items():
            sheet = book.add_worksheet(name)
            for at, cells in enumerate(grid):
                sheet.write_row(at, 0, cells)
        if then:
            then(book, sheet)
    return file.getvalue()


def column_of(*values, **more):
    return workbook(Sheet1=[["k", "v"], *(["k", value] for value in values)], **more)


@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(table=st.lists(rows, max_size=5), is_titled=st.booleans())
def test_a_sheet_gives_the_table_of_its_csv_twin(read, table, is_titled):
    table = [
        (name, units and units % 10**15, price, max(day, date(1901, 1, 1)))
        for name, units, price, day in [*table, TELLING_ROW]
    ]
    grid = [list(TYPES), *([name, units, float(price), day] for name, units, price, day in table)]
    result = read(
        workbook(Sheet1=[["Sales"], [], *grid, [], ["Source: the till"]] if is_titled else grid)
    )
    assert result.types == TYPES
    assert result.rows == [tuple(None if v is None else str(v) for v in row) for row in table]
    assert len(result.notes) == 2 * is_titled


@pytest.mark.parametrize(
    ("values", "kind", "expected", "note"),
    [
        ([31001.0, 1234567890123456.0], "BIGINT", ["31001", "1234567890123456"], ""),
        (
            [274.65999999999997, 100.1 - 100, 0.1 + 0.2 - 0.3],
            "DECIMAL(18,2)",
            ["274.66", "0.10", "0.00"],
            "",
        ),
        ([1.234], "DECIMAL(18,3)", ["1.234"], ""),
        ([1 / 3, 1.6e-19], "DOUBLE", ["0.3333333333333333", "1.6e-19"], ""),
        (["05021", 10001], "VARCHAR", ["05021", "10001"], ""),
        (["12", 3], "BIGINT", ["12", "3"], "text cells"),
        ([True, False], "BOOLEAN", ["true", "false"], ""),
        (
            [datetime.fromisoformat("2024-01-31 10:30"), date(2024, 2, 1)],
            "TIMESTAMP",
            ["2024-01-31 10:30:00", "2024-02-01 00:00:00"],
            "",
        ),
        ([time(9, 30)], "VARCHAR", ["09:30:00"], ""),
        ([date(2024, 1, 31), 45323], "DATE", ["2024-01-31", "2024-02-01"], "serial"),
        ([date(2024, 1, 31)] * 2 + [2019], "VARCHAR", ["2024-01-31"] * 2 + ["2019"], "line 4"),
        (["about", "x", 45323], "VARCHAR", ["about", "x", "45323"], ""),
    ],
)
def test_cell_types(read, values, kind, expected, note):
    result = read(column_of(*values))
    assert (result.types["v"], result.values) == (kind, expected)
    assert note in result.note if note else not result.notes


def test_a_number_cell_is_never_read_with_another_decimal_mark(read):
    assert read(column_of(1.234, "2,5")).values == ["1.234", "2.500"]
    assert read(column_of(1.234), decimal_separator=",").values == ["1.234"]


def test_serial_numbers_count_from_the_workbooks_own_epoch(read):
    content = column_of(date(2024, 1, 31), 43861, options={"date_1904": True})
    assert read(content).values == ["2024-01-31", "2024-02-01"]


def test_a_date_below_the_table_does_not_turn_numbers_into_dates(read):
    grid = [["name", "pay"], ["Ada", 45000], ["Bo", 46000], [], ["Exported on", date(2024, 1, 31)]]
    assert read(workbook(Sheet1=grid)).values == ["45000", "46000"]


def test_formats_that_change_what_a_cell_says(read):
    def write(book, sheet):
        sheet.write(1, 1, 5021, book.add_format({"num_format": "00000"}))
        sheet.write(2, 1, 1234567, book.add_format({"num_format": r"000\-00\-0000"}))
        sheet.write(3, 1, timedelta(hours=36), book.add_format({"num_format": "[h]:mm"}))

    assert read(column_of(0, 0, 0, then=write)).values == ["05021", "001-23-4567", "36:00:00"]


@pytest.mark.parametrize(
    ("saved", "expected", "note"),
    [
        ([2, 0], ["2", "0"], ""),
        ([2, "#DIV/0!"], ["2", None], "`#DIV/0!`"),
        ([2, ""], ["2", None], "1 formula, the first on line 3"),
        ([0, 0], [None, None], "2 formulas"),
    ],
)
def test_formulas_give_their_saved_results(read, saved, expected, note):
    def write(book, sheet):
        for at, value in enumerate(saved, 1):
            sheet.write_formula(at, 1, "=1+1", None, value)

    result = read(column_of(0, 0, then=write))
    assert result.values == expected
    assert note in result.note if note else not result.notes


def test_merged_cells_and_a_header_of_two_lines(read):
    def merge(book, sheet):
        for cells, text in {
            "A1:A2": "Region",
            "B1:C1": "Plan",
            "D1:E1": "Actual",
            "A3:A4": "North",
        }.items():
            sheet.merge_range(cells, text)

    grid = [[], [None, "Q1", "Q2", "Q1", "Q2"], [None, 1, 2, 3, 4], [None, 5, 6, 7, 8]]
    result = read(workbook(Sheet1=grid, then=merge))
    assert list(result.types) == ["Region", "Plan Q1", "Plan Q2", "Actual Q1", "Actual Q2"]
    assert [row[:2] for row in result.rows] == [("North", "1"), ("North", "5")]
    assert "merged" in result.notes[-1]


def test_the_first_sheet_with_a_table_is_read(read):
    content = workbook(
        About=[["Read me first"], ["Figures are final"]],
        Sales=SALES,
        Empty=[],
        Stock=[["sku", "n"], ["a", 9]],
    )
    result = read(content)
    assert result.values == ["3", "4"]
    assert result.note == "Read the sheet `Sales`. Set `sheet` to read `About` or `Stock`."
    assert read(content, {"sku": "VARCHAR", "n": "BIGINT"}).values == ["9"]
    assert read(content, sheet="stock") == read(content, sheet="4")
    with pytest.raises(InvalidArguments, match="no sheet `Sale`"):
        read(content, sheet="Sale")
    with pytest.raises(EmptyFile):
        read(content, sheet="Empty")


def test_sheets_with_the_same_columns_need_a_choice_unless_one_is_hidden(read):
    with pytest.raises(AmbiguousTable, match="`May` and `June`"):
        read(workbook(May=SALES, June=SALES))
    assert "`May`." in read(workbook(May=SALES, June=SALES, then=lambda _, last: last.hide())).note


def test_a_later_sheet_takes_the_datasets_columns(read):
    existing = {"day": "DATE", "zip": "VARCHAR"}
    content = workbook(Sheet1=[["ZIP", "date"], [12345, 45322]])
    with pytest.raises(ColumnMismatch):
        read(content, existing)
    assert read(content, existing, renames={"date": "day"}).rows == [("2024-01-31", "12345")]


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_an_ods_file(read):
    content = """<office:document-content><office:body><office:spreadsheet><table:table table:name="S">
    <table:table-row><table:table-cell office:value-type="string"><text:p>v</text:p></table:table-cell></table:table-row>
    <table:table-row><table:table-cell office:value-type="float" office:value="1.5"/></table:table-row>
    </table:table></office:spreadsheet></office:body></office:document-content>"""
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<a/>",
        "content.xml": content,
    }
    assert read(zipped(parts)).values == ["1.50"]


def test_limits_and_damage(read):
    with pytest.raises(LimitExceeded, match="1 MB"):
        read(zipped({"xl/workbook.xml": bytes(2_000_000)}), unpacked_mb=1)
    with pytest.raises(LimitExceeded, match="cells"):
        read(workbook(Sheet1=SALES, then=lambda _, sheet: sheet.write("XFD1000000", 1)))
    for content in (workbook(Sheet1=SALES)[:-200], zipped({"a.csv": "a\n1\n"})):
        with pytest.raises(UnreadableFile):
            read(content)
