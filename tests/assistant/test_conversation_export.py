import asyncio
import random
from contextlib import suppress
from datetime import timedelta

import pytest
import yaml
from sqlmodel import update

from assistant import gate
from assistant.export import notebook
from core.catalog.tables import AuditEntry, Conversation, User
from core.datasets.lookup import require_dataset
from evals.transcript import load_case
from evals.trial import run_trial
from tests.harness import ORDERS, HttpClient, Refused, pipeline, refused
from tests.scripted_provider import call

TOTAL = pipeline("total", "SELECT sum(amount) AS amount FROM orders")
DAILY = pipeline(
    "daily",
    "SELECT dt, sum(amount) AS amount FROM orders WHERE dt = DATE '{{ run.dt }}' GROUP BY dt",
    predicate="dt = '{{ run.dt }}'",
    partition_by=["dt"],
)


@pytest.fixture
def shop(provider, server):
    server.upload("orders", ORDERS, partition_by="dt")
    return server


@pytest.fixture
def chat(shop):
    with shop.chat() as opened:
        yield opened


@pytest.fixture
def propose(provider, chat):
    def proposed(operation, **arguments):
        provider.will_call(operation, **arguments)
        return chat.say("Please.").one("proposal")

    return proposed


@pytest.fixture
def export(shop, chat, tmp_path):
    """Gives the transcript, once it has been replayed as it stands and has passed."""

    def exported():
        shop.settle()
        text = shop.call("export_conversation", id=chat.id)["transcript"]
        (path := tmp_path / "exported.yml").write_text(text, "utf-8")
        assert asyncio.run(run_trial(load_case(path), None)).faults == [], text
        return yaml.safe_load(text)

    return exported


def kinds(transcript):
    return [next(iter(step)) for step in transcript["steps"] if "reply" not in step]


def test_it_starts_and_ends_as_the_conversation_did_whatever_came_later(
    shop, chat, propose, export
):
    shop.upload("unrelated", ORDERS)
    shop.deploy(DAILY, dt="2026-10-02")
    chat.confirm(propose("deploy_changes", pipelines=[TOTAL]))
    shop.upload("orders", ORDERS, mode="append")
    shop.deploy(
        pipeline("total", "SELECT max(amount) AS amount FROM orders", on_schema_change="replace")
    )
    shop.call("delete_pipeline", name="daily")
    transcript = export()
    assert {name: len(data["rows"]) for name, data in transcript["datasets"].items()} == {
        "daily": 1,
        "orders": 4,
    }
    assert (kinds(transcript), "notes" in transcript) == (["say", "confirm"], False)
    assert [(each["sql"], each["rows"]) for each in transcript["expect"]["queries"]] == [
        ('FROM "total"', [["23.75"]])
    ]


def test_types_and_awkward_values_are_kept(shop, chat, propose, export):
    values = r"""SELECT '007' AS "zip: code", 1.10::DECIMAL(9,2) AS price, 0.1::DOUBLE + 0.2 AS d, 'nan'::DOUBLE AS n,
        9007199254740993 AS big, '' AS empty, NULL::DATE AS never, 'null' AS word, '\x00\xFF'::BLOB AS bytes,
        ' a' || chr(133) || chr(10) || chr(0) AS text, ['a,b', NULL, 'NULL', ' ''c'] AS list, {'k': 'x"y'} AS struct,
        TIMESTAMPTZ '2026-10-01 12:00:00.123456+02' AS moment, true AS "yes" """
    shop.deploy(pipeline("odd", values, sources=()))
    chat.confirm(
        propose("deploy_changes", pipelines=[pipeline("copy", "FROM odd", sources=["odd"])])
    )
    transcript = export()
    columns = shop.call("get_dataset", name="odd")["columns"]
    assert transcript["datasets"]["odd"]["columns"] == {
        each["name"]: each["type"] for each in columns
    }
    assert transcript["expect"]["queries"][0]["rows"] == shop.rows("FROM odd")


def test_a_failing_pipeline_starts_as_it_stood(shop, chat, propose, export):
    shop.deploy(pipeline("total", "SELECT max(amount::DECIMAL(4, 2)) AS amount FROM orders"))
    shop.upload("orders", "id,dt,amount\n5,2026-10-04,500.00\n", mode="append")
    shop.settle()
    chat.confirm(propose("deploy_changes", pipelines=[TOTAL]))
    assert export()["expect"]["queries"][0]["rows"] == [["523.75"]]


def test_others_edits_and_every_button_are_replayed(shop, chat, propose, export):
    shop.deploy(TOTAL)
    card = propose(
        "update_pipeline", **pipeline("total", "SELECT min(amount) AS amount FROM orders")
    )
    shop.deploy(pipeline("total", "SELECT sum(amount * 2) AS amount FROM orders"))
    chat.confirm(card)
    shop.upload("orders", "id,dt,amount\n9,2026-10-01,0.50\n", mode="overwrite_partitions")
    shop.settle()
    chat.send("propose_again", proposal_id=card["proposal_id"])
    card = chat.until("proposal").one("proposal")
    chat.until("turn_end")
    chat.send("revise", proposal_id=card["proposal_id"], arguments=TOTAL)
    chat.decline(chat.until("turn_end").one("proposal"), reason="No.")
    deletion = propose("delete_pipeline", name="total")
    chat.confirm(deletion)
    chat.send("undo", proposal_id=deletion["proposal_id"])
    chat.confirm(chat.until("turn_end").one("proposal"))
    transcript = export()
    assert transcript["expect"]["decisions"] == [
        "stale",
        "superseded",
        "declined",
        "applied",
        "applied",
    ]
    assert kinds(transcript) == [
        *("say", "meanwhile", "meanwhile", "confirm", "meanwhile", "propose_again", "revise"),
        *("decline", "say", "confirm", "undo", "confirm"),
    ]
    assert [["17.50"]] in [each["rows"] for each in transcript["expect"]["queries"]]


def test_an_earlier_version_that_is_restored_comes_along(shop, chat, propose, export):
    for amount in (1, 2, 3):
        shop.upload("orders", f"id,dt,amount\n1,2026-10-01,{amount}\n", mode="overwrite")
    chat.confirm(propose("restore_version", name="orders", version=2))
    assert [each["version"] for each in export()["datasets"]["orders"]] == [2, 4]


def test_it_ends_with_a_note_before_what_it_cannot_replay(shop, chat, propose, export):
    shop.upload("spare", ORDERS)
    chat.confirm(propose("deploy_changes", pipelines=[TOTAL]))
    [upload] = shop.call("list_audit_log", contains="spare")["changes"]
    chat.confirm(propose("undo", change_id=upload["change_id"]))
    chat.confirm(propose("delete_pipeline", name="total"))
    transcript = export()
    assert "It ends early" in transcript["notes"][-1]
    assert transcript["expect"]["pipelines"]["total"]["deployed_version"] == 1


def test_mistakes_faults_and_expired_cards_do_not_stop_a_replay(
    provider, chat, propose, export, monkeypatch
):
    provider.will_fail(500)
    chat.say("Hello?")
    chat.say("/nonsense")
    provider.will_reply(
        calls=[{"name": "query", "arguments": "{"}, call("drop_all"), call("delete_dataset")]
    )
    provider.will_reply(calls=[call("delete_dataset", name="orders")], finish="length")
    chat.say("Try.")
    with monkeypatch.context() as briefly:
        briefly.setattr(gate, "CARD_LIFETIME", timedelta(0))
        card = propose("delete_dataset", name="orders")
    chat.confirm(card)
    chat.send("propose_again", proposal_id=card["proposal_id"])
    card = chat.until("proposal").one("proposal")
    chat.until("turn_end")
    chat.confirm(card)
    assert export()["expect"]["datasets"] == []


def test_keys_and_restricted_rows_stay_out(shop, chat, propose, export):
    key = shop.call("create_key", name="robot", scope="read")["key"]
    shop.upload("tokens", f"token\n{key}\n")
    shop.call("set_dataset_restricted", name="orders", restricted=True)
    chat.say(f"{'Look in tokens. ' * 4}Is {key} or sk-unused-in-tests there?")
    chat.confirm(propose("deploy_changes", pipelines=[TOTAL]))
    shop.upload("orders", "id,dt,amount\n9,2026-10-01,0.50\n", mode="overwrite_partitions")
    chat.say("/sql FROM orders")
    text = str(export())
    assert [
        each for each in (key[:10], "sk-unused", "7.25", "23.75", "2026-10-01") if each in text
    ] == []


def test_large_data_is_cut_and_past_the_limit_refused(shop, chat, propose, export, monkeypatch):
    monkeypatch.setattr(notebook, "MAX_ROWS", 3)
    chat.confirm(propose("deploy_changes", pipelines=[TOTAL]))
    transcript = export()
    assert (len(transcript["datasets"]["orders"]["rows"]), "queries" in transcript["expect"]) == (
        3,
        False,
    )
    assert "first 3 rows" in transcript["notes"][0]
    monkeypatch.setattr(notebook, "MAX_CHARACTERS", 50)
    with refused("LIMIT_EXCEEDED"):
        export()


def test_what_is_no_longer_known_is_refused(shop, chat, export):
    with refused("CANNOT_EXPORT"):
        export()
    chat.say("What is in orders?")
    shop.upload("orders", ORDERS, mode="overwrite")
    with shop.workspace.catalog.write() as transaction:
        require_dataset(transaction, "orders").oldest_version = 2
    with refused("VERSION_NOT_KEPT"):
        export()
    with shop.workspace.catalog.write() as transaction:
        transaction.exec(update(AuditEntry).values(reversal=None))
    with refused("CANNOT_EXPORT", "0.1"):
        export()


def test_only_its_owner_can_export_it(shop, provider, chat):
    provider.will_call("export_conversation", id=chat.id)
    assert "error" in chat.say("Export this.").one("tool")
    with refused("FORBIDDEN"):
        key = shop.call("create_key", name="robot", scope="write")["key"]
        HttpClient(shop.url, key).call("export_conversation", id=chat.id)
    with shop.workspace.catalog.write() as transaction:
        transaction.add(other := User(name="other"))
        transaction.flush()
        transaction.exec(update(Conversation).values(owner_id=other.id))
    with refused("CONVERSATION_NOT_FOUND"):
        shop.call("export_conversation", id=chat.id)


def random_change(pick, applied):
    name, source = pick.choice([("a", "orders"), ("b", "a"), ("c", "orders")])
    sql = f"SELECT id, dt, amount + {pick.randrange(9)} AS amount FROM {source}"
    definition = pipeline(name, sql, sources=[source])
    day = {"run": {"dt": f"2026-10-0{pick.randint(1, 3)}"}}
    return pick.choice(
        [
            *[("deploy_changes", {"pipelines": [definition]})] * 3,
            ("deploy_changes", {"pipelines": [DAILY], "initial_run_context": day}),
            ("create_pipeline", definition),
            ("update_pipeline", definition),
            ("deploy_pipeline", {"name": name}),
            ("roll_back_pipeline", {"name": name, "version": pick.randint(1, 2)}),
            ("set_pipeline_enabled", {"name": name, "enabled": pick.random() < 0.5}),
            ("delete_pipeline", {"name": name}),
            ("delete_dataset", {"name": name}),
            ("restore_dataset", {"name": name}),
            (
                "restore_version",
                {"name": pick.choice(["orders", name]), "version": pick.randint(1, 3)},
            ),
            ("undo", {"change_id": applied[-1]}),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.sampled(2)
def test_a_random_conversation_replays(shop, provider, chat, export, seed):
    pick, applied, waiting = random.Random(seed), [1], []

    def outside():
        row = f"id,dt,amount\n{pick.randrange(9)},2026-10-0{pick.randint(1, 4)},{pick.randrange(99)}.25\n"
        operation, arguments = random_change(pick, applied)
        with suppress(Refused):
            if pick.random() < 0.4 or operation == "undo":
                shop.upload(
                    "orders", row, mode=pick.choice(["append", "overwrite", "overwrite_partitions"])
                )
            elif pick.random() < 0.2:
                shop.call("start_run", pipeline="a")
            else:
                shop.call(operation, **arguments)

    shop.deploy(pipeline("a", "FROM orders"))
    for turn in range(24):
        shop.settle()
        if turn < 4 or pick.random() < 0.25:
            outside()
        elif waiting and pick.random() < 0.7:
            card = waiting.pop(pick.randrange(len(waiting)))
            frames = chat.confirm(card) if pick.random() < 0.85 else chat.decline(card)
            applied += [each["change_id"] for each in frames.of("decision") if "change_id" in each]
        else:
            operation, arguments = random_change(pick, applied)
            provider.will_call(operation, **arguments)
            waiting += chat.say("Look at orders, and go on.").of("proposal")
    assert export()["expect"]["datasets"]
