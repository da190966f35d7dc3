import json

from tests.cli.keyboard import Keyboard
from tests.syncs.syncing import ITEMS, YEARLY, Syncing

TITLE = "\x1b]0;taken\x07\x9b2J"  # sets a terminal's title, and clears it


def cells(printed):
    return [line.split() for line in printed.splitlines()]


def test_a_connection_is_tested_discovered_shown_and_deleted(cli, server, postgres):
    postgres.execute(ITEMS)
    server.call("create_connection", **postgres.connection())
    assert "postgresql" in [row[0] for row in cells(cli("connectors"))]
    assert "PostgreSQL" in cli("test shop")
    assert cells(cli("discover shop"))[1][:3] == ["items", "id", "4"]
    assert cells(cli("discover shop items"))[1] == ["id", "INTEGER", "integer", "yes"]
    assert cli.refusal("discover shop missing")["code"] == "TABLE_NOT_FOUND"
    assert cells(cli("ls connections"))[1][:2] == ["shop", "postgresql"]
    for line in ("get shop", "get shop -o json"):
        assert postgres.name in (shown := cli(line))
        assert postgres.config["password"] not in shown
    server.call(
        "update_connection",
        **postgres.connection() | {"config": postgres.config | {"password": "wrong"}},
    )
    assert cli.refusal("test shop")["code"] == "SOURCE_REFUSED"
    assert cli.refusal("delete shop")["code"] == "NOT_CONFIRMED"
    assert cli.json("delete shop -y")["status"] == "DELETED"
    assert cli.json("ls") == []


def test_the_lifecycle_and_what_stop_asks(cli, server, postgres):
    postgres.execute(ITEMS)
    sync = Syncing(server, postgres, tables=[{"name": "items", "cursor": "seen"}], schedule=YEARLY)
    for verb in ("pause", "resume", "stop"):
        assert cli.refusal(f"{verb} copy")["code"] == "LIFECYCLE_ILLEGAL_TRANSITION"
    assert "3 rows, next at" in cli("", "start copy\nstatus copy --watch").splitlines()[-1]
    assert cli.json("metrics copy")["rows"] == 3
    assert cells(cli("metrics copy"))[-1] == ["items", "items", "copied", "3"]
    assert cli("metrics copy -o csv").splitlines()[1].startswith("3,0,")
    assert cli("pause copy") == "`copy` is PAUSED.\n"
    assert cli.json("resume copy")["observed_state"] == "RUNNING"
    cli("pause copy")
    sync.change(schedule={"cron": "0 0 2 1 *"})
    assert "changed since its start" in cli("status copy")
    assert cli.refusal("resume copy")["code"] == "LIFECYCLE_INCOMPATIBLE_REVISION"
    assert cli.refusal("stop copy", stdin="y\n")["code"] == "NOT_CONFIRMED"
    assert cli.json("stop copy --keep-state")["metrics"]["rows"] == 3
    cli("start copy")
    with Keyboard("logs copy --follow -o json") as log, Keyboard("stop copy") as person:
        person.sees("[y/N]")
        person.type("y\n")
        person.sees("is STOPPED")
        assert log.sees("cleared its position").count("created it") == 1
    assert (sync.status()["metrics"]["rows"], sync.copied()) == (0, sync.original())
    assert cli.json("logs copy --limit 1")[0]["message"] == "Stopped."
    cli("delete copy -y")
    assert [each["name"] for each in cli.json("ls")] == ["shop", "items"]


def test_a_failure_ends_a_watch_with_1_and_names_cannot_steer_the_terminal(cli, server, postgres):
    table = f"odd{TITLE}"
    postgres.execute(f'CREATE TABLE "{table}" ("id{TITLE}" int PRIMARY KEY)')
    Syncing(server, postgres, tables=[{"name": table, "dataset": "odd"}], read_mode="snapshot_only")
    assert "COMPLETED" in cli("", "start copy\nstatus copy --watch").splitlines()[-1]
    printed = [cli("discover shop"), cli(f"discover shop '{table}'"), cli("query 'FROM odd'")]
    postgres.execute(f'DROP TABLE "{table}"')
    cli("start copy --no-wait")
    watched = cli.run("status copy --watch -o json")
    assert watched.exit_code == 1
    assert json.loads(watched.stdout.splitlines()[-1])["observed_state"] == "FAILED"
    assert cli.refusal("start copy")["code"] == "LIFECYCLE_ILLEGAL_TRANSITION"
    printed += [watched.stderr, cli.run("status copy --watch").stderr]
    for verb in ("status", "logs", "metrics", "get"):
        printed += [cli(f"{verb} copy"), cli(f"{verb} copy -o json")]
    for text in printed:
        assert "taken" in text
        assert not set(text) & set("\x1b\x07\x9b")
