import pytest

TABLE = "name,city,qty,price\nAda,Oslo,3,1.50\nBo,Rome,4,2.25\nCy,Bern,5,3.00\n"
TYPES = {"name": "VARCHAR", "city": "VARCHAR", "qty": "BIGINT", "price": "DECIMAL(18,2)"}
ROWS = [("Ada", "Oslo", "3", "1.50"), ("Bo", "Rome", "4", "2.25"), ("Cy", "Bern", "5", "3.00")]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Sales report\n\n\n" + TABLE, "3 lines above the header on line 4"),
        ("Sales, by city,,\n,,,\n" + TABLE, "header_line"),
        ("Sales report,,,\n" + TABLE, "`Sales report`"),
        ("Exported:,2026-01-31\nBy:,admin\n\n" + TABLE, "`Exported:`"),
        ("Who,,What,\n" + TABLE, "`Who`"),
        ("sep=|\n" + TABLE.replace(",", "|"), "`sep=`"),
        (TABLE + "\n\n", "2 rows below the table, from line 5"),
        (TABLE + ",,,\n", "all blank"),
        (TABLE + "These figures are provisional.\n", "`These figures are provisional.`"),
        (TABLE + "These figures are not yet final.,,,\n", "last_line"),
        (TABLE + ",,,\nSource: the till,,,\n1,A footnote\n", "3 rows below"),
        (TABLE + "Total,,12,6.75\n", "line 5, `Total`"),
        (TABLE + ",Grand total:,12,2.25\n", "adds up"),
        (TABLE.replace("Bo,", ",,,\nBo,"), "blank rows, the first on line 3"),
        (TABLE.replace("Bo,", "   \nBo,"), "blank rows"),
        (TABLE.replace("\n", ",\n"), "no name and no values: 5"),
        (TABLE.replace("\n", ",\n").replace("price,", "price"), "ends of the rows"),
        (TABLE.replace(",", ", "), "space after each delimiter"),
    ],
)
def test_the_table_alone_is_read_and_a_note_says_what_was_left_out(read, content, note):
    result = read(content)
    assert (result.types, result.rows) == (TYPES, ROWS)
    assert note in result.note


@pytest.mark.parametrize(
    "content",
    [
        *(TABLE.replace(",", delimiter) for delimiter in ";\t|"),
        *(TABLE.replace("\n", end) for end in ("\r\n", "\r")),
        TABLE.replace("\n", "\r\n", 1).replace("25\n", "25\r"),
        TABLE.rstrip(),
        TABLE.replace("Bo,", "\nBo,"),
        TABLE.replace("Oslo", ' "Oslo" '),
        TABLE.replace("city", "city "),
    ],
)
def test_separators_and_line_ends_need_no_note(read, content):
    result = read(content)
    assert (result.types, result.rows, result.notes) == (TYPES, ROWS, [])


@pytest.mark.parametrize(
    "content",
    [
        "name\nAda\nTotal\nThis is a whole sentence of text.\n",
        "Product tags\na;b\nc;d\n",
        'n\n1\n\n2\n""\n',
        "question,answer\nWhy,Because\nWhat is the capital of France?,\n",
        "a,b,c,d\nx,,,\n1,2,3,4\n",
        "name,qty,price\nAda,1,2\nBank of New York Mellon,,\n",
        "task,done\nShop,true\nNote: call the bank about it,false\n",
        "rank,company,staff\n1,Shell,500\n2,BP,300\n3,Total,200\n",
        "company,staff\nShell,500\nTotal,500\n",
        "country,2019,2020\nNO,2019,2020\nSE,3,4\n",
        "2019,2020\n1,2\n",
        "country,2020-01-01,2020-02-01\nNO,1,2\n",
        "1,2,3\n7,5,9\n",
        "a,b\n",
        "a",
    ],
)
def test_a_clean_but_unusual_file_keeps_every_row(read, content):
    header, *lines = content.splitlines()
    result = read(content)
    assert list(result.types) == header.split(",")
    assert result.rows == [tuple(cell.strip('"') or None for cell in x.split(",")) for x in lines]
    assert result.notes == []


def test_a_report_with_a_title_totals_and_remarks(read):
    result = read(
        "Umsatz, netto\n\n;2024;2025\nNord;1.000,5;2\nSüd;2,5;3\n"
        '\nSumme;1.003,0;5\n\n"Quelle: Kasse"\n'
    )
    assert list(result.types) == ["column_1", "2024", "2025"]
    assert result.rows == [("Nord", "1000.50", "2"), ("Süd", "2.50", "3")]


def test_a_total_that_does_not_add_up_is_kept_with_a_note(read):
    result = read("name,city,team,qty\nAda,Oslo,A,3\nBo,Rome,B,4\nTotal,,,99\n")
    assert result.values == ["3", "4", "99"]
    assert "does not add up" in result.note


def test_a_lone_column(read):
    assert read("Full name\nSmith, Jo\nDoe, Al\n").values == ["Smith, Jo", "Doe, Al"]
    assert read("price\n1,5\n2,75\n").values == ["1.50", "2.75"]
    assert read("Stock count\n\nqty\n1\n2\n").types == {"qty": "BIGINT"}


def test_options_say_where_the_table_is(read):
    result = read("x,y,z,w\n" + TABLE + "Total,,12,6.75\nend\n", header_line="2", last_line="6")
    assert (result.rows, result.notes) == ([*ROWS, ("Total", None, "12", "6.75")], [])


def test_a_file_with_no_header(read):
    content = "Ada,3,2024-01-31\nBo,4,2024-02-01\n"
    assert "`header_line` to 0" in read(content).note
    result = read(content, header_line="0")
    assert list(result.types) == ["column_1", "column_2", "column_3"]
    assert result.values == ["2024-01-31", "2024-02-01"]


def test_a_title_above_a_header_with_no_rows(read):
    result = read("Report\n\nname,qty\n", delimiter=",")
    assert (list(result.types), result.rows) == (["name", "qty"], [])


def test_short_rows_are_filled(read):
    result = read("a,b,c\n1,2,3\n4,5\n6\n")
    assert result.rows == [("1", "2", "3"), ("4", "5", None), ("6", None, None)]
    assert "Line 3 has 2 fields" in result.note


def test_clashing_and_empty_names_are_all_kept(read):
    result = read("id,ID,,id_2,id\n1,2,3,4,5\n")
    assert list(result.types) == ["id", "ID_3", "column_3", "id_2", "id_4"]
    assert result.rows == [("1", "2", "3", "4", "5")]
    assert "column 2 (`ID`) is `ID_3`" in result.note


def test_quotes_in_names_and_values_are_only_text(read):
    result = read('"a""; --",c0,it\'s\n"x ""y"", z",5" disk,\'\n')
    assert list(result.types) == ['a"; --', "c0", "it's"]
    assert result.rows == [('x "y", z', '5" disk', "'")]


def test_a_row_of_units_is_left_out(read):
    content = TABLE.replace("\n", "\n,,pcs,[EUR]\n", 1)
    result = read(content)
    assert (result.types, result.rows) == (TYPES, ROWS)
    assert "units on line 2: `pcs`, `[EUR]`" in result.note
    assert len(read(content, header_line=1).rows) == 4


@pytest.mark.parametrize("first", ["Al,,(unknown),", ",,-,n/a", "g,m,1,2"])
def test_a_first_row_that_may_be_data_is_kept(read, first):
    assert len(read(TABLE.replace("\n", f"\n{first}\n", 1)).rows) == 4


def test_a_line_above_completes_the_names_unless_the_dataset_has_them_without_it(read):
    content = ",Plan,,Actual,\nRegion,Q1,Q2,Q1,Q2\nNorth,1,2,3,4\n"
    assert list(read(content).types) == ["Region", "Plan Q1", "Plan Q2", "Actual Q1", "Actual Q2"]
    numbered = dict.fromkeys(["Region", "Q1", "Q2", "Q1_2", "Q2_2"], "VARCHAR")
    assert read(content, numbered).types == numbered


def test_a_cross_table_names_its_figures_on_one_line_and_its_keys_on_the_next(read):
    result = read(
        "#REF!,#REF!,#REF!,,\nSeason,,,dry,wet\nFarm,Field,Crop,,\nA,North,rye,1,2\nB,South,oats,3,4\n"
        "Data extracted on 1 May,,,,\nLegend:,,,,\ne:,Estimated,,,\n"
    )
    assert (list(result.types), result.values) == (
        ["Farm", "Field", "Crop", "dry", "wet"],
        ["2", "4"],
    )
