"""Checking SQL and pipelines as they are typed."""

import pytest

from tests.harness import ORDERS, SLOW_SQL, pipeline, refused


@pytest.fixture
def orders(engine):
    engine.upload("orders", ORDERS, partition_by="dt")
    return engine


def marked(sql, found):
    return found["fault"] and sql[found["fault"]["start"] : found["fault"]["end"]]


def test_a_fault_is_marked_at_its_place(orders):
    cases = {
        "SELECT 'é日🙂', amont FROM orders;": "amont",
        "SELECT id\nFROM orders wher x y": "x",
        "SELECT nope(id) FROM orders": "nope(id)",
        "SELECT * FROM Ordrs": "Ordrs",
        "FROM read_csv('x.csv')": "read_csv",
        "DROP TABLE orders": "DROP TABLE orders",
        "SELECT to_char(dt, '%Y') FROM orders -- fine": None,
        "DESCRIBE orders": None,
        SLOW_SQL: None,
    }
    assert {sql: marked(sql, orders.call("check_query", sql=sql)) for sql in cases} == cases


def test_a_run_value_of_any_type_is_no_fault_and_moves_no_mark(orders):
    cases = {
        "FROM orders WHERE dt = DATE '{{ run.dt }}' AND amont > 1": "amont",
        "FROM orders WHERE dt = DATE {{ run.dt }} AND amont > 1": "amont",
        "SELECT dt + INTERVAL {{ run.n }} DAY FROM orders LIMIT {{ run.n }}": None,
        "SELECT date_trunc('{{ run.unit }}', dt), upper({{ run.text }}) FROM orders": None,
        "FROM range('{{ run.n }}'::INT)": None,
        "SELECT {{ run.dt | upper }}": "{{ run.dt | upper }}",
        "SELECT id, 1 AS ID FROM orders": "SELECT id, 1 AS ID FROM orders",
    }
    checked = {sql: orders.call("check_pipeline", draft=pipeline("p", sql)) for sql in cases}
    assert {sql: marked(sql, found["stages"][0]) for sql, found in checked.items()} == cases


def test_a_type_that_sql_cannot_spell_is_no_fault_of_the_next_stage(orders):
    stages = [
        {"name": "a", "sql": "SELECT sum(id) EXPORT_STATE AS state FROM orders"},
        {"name": "b", "sql": "SELECT finalize(state) AS total FROM a"},
    ]
    found = orders.call("check_pipeline", draft=pipeline("p", "", stages=stages))
    assert [each["fault"] for each in found["stages"]] == [None, None]


def test_an_unfinished_draft_still_gives_columns_values_and_warnings(orders):
    draft = {
        "name": "",
        "sources": [{"dataset": "orders", "alias": "O"}, {"dataset": "ordrs"}],
        "stages": [
            {"name": "a", "sql": "SELECT id AS n FROM o"},
            {"name": "b", "sql": "SELECT nope FROM a"},
            {"name": "c", "sql": "SELECT anything FROM b"},
            {"name": "d", "sql": "FROM a WHERE n = {{ run.n }}"},
        ],
        "destination": {"dataset": "out", "partition_by": ["m"], "predicate": "x = {{ run.x }}"},
        "checks": [{"type": "unique"}],
    }
    found = orders.call("check_pipeline", draft=draft)

    assert [each["path"] for each in found["problems"]] == [
        ["name"],
        ["checks", 0],
        ["sources", 1, "dataset"],
        ["destination", "partition_by"],
        ["destination", "predicate"],
    ]
    assert [bool(each["fault"]) for each in found["stages"]] == [False, True, False, False]
    assert found["stages"][3]["columns"] == [{"name": "n", "type": "BIGINT"}]
    assert [each["run_values"] for each in found["stages"]] == [[], [], [], ["n"]]
    assert found["run_values"] == ["n", "x"]
    assert found["sources"][0]["event_fields"] == {"dt": "{{ source.partition.values.dt }}"}
    assert found["sources"][0]["warning"]["message"] == (
        "Source `o` cannot satisfy run context: missing required values: run.n, run.x"
    )


def test_a_draft_says_what_deploy_would_refuse(orders):
    found = orders.call("check_pipeline", draft=pipeline("p", "FROM orders", mode="upsert"))
    assert found["deploy_problem"]["code"] == "UPSERT_NEEDS_KEY"


def test_deploy_refuses_a_version_that_its_caller_has_not_seen(orders):
    orders.save(pipeline("p", "FROM orders"))
    orders.save(pipeline("p", "FROM orders LIMIT 1"))
    with refused("STALE", "Working version 2"):
        orders.call("deploy_pipeline", name="p", expected_version=1)
    assert orders.call("deploy_pipeline", name="p", expected_version=2)["deployed_version"] == 2
