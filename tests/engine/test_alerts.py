import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import respx

from core.alerts import delivery
from core.alerts.overdue import flag_overdue
from core.catalog.tables import now
from tests.harness import ORDERS, eventually, pipeline

HOOK = "http://127.0.0.1:9/hook/secret-part"


@pytest.fixture
def hook(engine, monkeypatch):
    monkeypatch.setattr(delivery, "QUIET_SECONDS", 0)
    monkeypatch.setattr(delivery, "RETRY_SECONDS", (0.05,))
    engine.call("set_alert_url", url=HOOK)
    with respx.mock:
        yield respx.post(HOOK)


def failing(engine):
    engine.upload("t", "shop,email\nok,fine\n", partition_by="shop")
    check = [{"type": "condition", "sql": "email = 'fine'"}]
    engine.deploy(
        pipeline(
            "p",
            "FROM t WHERE shop = {{ run.shop }}",
            ["t"],
            predicate="shop = {{ run.shop }}",
            checks=check,
        ),
        shop="ok",
    )
    engine.upload("t", "shop,email\n<!channel>,private@example.com\n", mode="append")
    engine.settle()


def test_a_failed_check_is_sent_as_text_and_without_its_rows(engine, hook):
    failing(engine)
    body = json.loads(eventually(lambda: hook.calls)[0].request.content)
    assert (
        body["text"]
        == 'Run 2 of pipeline p for shop = "&lt;!channel&gt;" failed with CHECK_FAILED.'
    )
    assert body["attachments"][0]["content"]["body"][0]["inlines"][0]["text"].startswith("Run 2")
    assert "private@" not in str(body)
    assert "private@" in engine.call("list_alerts")["alerts"][0]["detail"]
    assert b"secret-part" not in b"".join(
        path.read_bytes() for path in engine.settings.data.glob("catalog.db*")
    )


def test_an_alert_stays_until_the_same_values_succeed_or_it_is_dismissed(engine):
    failing(engine)
    engine.run("p", shop="ok")
    engine.run("p", shop="<!channel>")
    assert engine.call("list_alerts")["total"] == 1
    engine.call("dismiss_alerts", kind="failed_run", subject="p")
    assert engine.call("list_alerts")["total"] == 0
    engine.run("p", shop="<!channel>")
    engine.upload("t", "shop,email\nok,fine\n", mode="overwrite")
    engine.settle()
    assert engine.call("list_alerts")["total"] == 0


def test_delivery_is_retried_and_then_says_why_it_failed(engine, hook):
    hook.side_effect = [httpx.ConnectError(HOOK), httpx.Response(500)]
    failing(engine)
    eventually(
        lambda: engine.call("list_alerts")["alerts"][0]["send_error"] == "The URL answered 500."
    )
    assert hook.call_count == 2


def test_many_alerts_make_one_short_message():
    assert delivery.message([f"Run {n} failed." for n in range(365)])["text"].splitlines()[-2:] == [
        "Run 9 failed.",
        "And 355 more.",
    ]


def test_a_dataset_is_overdue_when_a_deadline_passes_without_a_write(engine, hook):
    engine.upload("orders", ORDERS)
    engine.call("expect_updates", name="orders", update_by={"cron": "0 0 1 1 *"})
    first, second = (datetime(now().year + years, 1, 1, tzinfo=UTC) for years in (1, 2))
    assert flag_overdue(engine.workspace.catalog, first) == second
    assert engine.call("list_alerts")["total"] == 0

    flag_overdue(engine.workspace.catalog, second + timedelta(minutes=5))
    assert (
        datetime.fromisoformat(engine.call("get_dataset", name="orders")["overdue_since"]) == second
    )
    assert b"orders expected an update" in eventually(lambda: hook.calls)[0].request.content

    engine.upload("orders", ORDERS, mode="append")
    assert (
        engine.call("list_alerts")["total"],
        engine.call("get_dataset", name="orders")["overdue_since"],
    ) == (0, None)
