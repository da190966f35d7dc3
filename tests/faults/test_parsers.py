"""Fuzzing of the parsers that are our own. Each gives the right answer, or a coded refusal."""

import struct
from contextlib import suppress

import duckdb
import hypothesis
import pytest
from hypothesis import strategies as st

from core.errors import Refusal
from core.pipelines.program import tables_named_in
from core.sources.connectors.folding import NULL, UNCHANGED
from core.sources.connectors.following import UnreadableLog, parsing
from core.sources.connectors.postgresql import pgoutput
from core.sql.placeholders import fill
from tests.harness import Refused, workbook
from tests.readers.conftest import read  # noqa: F401


@pytest.fixture
def fuzz(long, chance):
    def run(examples, *strategies):
        def on(check):
            limited = hypothesis.settings(max_examples=examples * (40 if long else 1))
            hypothesis.seed(chance.random())(limited(hypothesis.given(*strategies)(check)))()

        return on

    return run


SCRAPS = ["'", "''", '"', "E'", "$$", "$a$", "\\", "--", "/*", "*/", "\n", "\r", " ", "\u00a0", "é", "x'", "U&'", "{{", "}}", "(", ")", ",", ";", "-", "1", "DATE ", " AS ", "||"]  # fmt: skip
SOUP = st.lists(st.sampled_from([*SCRAPS, *["{{ run.x }}", "'{{ run.x }}'"] * 4]), max_size=7).map(
    "".join
)


def test_a_value_never_becomes_syntax(fuzz):
    database = duckdb.connect(config={"enable_external_access": False})

    @fuzz(150, SOUP, st.lists(st.sampled_from(SCRAPS), max_size=3).map("".join))
    def _(soup, escape):
        with suppress(Refusal):
            sql = fill(f"SELECT {soup}", {"x": f"{escape}, injected() --"})
            [[tree]] = database.execute("SELECT json_serialize_sql(?::VARCHAR)", [sql]).fetchall()
            assert '"function_name":"injected"' not in tree


def test_any_text_is_refused_or_has_its_tables_found(fuzz):
    @fuzz(100, SOUP, SOUP)
    def _(before, after):
        with suppress(Refusal):
            assert isinstance(tables_named_in(f"SELECT {before} FROM t {after}"), list)


NAMES = st.sampled_from(["a", "b", "c", "A", '"b"', '"C"'])
FORMS = [
    "SELECT x FROM ({0}) {n}",
    "SELECT x FROM ({0}) UNION ALL SELECT x FROM ({1})",
    "SELECT x FROM ({0}) p JOIN {n} q USING (x)",
    "SELECT x FROM {n} WHERE x IN ({0})",
    "SELECT ({0} LIMIT 1) AS x FROM ({1})",
    "WITH {n} AS ({0}) SELECT x FROM ({1}) UNION ALL SELECT x FROM {n}",
    "WITH RECURSIVE {n} AS (SELECT x FROM ({0}) UNION SELECT x FROM {n}) SELECT x FROM {n}",
    "WITH RECURSIVE {n} AS (SELECT x FROM ({0})) SELECT x FROM {n}",
    "SELECT x FROM ({0}) /* FROM {n} */ WHERE 'FROM {n}' <> ''",
    "SELECT p.x FROM ({0}) p, LATERAL ({1}) {n}",
    "SELECT x FROM {n} ORDER BY (SELECT max(x) FROM ({0}))",
]
QUERIES = st.recursive(
    NAMES.map("SELECT x FROM {}".format),
    lambda inner: st.builds(
        lambda form, n, *parts: f"SELECT x FROM ({form.format(*parts, n=n)})",
        st.sampled_from(FORMS),
        NAMES,
        inner,
        inner,
    ),
    max_leaves=5,
)


def test_the_tables_found_are_those_that_duckdb_needs(fuzz):
    database = duckdb.connect(config={"enable_external_access": False})

    def binds(sql, tables):
        with database.cursor() as cursor:
            for name in tables:
                cursor.execute(f"CREATE TEMP TABLE {name} (x int)")
            with suppress(duckdb.CatalogException, duckdb.BinderException):
                return cursor.sql(sql).columns == ["x"]
        return False

    @fuzz(40, QUERIES)
    def _(sql):
        hypothesis.assume(binds(sql, "abc"))
        assert binds(sql, tables_named_in(sql))


CELLS = st.sampled_from(["", "", " ", "id", "ID", "Total", "1", "2", "3", "-1.5", "007", "1e400", "2026-10-01", "3/4/26", "%", "(kg)", "é", "NULL", "Source: us", "=A1"])  # fmt: skip
GRIDS = st.lists(st.lists(CELLS, max_size=5).map(",".join), max_size=8).map("\n".join)


@pytest.mark.parametrize("saved", [str, lambda text: workbook(Sheet1=text)], ids=["csv", "excel"])
def test_any_grid_is_refused_or_gives_a_table_within_it(fuzz, read, saved):  # noqa: F811
    @fuzz(15, GRIDS)
    def _(grid):
        with suppress(Refusal):
            table = read(saved(grid))
            assert len({name.lower() for name in table.types}) == len(table.types) > 0
            assert len(table.rows) <= len(grid.splitlines())


@pytest.mark.parametrize("saved", [str, lambda text: workbook(Sheet1=text)], ids=["csv", "excel"])
def test_a_table_is_found_among_titles_and_notes(fuzz, read, saved):  # noqa: F811
    above = st.lists(st.sampled_from(["", "Sales report", "October 2026", ",,"]), max_size=4)
    below = st.lists(st.sampled_from(["", "Source: the till of the shop.", ",,"]), max_size=3)
    numbers = st.lists(st.integers(1, 999), min_size=3, max_size=6)

    @fuzz(8, above, numbers, below)
    def _(titles, amounts, notes):
        rows = [(f"item {at}", str(at), str(amount)) for at, amount in enumerate(amounts)]
        lines = [*titles, "name,line,amount", *map(",".join, rows), "", *notes]
        table = read(saved("\n".join(lines) + "\n"))
        assert (list(table.types), table.rows) == (["name", "line", "amount"], rows)


def encoded(row):
    cells = (
        b"n"
        if cell is NULL
        else b"u"
        if cell is UNCHANGED
        else b"t" + struct.pack("!I", len(cell)) + cell
        for cell in row
    )
    return struct.pack("!H", len(row)) + b"".join(cells)


VALUES = (
    st.sampled_from([NULL, UNCHANGED])
    | st.binary(max_size=6)
    | st.sampled_from([b"N", b"t"]).map(bytearray).map(bytes)
)


def test_a_change_is_read_as_it_was_sent_and_a_cut_one_is_refused(fuzz):
    @fuzz(
        60,
        st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=4),
        st.sampled_from([b"IN", b"DK", b"DO", b"UN", b"UK", b"UO"]),
    )
    def _(pairs, kind):
        (old, new), columns = map(list, zip(*pairs, strict=True)), range(len(pairs))
        has_old = kind in (b"UK", b"UO")
        message = kind[:1] + b"\0\0\0\1" + kind[1:] + (encoded(old) + b"N") * has_old + encoded(new)
        assert pgoutput.rows(message, columns) == (old if has_old else None, new)
        for length in range(len(message)):
            with pytest.raises(UnreadableLog), parsing():
                pgoutput.rows(message[:length], columns)


def test_any_bytes_are_read_or_refused(fuzz):
    readers = (
        pgoutput.begin,
        pgoutput.commit_end,
        pgoutput.commit_time,
        pgoutput.relation,
        pgoutput.truncated,
        lambda message: pgoutput.rows(message, range(2)),
    )

    @fuzz(
        100,
        st.lists(
            st.binary(max_size=5) | st.sampled_from([b"\0", b"\0\0\0\1", b"t", b"n"]), max_size=12
        ).map(b"".join),
    )
    def _(message):
        for reader in readers:
            with suppress(UnreadableLog), parsing():
                assert reader(message) is not None


@pytest.mark.parametrize(
    "sql",
    [
        "FROM ''",
        "FROM t, '' WHERE x = 1",
        "FROM t JOIN '' USING (x)",
        "WITH '' AS (FROM t) FROM ''",
        "FROM t AS ''",
    ],
)
def test_an_empty_name_is_refused(engine, sql):
    with pytest.raises(Refused) as caught:
        engine.rows(sql)
    assert caught.value.code in ("INVALID_SQL", "SQL_NOT_ALLOWED", "DATASET_NOT_FOUND")
