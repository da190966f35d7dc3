import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.datasets.lookup import require_datasets
from core.pipelines.joins import join_warnings
from core.pipelines.program import Program
from core.sql.errors import Cancelled
from core.sql.sandbox import Cancellation
from core.sql.statement import parse_query
from tests.harness import Engine

TABLES = {
    "customers": "customer,Country,credit\n1,DE,10\n2,DE,20\n3,FR,30\n4,FR,40\n",
    "dirty": "customer,label,current\n1,a,true\n1,b,false\n2,c,true\n3,d,true\n,e,true\n,f,true\n",
    "orders": "id,customer,freight\n10,1,5\n11,1,6\n12,2,7\n13,2,8\n14,3,9\n",
    "lines": "id,line,product,qty\n10,1,7,1\n10,2,8,2\n10,3,9,1\n11,1,7,3\n11,2,9,1\n12,1,8,4\n12,2,7,1\n",
    "products": "product,price\n7,1\n8,2\n9,3\n",
    "payments": "id,paid\n10,1\n10,2\n11,3\n11,4\n",
    "invoices": "id,number\n10,1\n10,2\n11,3\n12,4\n13,5\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("data")) as engine:
        for name, text in TABLES.items():
            engine.upload(name, text)
        yield engine


def warnings_for(engine, sql):
    """Stages stand between semicolons, and are named s1, s2 and so on."""
    workspace = engine.workspace
    with workspace.catalog.read() as session:
        datasets = require_datasets(session, TABLES)
    program = Program.over(
        {name: workspace.table(each) for name, each in datasets.items()},
        {f"s{at}": parse_query(each) for at, each in enumerate(sql.split(";"), start=1)},
    )
    with workspace.interactive.connection() as connection:
        program.open(connection, workspace.store)
        return join_warnings(connection, workspace.store, program)


FAULTY = {
    "SELECT qty, paid FROM lines JOIN payments USING (id)": "In stage `s1`, joining `lines` to `payments` on `lines.id` and `payments.id` turns 5 rows into 10, because rows on both sides match several.",
    "SELECT o.id, label FROM orders o LEFT JOIN dirty d ON d.customer = o.customer": "`orders` to `dirty` on `dirty.customer` and `orders.customer` turns 5 rows into 7",
    "FROM orders LEFT JOIN invoices USING (id)": "turns 5 rows into 6, because some keys are in `invoices` more than once",
    "SELECT sum(freight) FROM orders NATURAL JOIN lines": "the sum of `orders.freight` takes rows more than once. Joining `orders` to `lines` on `orders.id` and `lines.id` turns 3 rows into 7.",
    "SELECT country, count(c.customer) FROM customers c LEFT JOIN orders USING (customer) GROUP BY ALL": "4 rows into 6",
    "SELECT avg(freight) FILTER (freight > 1) FROM lines, orders WHERE lines.id = orders.id": "the avg of `orders.freight`",
    "SELECT id, price FROM orders, products": "with no condition turns 5 rows into 15, because each row is paired",
    "SELECT o.id FROM orders o JOIN products ON o.id = o.id": "5 rows into 15",
    "SELECT sum(qty), sum(paid) FROM orders JOIN lines USING (id) JOIN payments USING (id)": "to `payments`",
    "SELECT qty FROM lines JOIN orders USING (id) JOIN dirty USING (customer) JOIN products USING (product)": "`orders` to `dirty` on `orders.customer` and `dirty.customer` turns 7 rows into 12",
    "WITH d AS (FROM dirty), j AS (FROM orders JOIN d USING (customer)) SELECT id FROM j": "`orders` to `d`",
    "SELECT id FROM orders JOIN (FROM dirty WHERE label <> 'secret') USING (customer)": "to `dirty`",
    "SELECT sum(f) FROM (SELECT freight AS f FROM orders JOIN lines USING (id))": "`orders.freight`",
    "SELECT customer % 2 AS k FROM dirty; SELECT id FROM orders JOIN s1 ON customer % 2 = k": "In stage `s2`, joining `orders` to `s1`",
    "FROM orders JOIN lines USING (id); FROM s1 WHERE qty > 0; SELECT customer, sum(freight) FROM s2 GROUP BY 1": "In stage `s3`, the sum of `orders.freight`",
    "SELECT sum(freight) AS f FROM orders JOIN lines USING (id); SELECT max(f) FROM s1": "In stage `s1`",
    "FROM orders JOIN lines USING (id); SELECT sum(freight) FROM customers LEFT JOIN s1 USING (customer)": "`orders` to `lines`",
    "SELECT count(country) FROM customers JOIN orders USING (customer)": "`customers.Country`",
    "SELECT 1 AS n UNION ALL SELECT paid FROM lines JOIN payments USING (id), unnest([1, 2])": "5 rows into 10",
    "SELECT a.n FROM (SELECT 1 AS n FROM range(1000000)) a JOIN (SELECT 1 AS n FROM range(1000000)) b USING (n) LIMIT 1": "into 1,000,000,000,000",
}
SOUND = [
    "FROM orders JOIN customers USING (customer)",
    "FROM orders JOIN lines USING (id)",
    "SELECT sum(CASE WHEN country = 'DE' THEN 1 ELSE 0 END) FROM orders JOIN customers USING (customer)",
    "FROM orders JOIN lines USING (id); SELECT sum(qty) FROM customers LEFT JOIN s1 USING (customer)",
    "SELECT country, sum(freight), count(*), count(DISTINCT c.customer), max(credit) FROM customers c LEFT JOIN orders USING (customer) GROUP BY 1",
    "SELECT country, sum(qty * price) FROM customers JOIN orders USING (customer) JOIN lines USING (id) JOIN products USING (product) GROUP BY 1",
    "SELECT sum(qty * price) FROM products p, orders o, lines l WHERE p.product = l.product AND o.id = l.id",
    "SELECT product, count(o.id) FROM orders o JOIN lines USING (id) GROUP BY product",
    "SELECT sum(freight) FILTER (line = 1), sum(if(line = 1, freight, 0)) FROM orders JOIN lines USING (id)",
    "FROM orders JOIN lines USING (id); SELECT sum(freight) FROM s1 WHERE line = 1",
    "FROM orders JOIN invoices USING (id); SELECT customer, sum(number) FROM s1 GROUP BY 1",
    "FROM orders LEFT JOIN dirty d ON d.customer = orders.customer AND d.current SELECT id, label",
    "SELECT sum(freight) FROM orders JOIN dirty USING (customer) WHERE label > 'a'",
    "SELECT id, label FROM orders JOIN dirty USING (customer) QUALIFY row_number() OVER (PARTITION BY id) = 1",
    "SELECT sum(freight), sum(n) FROM orders JOIN (SELECT id, sum(qty) AS n FROM lines GROUP BY id) USING (id)",
    "SELECT sum(freight / total) FROM orders, (SELECT sum(freight) AS total FROM orders)",
    "SELECT id, price FROM orders CROSS JOIN products",
    "SELECT id, n FROM orders, range(3) r(n), unnest([id, 1]), LATERAL (SELECT qty FROM lines WHERE lines.id = orders.id)",
    "SELECT sum(qty) FROM lines SEMI JOIN payments USING (id)",
    "SELECT sum(qty) FROM lines ASOF JOIN payments p ON lines.id = p.id AND qty >= paid",
    "FROM orders WHERE id IN (SELECT id FROM lines JOIN payments USING (id))",
    "SELECT a.id FROM (SELECT NULL::INT AS id FROM lines) a JOIN (SELECT NULL::INT AS id FROM lines) b USING (id)",
]
UNMEASURABLE = [
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r, orders WHERE n < 3) FROM r",
    "SELECT id FROM orders JOIN dirty ON label::INT = id LIMIT 0",
]


@pytest.mark.parametrize("sql", FAULTY)
def test_a_join_that_multiplies_rows_is_named_once(shop, sql):
    [warning] = warnings_for(shop, sql).values()
    assert warning.code == "JOIN_MULTIPLIES_ROWS"
    assert FAULTY[sql] in warning.message
    assert "secret" not in warning.message


@pytest.mark.parametrize("sql", SOUND)
def test_a_sound_join_is_measured_and_gives_no_warning(shop, sql, caplog):
    with caplog.at_level("DEBUG", "core.pipelines"):
        assert warnings_for(shop, sql) == {}
    assert not caplog.text


@pytest.mark.parametrize("sql", UNMEASURABLE)
def test_what_cannot_be_measured_gives_no_warning_and_no_error(shop, sql):
    assert warnings_for(shop, sql) == {}


KEYS = st.lists(st.none() | st.integers(0, 3), min_size=1, max_size=6)


@settings(max_examples=30)
@given(KEYS, KEYS, st.sampled_from(["INNER", "LEFT", "RIGHT", "FULL"]))
def test_a_sum_is_warned_of_just_when_it_takes_a_row_twice(shop, left, right, side):
    a, b = (
        f"SELECT unnest({str(keys).replace('None', 'NULL')})::INT AS k, 1 AS n"
        for keys in (left, right)
    )
    found = warnings_for(shop, f"{a}; {b}; SELECT sum(s1.n) FROM s1 {side} JOIN s2 USING (k)")
    assert bool(found) == any(key is not None and right.count(key) > 1 for key in left)


def test_cancelling_is_not_swallowed(shop):
    cancellation = Cancellation()
    threading.Timer(0.5, cancellation.cancel).start()
    slow = "SELECT range AS id FROM range(1000000000000) WHERE hash(range) = 1"
    with pytest.raises(Cancelled), cancellation.applied():
        warnings_for(shop, f"{slow}; FROM orders JOIN s1 USING (id)")
