from dataclasses import replace

import pytest

from assistant.service import OPERATIONS
from core.operations.basis import Stale
from core.operations.definition import Context, Door
from tests.harness import ORDERS, refused


def in_chat(engine, name, /, **arguments):
    context = Context(engine.workspace, replace(engine.context.caller, door=Door.CHAT))
    return OPERATIONS[name].function(context, OPERATIONS[name].parse(arguments))


def test_what_is_left_out_stays_and_later_writes_keep_it(engine):
    engine.upload("orders", ORDERS)
    money = [{"name": "AMOUNT", "description": "Euros"}, {"name": "dt", "description": "Day"}]
    engine.call("describe_dataset", name="orders", tier="gold", description="Sales", columns=money)
    engine.call("describe_dataset", name="orders", columns=[{"name": "dt", "description": ""}])
    engine.upload("orders", ORDERS, mode="overwrite")
    details = engine.call("get_dataset", name="orders")
    assert (details["tier"], details["description"], details["version"]) == ("Gold", "Sales", 2)
    assert details["column_descriptions"] == {"amount": "Euros"}
    assert details["columns"][0] == {"name": "id", "type": "BIGINT"}
    engine.upload("orders", "id\n1\n", mode="replace")
    assert engine.call("get_dataset", name="orders")["column_descriptions"] == {}


def test_bad_descriptions_are_refused(engine):
    engine.upload("orders", ORDERS)
    with refused("COLUMN_NOT_FOUND", "`amount`"):
        engine.call(
            "describe_dataset", name="orders", columns=[{"name": "amont", "description": "x"}]
        )
    for arguments in ({}, {"tier": "Platinum"}, {"description": "x" * 2001}):
        with refused("INVALID_ARGUMENTS"):
            engine.call("describe_dataset", name="orders", **arguments)


def test_a_card_never_replaces_words_that_it_did_not_show(engine):
    engine.upload("orders", ORDERS)
    plan = in_chat(engine, "describe_dataset", name="orders", description="Sales", tier="Silver")
    assert plan.preview.consequences == [
        "Its tier changes from Bronze to Silver.",
        "Its description becomes “Sales”.",
    ]
    engine.call("describe_dataset", name="orders", description="Returns")
    with pytest.raises(Stale), engine.workspace.catalog.write() as transaction:
        OPERATIONS["describe_dataset"].apply(transaction, plan, Door.CHAT)


def test_search_looks_in_names_then_descriptions_then_columns(engine, monkeypatch):
    for name, header in {
        "a": "net_revenue",
        "b": "x",
        "c": "y",
        "d": "z",
        "revenue_eu": "x",
        "revenue": "x",
    }.items():
        engine.upload(name, f"{header}\n1\n")
    engine.call("describe_dataset", name="b", description="Monthly REVENUE " * 50, tier="Gold")
    engine.call("describe_dataset", name="c", columns=[{"name": "y", "description": "Revenue"}])

    def names(**arguments):
        return [each["name"] for each in engine.call("list_datasets", **arguments)["datasets"]]

    assert names(contains="Revenue") == ["revenue", "revenue_eu", "b", "a", "c"]
    assert names(contains="revenue monthly") == names(tier="Gold") == ["b"]
    found = engine.call("list_datasets", contains="revenue", limit=4)
    assert (found["total"], found["datasets"][-1]["matching_columns"]) == (5, ["net_revenue"])
    assert len(found["datasets"][2]["description"]) == 121
    monkeypatch.setattr("core.datasets.listing._LISTED_IN_CHAT", 2)
    assert (len(in_chat(engine, "list_datasets").datasets), len(names())) == (2, 6)
