"""What one server learns or refuses, the other does too."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from websockets import ConnectionClosed

from core.sources.webhooks import batch
from core.sources.webhooks.admission import Admission
from core.sources.webhooks.queue import LONGEST_WAIT_SECONDS
from tests.harness import HttpClient, Served
from tests.people.team import attempt, join
from web.socket_watch import SIGNED_OUT


def test_two_new_servers_start_at_once_and_share_their_people(tmp_path, shared, postgres):
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        new = [Served(tmp_path / "data", catalog_url=postgres.url) for _ in range(2)]
        servers = first, second = list(threads.map(stack.enter_context, new))
        assert [each["name"] for each in second.call("list_users")["users"]] == ["admin"]
        first.call("set_model", model="openai/one", api_key="sk-one")
        assert second.call("get_model")["model"] == "openai/one"

        with HttpClient(second.url, join(first, "sam", "editor").key).chat() as chat:
            tried = [attempt(servers[n % 2], "sam", "wrong").status_code for n in range(7)]
            assert tried == [401] * 5 + [429] * 2
            first.call("delete_user", name="sam")
            with pytest.raises(ConnectionClosed) as closed:
                chat.socket.recv(timeout=10)
        assert closed.value.rcvd.code == SIGNED_OUT


def test_webhooks_hold_on_a_server_that_has_not_heard_yet(tmp_path, shared, monkeypatch):
    def post(server, secret, body, **headers):
        headers["Authorization"] = f"Bearer {secret}"
        return server.http.post("/hooks/clicks", json=body, headers=headers).status_code

    monkeypatch.setattr(Admission, "notice", lambda *_: None)
    with Served(tmp_path / "data") as first, Served(tmp_path / "data") as second:
        old = first.call("create_webhook", name="clicks", dataset="clicks")["secret"]
        assert post(second, old, {"n": 0}) == 200
        new = first.call("rotate_webhook_secret", name="clicks")["secret"]
        assert [post(second, each, {"n": 1}) for each in (old, new)] == [401, 200]

        both_have_written, commit = threading.Barrier(2, timeout=30), batch._Batch._commit

        def commit_together(*given):
            both_have_written.wait()
            commit(*given)

        def send(server):
            return post(server, new, {"n": 2}, **{"Idempotency-Key": "k"})

        time.sleep(2 * LONGEST_WAIT_SECONDS)  # so that neither batch follows on from the last
        with ThreadPoolExecutor() as threads:
            with monkeypatch.context() as briefly:
                briefly.setattr(batch._Batch, "_commit", commit_together)
                assert list(threads.map(send, (first, second))) == [200, 200]
            servers = (first, second) * 10
            sent = threads.map(lambda at, n: post(at, new, {"n": n}), servers, range(3, 23))
            assert set(sent) == {200}
        assert first.rows("SELECT n FROM clicks ORDER BY n") == [[n] for n in range(23)]
