import csv
import io
import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness import ORDERS, Served, pipeline, workbook

NASTY = "\x1b]0;title\x07\x1b[2J[red]a[/red]\x9b31m\r\u202e:smile:"


def test_upload_names_the_dataset_passes_options_and_gives_notes(cli, server):
    Path("My Orders.csv").write_text("Report\n\nid;day;zip\n1;03/04/26;10\n2;04/04/26;20\n")
    result = cli.run("upload 'My Orders.csv' --date-order dmy --text-columns zip --rename id=n")
    assert "Loaded 2 rows into `my_orders`" in result.stdout
    assert result.stderr, "the title that was left out has a note"
    assert server.rows("SELECT n, day, zip FROM my_orders")[0] == [1, "2026-04-03", "10"]

    assert cli.refusal("upload 'My Orders.csv'")["code"] == "NAME_TAKEN"
    piped = cli.json("upload - my_orders --mode upsert --keys n", "n;day;zip\n2;05/04/26;30\n")
    assert (piped["version"], piped["rows_replaced"]) == (2, 1)
    assert server.rows("SELECT day FROM my_orders WHERE n = 2") == [["2026-04-05"]]

    Path('a"b\\.xlsx').write_bytes(workbook(first="a\n1", second="b\n2\n3"))
    assert cli.json("""upload 'a"b\\.xlsx' book --sheet second""")["rows"] == 2
    for line in (
        "upload missing.csv",
        "upload -",
        "upload - x --mode merge",
        "upload - x --rename a",
    ):
        assert cli.run(line).exit_code == 2, line


def test_upload_takes_several_files_and_names_its_own_flags(cli, server):
    for name, text in {"a.csv": "n\n1\n", "b.csv": "n\n2\n", "c.csv": "m\n3\n", "a": ""}.items():
        Path(name).write_text(text)
    assert cli.run("upload a.csv missing.csv").exit_code == 2
    cli("upload a.csv b.csv")
    stopped = cli.run("upload b.csv c.csv a.csv a --mode append")
    assert (stopped.exit_code, server.rows("FROM a ORDER BY n")) == (1, [[1], [2]])
    assert stopped.stderr.startswith("COLUMN_MISMATCH: Stopped at c.csv. ")
    assert "--rename OLD=NEW" in stopped.stderr
    assert "--allow-duplicate" in cli.refusal("upload b.csv --mode append")["hint"]
    assert "--mode" in cli.refusal("upload b.csv")["hint"]


def test_no_file_of_an_upload_takes_the_place_of_another(cli, server):
    for name in ("a.csv", "a.txt", "b.csv"):
        Path(name).write_text(f"name\n{name}\n")
    for words in ("a.csv b.csv a --mode replace", "a.csv a.txt --mode overwrite", "a.csv b.csv a"):
        assert cli.run(f"upload {words}").exit_code == 2, words
    assert server.call("list_datasets")["datasets"] == []
    stopped = cli.run("upload a.csv a.csv a --mode append -o json")
    assert json.loads(stopped.stderr)["error"]["code"] == "DUPLICATE_FILE"


def test_a_download_keeps_a_files_mode_and_a_link_to_it(cli, server):
    server.upload("notes", "note\nnew\n")
    (private := Path("private.csv")).touch(mode=0o600)
    Path("link.csv").symlink_to(private)
    cli("download notes link.csv --exact -y")
    assert (private.read_text().split(), private.stat().st_mode & 0o777) == (["note", "new"], 0o600)


def test_download_saves_a_whole_file_or_none(cli, server):
    server.upload("notes", "note\n=1+1\n")
    server.upload("notes", "note\nlater\n", mode="overwrite")
    assert cli("download notes - --version 1 --exact").split() == ["note", "=1+1"]
    cli("download notes")
    assert cli.refusal("download notes --version 1")["code"] == "NOT_CONFIRMED"
    assert cli.refusal("download nothing notes.csv -y")["code"] == "DATASET_NOT_FOUND"
    assert Path("notes.csv").read_text("utf-8") == "\ufeffnote\nlater\n"
    cli("download notes copy.PARQUET")
    assert Path("copy.PARQUET").read_bytes().startswith(b"PAR1")
    for line in ("download notes notes.json", "download notes nowhere/notes.csv"):
        assert cli.run(line).exit_code == 2, line
    assert sorted(map(str, Path().iterdir())) == ["copy.PARQUET", "notes.csv"]


def test_a_download_that_breaks_off_leaves_no_file(offline, monkeypatch):
    def send_half():
        with listener.accept()[0] as connection:
            connection.recv(2**16)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf")

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        monkeypatch.setenv("SLUICEGATE_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
        pool.submit(send_half)
        assert offline.refusal("download notes")["code"] == "SERVER_UNREACHABLE"
    assert list(Path().iterdir()) == []


def test_an_upload_past_the_limit_gets_the_servers_refusal(offline, tmp_path, monkeypatch):
    Path("large.csv").touch()
    os.truncate("large.csv", 50 * 10**6)
    with Served(tmp_path / "small", upload_mb=1) as server:
        monkeypatch.setenv("SLUICEGATE_URL", server.url)
        monkeypatch.setenv("SLUICEGATE_KEY", server.key)
        assert offline.refusal("upload large.csv")["code"] == "LIMIT_EXCEEDED"


def test_query_keeps_values_exact_and_says_when_rows_were_cut(cli):
    exact = "12345678901234567890.123456789012345670"
    Path("q.sql").write_text(f"SELECT {exact} AS d, 9007199254740993 AS i, NULL AS n, '' AS e")
    assert cli("query -f q.sql").split() == [*"dine", exact, "9007199254740993", "NULL"]
    assert cli("query -f q.sql -o csv") == f'd,i,n,e\n{exact},9007199254740993,,""\n'
    assert cli.json("query", Path("q.sql").read_text())["rows"][0][0] == exact

    whole, cut = (
        cli.run("query 'FROM range(500)' -o csv"),
        cli.run("query 'FROM range(9)' --limit 2"),
    )
    assert (len(whole.stdout.split()), whole.stderr) == (501, "")
    assert (cut.stdout.split(), "Cut after 2 rows" in cut.stderr) == (["range", "0", "1"], True)
    for line in ("query x -f q.sql", "query x --limit 0", "query x --limit many", "query a b"):
        assert cli.run(line).exit_code == 2, line


def test_cells_and_names_stay_text(cli):
    sql = f"SELECT '{NASTY}' AS \"{NASTY}\", '=1+1' AS f, -1.5 AS n, 'a,\"b\"\nc' AS t"
    table, as_json = cli("query -", sql), cli("query - -o json", sql)
    refusal = cli.run("query -", f'FROM "{NASTY}"').stderr
    for shown in (table, as_json, refusal):
        assert shown.replace("\n", "").isprintable()
        assert "[red]a[/red]" in shown
    assert json.loads(as_json)["rows"][0][0] == NASTY
    assert len(table.splitlines()) == 2

    def fields(line):
        return list(csv.reader(io.StringIO(cli(line, sql), newline="")))[1]

    assert fields("query -o csv") == [NASTY, "'=1+1", "-1.5", 'a,"b"\nc']
    assert fields("query -o csv --exact")[1] == "=1+1"


def test_deploy_and_run_wait_for_the_outcome(cli, server):
    server.upload("orders", ORDERS, partition_by="dt")
    sql = "SELECT id, if(id = 4, error('four'), 1) AS n FROM orders WHERE dt = '{{ run.dt }}'"
    server.save(pipeline("day", sql))
    assert cli.refusal("run day")["code"] == "NOT_DEPLOYED"
    assert cli("preview day dt=2026-10-02 -o csv") == "id,n\n3,1\n"
    assert cli.run("deploy day 2026-10-01").exit_code == 2
    assert "wrote 2 rows" in cli("deploy day dt=2026-10-01")
    [run] = cli.json("run day dt=2026-10-02")["runs"]
    assert (run["state"], server.rows("SELECT id FROM day")) == ("Completed", [[3]])

    failed = cli.run("run pipeline day dt=2026-10-03")
    assert (failed.exit_code, "Failed" in failed.stdout, "four" in failed.stderr) == (1, True, True)
    assert "four" in cli("status")
    assert cli.run("run day 2026-10-03").exit_code == 2
    assert cli.refusal("run dya")["hint"] == "Did you mean `day`?"


def test_a_change_is_listed_and_undone(cli, server):
    server.upload("orders", ORDERS)
    server.upload("orders", "id\n1\n", mode="replace")
    [change] = cli.json("changes orders --limit 1")
    assert cli.json(f"undo {change['change_id']}")["data_restored"]
    assert server.rows("SELECT count(*) FROM orders") == [[4]]
    assert cli("changes") in cli("chat /changes")


def test_a_name_that_two_kinds_share_is_not_guessed(cli, server):
    server.upload("orders", ORDERS)
    server.deploy(pipeline("totals", "SELECT sum(amount) AS total\nFROM orders"))
    listed = [(each["kind"], each["name"]) for each in cli.json("ls")]
    assert listed == [("dataset", "orders"), ("dataset", "totals"), ("pipeline", "totals")]
    assert "4 rows" in cli("ls")
    assert cli("ls pipelines -o csv").splitlines()[1] == "totals,Completed,1,1,yes,totals"
    assert cli.json("get orders")["rows"] == 4
    assert "      FROM orders" in cli("get pipeline totals")

    for line in ("get totals", "delete totals -y"):
        assert cli.refusal(line, "pipeline\n")["code"] == "AMBIGUOUS_NAME"
    cli("delete pipeline totals")
    cli("delete totals")
    assert [each["name"] for each in cli.json("ls")] == ["orders"]
    assert cli.run("ls nonsense").exit_code == cli.run("get a b c").exit_code == 2


def test_deleting_what_cannot_come_back_needs_consent(cli, server):
    server.call("create_webhook", name="events", dataset="seen")
    assert cli.json("get webhook events")["dataset"] == "seen"
    assert cli.refusal("delete events", "yes\n")["code"] == "NOT_CONFIRMED"
    assert cli.json("delete events -y")["status"] == "DELETED"
    assert cli.json("ls webhooks") == []
