"""The server as whoever operates it meets it: metrics, logs, signals and proxies."""

import json
import logging
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed
from websockets.frames import Frame, Opcode

from assistant.masking import Masker
from cli.main import app
from core.background import working
from core.monitoring.gauges import workspace_gauges
from core.runs.job import Job
from core.runs.runner import Runner
from core.sources.syncs.tables import Sync
from tests.databases import PostgresServer
from tests.harness import (
    ADMIN_KEY,
    ORDERS,
    SLOW_SQL,
    HttpClient,
    Served,
    eventually,
    pipeline,
    refused,
)
from tests.ports import free_port
from web.logs import JsonLines, TextLines
from web.stopping import StoppableSocket


def metrics(client):
    families = text_string_to_metric_families(client.http.get("/metrics").raise_for_status().text)
    return {
        (sample.name.removeprefix("sluicegate_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def start_slow_run(client):
    client.deploy(pipeline("slow", SLOW_SQL.replace("1000000000000", "{{ run.n }}"), []), n=1)
    run_id = client.call("start_run", pipeline="slow", run_context={"run": {"n": 10**12}})["run_id"]
    eventually(lambda: client.call("get_run", id=run_id)["state"] == "Running")
    return run_id


def test_metrics_need_a_key_and_tell_of_calls_runs_and_sockets(server):
    assert httpx.get(f"{server.url}/metrics").status_code == 401
    scraper = HttpClient(server.url, server.call("create_key", name="scraper", scope="read")["key"])
    before = metrics(scraper)
    server.rows("SELECT 1")
    with refused("DATASET_NOT_FOUND"):
        server.rows("FROM nowhere")
    server.http.post("/api/made_up")
    start_slow_run(server)
    server.call("start_run", pipeline="slow", run_context={"run": {"n": 2}})
    with server.chat():
        after = metrics(scraper)
    for key, more in {
        ("operations_total", "query", "ok"): 1,
        ("operations_total", "query", "refused"): 1,
        ("operation_seconds_count", "query"): 2,
        ("runs", "Completed"): 1,
        ("runs", "Running"): 1,
        ("queue_depth",): 1,
        ("chat_sockets",): 1,
    }.items():
        assert after[key] - before.get(key, 0) == more, key
    assert after["leader",] == after["lease_held",] == after["catalog_up",] == 1
    assert not any("made_up" in key for key in after)
    eventually(lambda: metrics(scraper)["chat_sockets",] == before["chat_sockets",])


def test_a_sync_has_gauges_once_it_has_been_measured(engine):
    with engine.workspace.catalog.write() as transaction:
        for name, measures in {"a": {"lag_seconds": 1.5, "retained_bytes": 2**40}, "b": {}}.items():
            transaction.add(Sync(name=name, definition="", progress="", label=name, **measures))
    with engine.workspace.catalog.read() as session:
        found = {
            family.name: [(*each.labels.values(), each.value) for each in family.samples]
            for family in workspace_gauges(session)
        }
    assert found["sluicegate_sync_lag_seconds"] == [("a", 1.5)]
    assert found["sluicegate_sync_retained_bytes"] == [("a", 2**40)]
    assert ("NEW", 2) in found["sluicegate_syncs"]


def test_health_follows_the_catalog(tmp_path):
    with (
        PostgresServer() as postgres,
        Served(tmp_path, catalog_url=postgres.new_database().url) as server,
    ):
        assert server.http.get("/healthz").status_code == 200
        postgres.stop()
        answer = server.http.get("/healthz")
        assert (answer.status_code, answer.json()["error"]["code"]) == (503, "CATALOG_UNAVAILABLE")
        assert metrics(server)["catalog_up",] == 0
        postgres.start()
        eventually(lambda: server.http.get("/healthz").status_code == 200)


def test_a_run_that_ends_in_time_is_kept_and_no_other_starts(engine, monkeypatch):

    engine.deploy(pipeline("one", "SELECT {{ run.n }} AS n", []), n=0)
    engine.deploy(pipeline("two", "FROM one", ["one"]))
    execute, begun = Runner._execute, []

    def told_to_stop_meanwhile(runner, claim, *rest):
        work.wind_down(60)
        begun.append(claim.run.id)
        return execute(runner, claim, *rest)

    with engine.paused(), monkeypatch.context() as patch:
        patch.setattr(Runner, "_execute", told_to_stop_meanwhile)
        with working(engine.workspace) as work:
            engine.call("start_run", pipeline="one", run_context={"run": {"n": 1}})
            eventually(lambda: begun)
        assert [engine.runs(name)[-1]["state"] for name in ("one", "two")] == [
            "Completed",
            "Queued",
        ]


def test_sigterm_ends_all_in_good_order_and_the_log_tells_of_it(tmp_path):
    environment = os.environ | {
        "SLUICEGATE_ADMIN_KEY": ADMIN_KEY,
        "SLUICEGATE_LOG_FORMAT": "json",
        "SLUICEGATE_SHUTDOWN_SECONDS": "1",
    }
    command = [sys.executable, "-m", "cli", "serve", "--data", tmp_path / "data", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        try:
            started = next(e for e in map(json.loads, process.stdout) if "url" in e)
            server = HttpClient(started["url"])
            server.upload("orders", ORDERS, partition_by="dt")
            run_id = start_slow_run(server)
            waiting = HTTPConnection(server.url.removeprefix("http://"), timeout=60)
            with server.chat() as chat, closing(waiting):
                # It is sent before the query is, so the server has it once that is answered.
                arguments = json.dumps({"id": run_id, "wait_seconds": 30})
                waiting.request("POST", "/api/get_run", arguments, server.http.headers)
                server.rows("SELECT 1")
                process.terminate()
                with pytest.raises(ConnectionClosed) as closed:
                    chat.until("nothing")
                assert closed.value.rcvd.code == 1012
                assert json.load(waiting.getresponse())["error"]["code"] == "SERVER_STOPPING"
            log = process.stdout.read()
            assert process.wait() == 0
        finally:
            process.kill()
    events = [json.loads(line) for line in log.splitlines()]
    last = {each["event"]: each for each in events}
    assert [each["event"] for each in events[-4:]] == [
        "server_stopping",
        "request_cut_off",
        "run_requeued",
        "server_stopped",
    ]
    assert (last["run_ended"]["state"], last["change_applied"]["actor"]) == ("Completed", "admin")
    assert not any(each in log for each in (ADMIN_KEY, "sg_", "2026-10-01"))
    with closing(sqlite3.connect(tmp_path / "data/catalog.db")) as catalog:
        found = catalog.execute("SELECT state, attempt FROM run WHERE id = ?", [run_id])
        assert found.fetchall() == [("Queued", 0)]


@pytest.mark.parametrize("lines", [TextLines, JsonLines])
def test_a_fault_is_logged_without_values_or_secrets(lines, monkeypatch):
    monkeypatch.setenv("SLUICEGATE_CATALOG_URL", "postgresql://u:Tr0ub%40dor@db/catalog")
    cell, password = "a patient's name", "Tr0ub@dor"
    try:
        try:
            int(cell)
        except ValueError as error:
            raise OSError(f"{password} was refused") from error
    except OSError:
        record = logging.LogRecord("core", logging.ERROR, "", 0, "Fault", (), sys.exc_info())
    said = lines().format(record)
    assert all(each in said for each in ("ValueError", "int(cell)", "[secret] was refused"))
    assert "patient" not in said


def test_the_passwords_of_the_catalog_and_the_storage_are_masked(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIAEXAMPLEEXAMPLE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "example/secret+key")
    monkeypatch.setenv("SLUICEGATE_CATALOG_URL", "postgresql://u:Tr0ub%40dor@db/catalog")
    said = "AKIAEXAMPLEEXAMPLE example/secret+key Tr0ub%40dor Tr0ub@dor"
    assert Masker()(said).split() == ["[secret]"] * 4
    monkeypatch.setenv("SLUICEGATE_CATALOG_URL", url := "postgresql://u:postgres@db/catalog")
    assert Masker()(f"{url} is postgresql") == "postgresql[secret]db/catalog is postgresql"


def test_behind_a_tls_proxy_cookies_are_secure_and_guesses_count_by_client(tmp_path, monkeypatch):
    monkeypatch.setenv("SLUICEGATE_ALLOWED_HOSTS", "data.example.com")
    proxied = {
        "Host": "data.example.com",
        "Origin": "https://data.example.com",
        "X-Forwarded-Proto": "https",
    }
    with Served(tmp_path / "data") as server, httpx.Client(headers=proxied) as proxy:
        signed_in = proxy.get(server.sign_in_link)
        assert "; Secure" in signed_in.headers["set-cookie"]
        assert signed_in.headers["location"] == "/"

        def guess(client):
            attempt = {"name": "admin", "password": "not the password"}
            headers = {"X-Forwarded-For": client}
            return proxy.post(f"{server.url}/login", json=attempt, headers=headers).status_code

        assert [guess("192.0.2.1") for _ in range(6)] == [401] * 5 + [429]
        assert (guess("192.0.2.9, 192.0.2.1"), guess("192.0.2.2")) == (429, 401)


def test_a_socket_that_is_closing_does_not_spoil_the_stop(server, monkeypatch):
    shut_down, ended = StoppableSocket.shutdown, []

    def as_the_client_closes(socket):
        socket.data_received(Frame(Opcode.CLOSE, b"").serialize(mask=True))
        shut_down(socket)
        ended.append(socket)

    monkeypatch.setattr(StoppableSocket, "shutdown", as_the_client_closes)
    with server.chat():
        server.restart()
    assert len(ended) == 1


def test_runs_give_way_and_requests_do_not(engine, monkeypatch):
    ranks, compute = [], Job.compute

    def noted(*given, **named):
        ranks.append(os.getpriority(os.PRIO_PROCESS, threading.get_native_id()))
        return compute(*given, **named)

    monkeypatch.setattr(Job, "compute", noted)
    engine.deploy(pipeline("one", "SELECT 1 AS n", []))
    engine.call("start_run", pipeline="one")
    engine.settle()
    usual = os.getpriority(os.PRIO_PROCESS, 0)
    assert ranks == [usual, min(usual + 5, 19)]


def test_a_server_that_has_no_tick_still_dates_its_answers(server):
    before = datetime.now(UTC).replace(microsecond=0)
    dated = parsedate_to_datetime(server.http.get("/healthz").headers["date"])
    assert before <= dated <= datetime.now(UTC)


@pytest.mark.embedded
def test_what_cannot_be_opened_gets_one_line(engine, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("web.logs.start_logging", lambda **_: None)

    def said(folder, **settings):
        environment = {f"SLUICEGATE_{name.upper()}": each for name, each in settings.items()}
        command = ["serve", "--data", str(folder), "--port", "0"]
        result = CliRunner().invoke(app, command, env=environment, catch_exceptions=False)
        [line] = result.output.splitlines()
        assert result.exit_code == 1
        assert "hunter" not in line
        return line

    assert "DATA_FOLDER_IN_USE" in said(engine.settings.data)
    (newer := tmp_path / "newer").mkdir()
    with closing(sqlite3.connect(newer / "catalog.db")) as catalog:
        catalog.execute("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    assert "NEWER_DATA_FOLDER" in said(newer)
    new, nobody = tmp_path / "new", f"postgresql://u:hunter2@127.0.0.1:{free_port()}/x"
    assert "CATALOG_UNAVAILABLE" in said(new, catalog_url=nobody)
    for wrong in ("postgresql://u:hunter2/x", "postgresql://u:a@hunter2@127.0.0.1/x", "hunter2"):
        assert "catalog_url: " in said(new, catalog_url=wrong)
    monkeypatch.setattr("core.extras.find_spec", lambda _: None)
    assert "`postgres` extra" in said(new, catalog_url=nobody)
    assert "`cluster` extra" in said(new, storage_url="s3://data")
