"""Webhooks as a sender meets them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import pytest

from core.sources.webhooks import admission
from tests.faults.processes import serving
from tests.harness import ADMIN_KEY, HttpClient, Served, eventually, pipeline, refused


@pytest.fixture
def hook(server):
    return server.call("create_webhook", name="shop", dataset="events")


def post(server, path, body, secret=None, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    if secret:
        headers["Authorization"] = f"Bearer {secret}"
    return server.http.post(path, content=body, headers=headers)


def code_of(response):
    return response.status_code, response.json()["error"]["code"]


def test_events_can_be_queried_once_they_are_answered(server, hook):
    bodies = ['{\n "n": 1\n}', '[{"n": 2}, {"n": 3}]', '\ufeff{"n": 4}\r\n\n{"n": 5}\n', "[]"]
    for body, rows, total in zip(bodies, [1, 2, 2, 0], [1, 3, 5, 5], strict=True):
        answer = post(server, hook["path"], body, hook["secret"])
        assert answer.json() == {"dataset": "events", "rows": rows, "notes": []}
        assert server.rows("SELECT count(n) FROM events") == [[total]]
    assert post(server, hook["path_with_secret"], '{"n": 6}').status_code == 200
    assert code_of(post(server, hook["path_with_secret"], b'{"n": "\xff"}')) == (
        400,
        "INVALID_EVENTS",
    )


def test_only_the_current_secret_opens_a_webhook(server, hook):
    other = server.call("create_webhook", name="other", dataset="events")
    rotated = server.call("rotate_webhook_secret", name="shop")
    assert post(server, "/hooks/shop", "{}", rotated["secret"]).status_code == 200
    wrong = [
        post(server, "/hooks/shop", "{}", each)
        for each in (hook["secret"], other["secret"], ADMIN_KEY)
    ]
    wrong += [
        post(server, path, "{}") for path in ("/hooks/none", "/hooks/", hook["path_with_secret"])
    ]
    server.call("delete_webhook", name="shop")
    wrong.append(post(server, rotated["path_with_secret"], "{}"))
    assert {(each.status_code, each.text) for each in wrong} == {(401, wrong[0].text)}
    assert server.rows("SELECT count(*) FROM events") == [[1]]
    with refused("UNAUTHENTICATED"):
        HttpClient(server.url, other["secret"]).rows("FROM events")


def test_people_manage_webhooks_and_no_secret_is_stored(server, hook):
    [listed] = server.call("list_webhooks")["webhooks"]
    assert (listed["name"], listed["dataset"], listed["path"]) == ("shop", "events", "/hooks/shop")
    for path in server.settings.data.glob("catalog.db*"):
        assert hook["secret"].encode() not in path.read_bytes()
    with refused("NAME_TAKEN"):
        server.call("create_webhook", name="shop", dataset="more")
    with refused("WEBHOOK_NOT_FOUND", "`shop`"):
        server.call("delete_webhook", name="shops")
    agent = HttpClient(server.url, server.call("create_key", name="k", scope="write")["key"])
    with refused("FORBIDDEN"):
        agent.call("rotate_webhook_secret", name="shop")


def test_a_repeat_gets_the_same_answer_at_once_or_after_a_restart(server, hook):
    def send(body):
        return post(server, hook["path_with_secret"], body, key="order-1")

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(send, ['{"n": 1}'] * 16))
    server.restart()
    answers.append(send('{"n": 1}'))
    assert {(each.status_code, each.text) for each in answers} == {(200, answers[0].text)}
    assert code_of(send('{"n": 2}')) == (422, "IDEMPOTENCY_KEY_REUSED")
    assert server.rows("SELECT n FROM events") == [[1]]


def test_limits_of_size_and_memory(server, hook, monkeypatch):
    path, large = hook["path_with_secret"], '{"text": "' + "x" * 100_000 + '"}'
    assert code_of(post(server, path, b" " * 10_000_001)) == (413, "LIMIT_EXCEEDED")
    assert code_of(post(server, path, iter([b" " * 10**6] * 11))) == (413, "LIMIT_EXCEEDED")
    assert code_of(post(server, path, "{}", key="k" * 256)) == (413, "LIMIT_EXCEEDED")
    monkeypatch.setattr(admission, "MAX_WAITING_BYTES", 150_000)
    busy = post(server, path, large * 2)
    assert (code_of(busy), busy.headers["Retry-After"]) == ((503, "WEBHOOK_UNAVAILABLE"), "1")
    assert [post(server, path, large).status_code for _ in range(2)] == [200, 200]


def test_the_rate_is_limited_and_wrong_secrets_use_none_of_it(tmp_path):
    with Served(tmp_path, webhook_rate=1) as server:
        path = server.call("create_webhook", name="shop", dataset="events")["path_with_secret"]
        assert post(server, f"{path}x", "{}").status_code == 401
        answers = [post(server, path, "{}") for _ in range(10)]
        limited = [each for each in answers if each.status_code != 200]
        assert answers[0].status_code == 200
        assert {(code_of(each), each.headers["Retry-After"]) for each in limited} == {
            ((429, "RATE_LIMITED"), "1")
        }
        assert server.rows("SELECT count(*) FROM events") == [[10 - len(limited)]]


def test_a_kill_loses_nothing_that_was_acknowledged_and_retries_add_nothing_twice(tmp_path):
    numbers, sent, acknowledged = count(), set(), set()

    def send(server, number):
        sent.add(number)
        post(server, path, f'{{"n": {number}}}', key=str(number)).raise_for_status()
        acknowledged.add(number)

    def keep_sending(server):
        with suppress(httpx.TransportError):
            while True:
                send(server, next(numbers))

    with serving(tmp_path) as server:
        path = server.call("create_webhook", name="shop", dataset="events")["path_with_secret"]
        send(server, next(numbers))
        server.deploy(pipeline("total", "SELECT count(n) AS n FROM events", ["events"]))
        senders = [threading.Thread(target=keep_sending, args=[server]) for _ in range(12)]
        for sender in senders:
            sender.start()
        eventually(lambda: len(acknowledged) > 200, 60)
        server.kill()
        for sender in senders:
            sender.join()
    with serving(tmp_path) as server:
        assert acknowledged <= {n for [n] in server.rows("SELECT n FROM events")}
        for number in sent - acknowledged:
            send(server, number)
        assert server.rows("SELECT n FROM events ORDER BY n") == [[n] for n in sorted(sent)]
        server.settle()
        assert server.rows("FROM total") == [[len(sent)]]
