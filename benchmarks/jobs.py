"""The tables and the SQL that every tool is given. Peers import this, so it needs no packages."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

MONEY = "DECIMAL(18,2)"


@dataclass(frozen=True)
class Source:
    name: str
    columns: dict[str, str]

    def csv(self, inputs: Path) -> Path:
        return inputs / f"{self.name}.csv"

    def scan(self, inputs: Path) -> str:
        """Peers are told the types, which spares them the detection that an upload pays for."""
        options = f"columns = {self.columns}, header = true, auto_detect = false"
        return f"read_csv({literal(self.csv(inputs))}, {options})"

    def load(self, inputs: Path) -> str:
        return f"CREATE OR REPLACE TABLE {self.name} AS SELECT * FROM {self.scan(inputs)}"


def literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


SALES = Source("sales", {"id": "BIGINT", "region": "VARCHAR", "amount": MONEY})
ORDERS = Source(
    "orders",
    {
        "o_orderkey": "BIGINT",
        "o_custkey": "BIGINT",
        "o_orderstatus": "VARCHAR",
        "o_totalprice": MONEY,
        "o_orderdate": "DATE",
        "o_orderpriority": "VARCHAR",
        "o_clerk": "VARCHAR",
        "o_shippriority": "BIGINT",
        "o_comment": "VARCHAR",
    },
)
LINEITEM = Source(
    "lineitem",
    {
        **dict.fromkeys(["l_orderkey", "l_partkey", "l_suppkey", "l_linenumber"], "BIGINT"),
        "l_quantity": "BIGINT",
        **dict.fromkeys(["l_extendedprice", "l_discount", "l_tax"], MONEY),
        **dict.fromkeys(["l_returnflag", "l_linestatus"], "VARCHAR"),
        **dict.fromkeys(["l_shipdate", "l_commitdate", "l_receiptdate"], "DATE"),
        **dict.fromkeys(["l_shipinstruct", "l_shipmode", "l_comment"], "VARCHAR"),
    },
)
YEAR_OF_ORDERS = Source(
    "year_of_orders",
    {"dt" if name == "o_orderdate" else name: kind for name, kind in ORDERS.columns.items()},
)
PURCHASES = Source(
    "purchases",
    {
        "id": "BIGINT",
        "customer_id": "BIGINT",
        "customer": "VARCHAR",
        "country": "VARCHAR",
        "product": "VARCHAR",
        "status": "VARCHAR",
        "ordered_on": "DATE",
        "updated_at": "TIMESTAMP",
        "quantity": "BIGINT",
        "amount": MONEY,
        "note": "VARCHAR",
    },
)
MANY_PURCHASES = replace(PURCHASES, name="many_purchases")
LOAD_ROWS = 1_000_000
DATABASE_FILE = "database.json"  # says how to reach the source of syncs

EVENTS_FILE = "events.jsonl"
CONNECTIONS = (16, 32, 64, 256)
EVENTS_PER_BURST = 10_000

VERSIONS, ROWS_PER_VERSION, COMMITS_PER_STEP = 10_000, 100, 5

DAYS = [date(1995, 1, 1) + timedelta(days) for days in range(365)]
DAY_AFTER = DAYS[-1] + timedelta(1)

# Every scenario ends in a table of this name.
RESULT = "result"


@dataclass(frozen=True)
class Link:
    name: str
    source: str
    columns: str

    def sql(self, source: str | None = None) -> str:
        return f"SELECT {self.columns} FROM {source or self.source}"


CHAIN = [
    Link("cleaned", SALES.name, "id, upper(region) AS region, amount"),
    Link("doubled", "cleaned", "id, region, amount * 2 AS amount"),
    Link(RESULT, "doubled", "id, region, amount, amount > 500 AS is_large"),
]


def edited_sql(step: int) -> str:
    return f"SELECT id, region, amount + {step} AS amount FROM {SALES.name}"


def daily_sql(condition: str, source: str = YEAR_OF_ORDERS.name) -> str:
    return (
        "SELECT dt, o_orderpriority, count(*) AS orders, sum(o_totalprice) AS revenue "
        f"FROM {source} WHERE {condition} GROUP BY dt, o_orderpriority"
    )


def join_sql(step: int) -> str:
    return (
        "SELECT l_orderkey, l_linenumber, o_custkey, o_orderdate, o_orderpriority, "
        f"l_quantity + {step} AS quantity, l_extendedprice * (1 - l_discount) AS revenue "
        f"FROM {LINEITEM.name} JOIN {ORDERS.name} ON l_orderkey = o_orderkey"
    )


def digest_sql(table: str) -> str:
    """Covers every cell, in any row order. MD5, since `hash` may differ between DuckDB versions."""
    row = "md5_number_lower(concat_ws('|', *COLUMNS(*)))"
    return f"SELECT count(*) || ' rows, checksum ' || coalesce(sum({row}), 0) FROM {table}"


def digest_of_union(digests: Iterable[str]) -> str:
    """Counts and checksums add up, so rows that many steps share are read only once."""
    counts, checksums = zip(*(each.split(" rows, checksum ") for each in digests), strict=True)
    return f"{sum(map(int, counts))} rows, checksum {sum(map(int, checksums))}"
