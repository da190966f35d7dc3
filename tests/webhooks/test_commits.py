"""What a batch does to the dataset, its pipelines and the idempotency keys."""

import asyncio
from datetime import timedelta

import pytest
from sqlmodel import select

from core.catalog.tables import now
from core.sources.webhooks import batch, queue, receipts
from core.sources.webhooks.tables import WebhookReceipt, feeding
from tests.harness import ORDERS, pipeline, refused
from tests.webhooks.conftest import RECEIVED, Feed


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something once, between the writing of a batch's files and its commit."""

    def arrange(action):
        write_rows = batch.write_rows

        def interrupted(*arguments):
            monkeypatch.setattr(batch, "write_rows", write_rows)
            action()
            return write_rows(*arguments)

        monkeypatch.setattr(batch, "write_rows", interrupted)

    return arrange


def test_each_day_is_a_partition_that_triggers_its_run(engine):
    feed = Feed(engine, "clicks", partition_by_day=True)
    sql = "SELECT _received_date, count(*) AS n FROM clicks WHERE _received_date = '{{ run._received_date }}' GROUP BY ALL"
    daily = pipeline(
        "daily", sql, ["clicks"], predicate="_received_date = '{{ run._received_date }}'"
    )
    engine.deploy(daily, _received_date="2026-10-03")
    feed.batch("{}", "{}")
    feed.batch("{}", received=RECEIVED + timedelta(days=1))
    engine.settle()
    assert engine.rows("FROM daily ORDER BY 1") == [["2026-10-03", 2], ["2026-10-04", 1]]


def test_an_uploaded_dataset_keeps_its_types_and_partitions(engine):
    engine.upload("orders", ORDERS, partition_by="dt")
    with refused("SCHEMA_MISMATCH", "_received_date"):
        Feed(engine, "orders", partition_by_day=True)
    feed, files = Feed(engine, "orders"), engine.files()
    answers = feed.batch(
        '{"ID": 5, "dt": "2026-10-04", "amount": 2}', '{"id": 6, "dt": "never"}', '{"id": 7}'
    )
    assert (answers[1].code, "`dt`" in answers[1].message) == ("VALUE_DOES_NOT_FIT", True)
    assert len(engine.files() - files) == 2
    assert engine.rows("SELECT id, dt, amount FROM orders WHERE id > 4 ORDER BY id") == [
        [5, "2026-10-04", "2.00"],
        [7, None, None],
    ]
    with engine.workspace.catalog.read() as session:
        assert (feeding(session, "orders"), feeding(session, "other")) == ([feed.hook.name], [])


def test_lists_and_structs_take_what_fits_them(engine):
    engine.upload("orders", ORDERS)
    sql = "SELECT [{'sku': 'a', 'price': 1.50}] AS lines, 1::TINYINT AS n, MAP {'k': 1} AS m"
    engine.deploy(pipeline("nested", sql))
    engine.call("delete_pipeline", name="nested")
    feed = Feed(engine, "nested")
    misfits = ['[{"price":0.125}]', '[{"new":1}]', '{"sku":"c"}']
    feed.send(
        '{"lines": [{"price": 2.5}, null], "n": 300}', *(f'{{"lines": {each}}}' for each in misfits)
    )
    table = feed.table()
    assert table["lines"][1][1:] == [[{"sku": None, "price": "2.50"}, None], None, None, None]
    assert table["lines__text"][1] == [None, None, *misfits]
    assert table["n"] == ("BIGINT", [1, 300, None, None, None])


def test_a_number_does_not_replace_a_list_of_numbers(engine):
    engine.upload("prices", '{"all": [1.25, 2.5]}')
    feed = Feed(engine, "prices")
    feed.send('{"all": 1.5}')
    assert feed.table() == {
        "all": ("DECIMAL(18,2)[]", [["1.25", "2.50"], None]),
        "all__text": ("VARCHAR", [None, "1.5"]),
    }


def test_events_follow_on_from_an_uploaded_json_file(engine):
    event = '{"id": 1, "amount": 19.90, "at": "2026-10-03T08:00:00Z", "by": {"tags": ["a"]}}'
    engine.upload("history", event)
    feed = Feed(engine, "history")
    assert feed.send(event)["notes"] == []
    assert [uploaded == sent for _, (uploaded, sent) in feed.table().values()] == [True] * 4


def test_a_request_that_fails_the_write_fails_alone(engine):
    engine.upload("wide", "n\n0\n", partition_by="n")
    many = "".join(f'{{"n": {n}}}' for n in range(10_001))
    answers = Feed(engine, "wide").batch('{"n": -1}', many, '{"n": -2}')
    assert answers[1].code == "LIMIT_EXCEEDED"
    assert engine.rows("SELECT n FROM wide ORDER BY n") == [[-2], [-1], [0]]


def test_a_dataset_that_a_pipeline_produces_cannot_be_fed(engine):
    engine.upload("orders", ORDERS)
    engine.deploy(pipeline("copy", "FROM orders"))
    with refused("DATASET_HAS_PRODUCER"):
        Feed(engine, "copy")


def test_the_commit_checks_the_producer_again(engine, meanwhile):
    engine.upload("orders", ORDERS)
    engine.save(pipeline("copy", "FROM orders"))
    feed, files = Feed(engine, "events"), engine.files()

    def take_over():
        with engine.workspace.catalog.write() as transaction:
            transaction.connection().exec_driver_sql("UPDATE pipeline SET produces = 'events'")

    meanwhile(take_over)
    assert feed.batch('{"a": 1}')[0].code == "DATASET_HAS_PRODUCER"
    assert (feed.version, engine.files()) == (1, files)


def test_a_deleted_webhook_commits_nothing(feed, meanwhile):
    meanwhile(lambda: feed.engine.call("delete_webhook", name=feed.hook.name))
    assert feed.batch('{"a": 1}')[0].code == "UNAUTHENTICATED"
    assert feed.version == 1


def test_a_batch_is_typed_again_if_another_write_came_first(feed, meanwhile):
    feed.send('{"a": null}')
    meanwhile(lambda: feed.send('{"a": "x"}'))
    feed.send('{"a": 1}')
    assert feed.table() == {"a": ("VARCHAR", [None, "x", "1"])}


def test_a_streak_sees_what_was_written_between_its_batches(feed):
    streak = batch.Streak()
    feed.batch('{"a": "x"}', streak=streak)
    feed.batch('{"a": "y"}', streak=streak)
    feed.send('{"b": true}')
    feed.batch('{"a": 1, "b": "maybe"}', streak=streak)
    assert feed.table() == {
        "a": ("VARCHAR", ["x", "y", None, "1"]),
        "b": ("BOOLEAN", [None, None, True, None]),
        "b__text": ("VARCHAR", [None, None, None, "maybe"]),
    }


@pytest.mark.parametrize("body", ['{"a": 2}', "[]"])
def test_a_streak_ends_with_its_webhook(feed, body):
    streak = batch.Streak()
    feed.batch('{"a": 1}', streak=streak)
    feed.engine.call("delete_webhook", name=feed.hook.name)
    assert feed.batch(body, streak=streak)[0].code == "UNAUTHENTICATED"
    assert feed.table() == {"a": ("BIGINT", [1])}


def test_a_full_disk_asks_the_sender_to_try_again(feed, meanwhile):
    def fail():
        raise OSError(28, "No space left on device")

    meanwhile(fail)
    assert feed.batch('{"a": 1}', key="k")[0].code == "WEBHOOK_UNAVAILABLE"
    assert feed.batch('{"a": 1}', key="k")[0]["rows"] == 1
    assert feed.table() == {"a": ("BIGINT", [1])}


def test_a_key_adds_its_events_once(feed):
    refusal, first, again, other = feed.batch("{", '{"a": 1}', '{"a": 1}', '{"a": 2}', key="k")
    assert (refusal.code, other.code) == ("INVALID_EVENTS", "IDEMPOTENCY_KEY_REUSED")
    assert [first] == [again] == feed.batch('{"a": 1}', key="k")
    assert feed.version == 2
    Feed(feed.engine, feed.dataset).batch('{"a": 3}', key="k")
    assert feed.table() == {"a": ("BIGINT", [1, 3])}


def test_keys_expire_and_are_cleaned(engine, monkeypatch):
    feed, later = Feed(engine), now() + receipts.KEY_LIFETIME + timedelta(minutes=1)
    feed.batch('{"a": 1}', key="used again")
    feed.batch('{"a": 2}', key="forgotten")
    monkeypatch.setattr(receipts, "now", lambda: later)
    feed.batch('{"a": 3}', key="used again")
    next_look = receipts.forget_expired_keys(engine.workspace.catalog, later + timedelta(hours=1))
    assert next_look == later + receipts.KEY_LIFETIME
    with engine.workspace.catalog.read() as session:
        assert session.exec(select(WebhookReceipt.key)).all() == ["used again"]
    assert feed.table() == {"a": ("BIGINT", [1, 2, 3])}


def test_senders_that_wait_for_answers_share_each_version(feed, monkeypatch):
    monkeypatch.setattr(queue, "LONGEST_WAIT_SECONDS", 30)

    async def send_all():
        commits = queue.CommitQueue(feed.engine.workspace)

        async def sender(number):
            for _ in range(3):
                await commits.deliver(batch.Delivery(feed.hook, b'{"a": 1}', None, RECEIVED))
                await asyncio.sleep(number / 1000)

        await asyncio.gather(*map(sender, range(20)))

    asyncio.run(send_all())
    assert (len(feed.table()["a"][1]), feed.version) == (60, 4)
