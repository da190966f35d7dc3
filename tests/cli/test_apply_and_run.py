"""From files to a running copy and back, typed into the shell against PostgreSQL."""

import re
from pathlib import Path

from tests.cli.keyboard import Keyboard
from tests.harness import eventually
from tests.syncs.syncing import ITEMS

PASSWORD = "a-passphrase-for-the-walk"
SOURCE = """
kind: connection
name: shop
connector: postgresql
config:
  {{host: 127.0.0.1, port: {port}, database: {database}, user: {user}, password: '${{SHOP_SECRET}}'}}
"""
SYNC = "kind: sync\nname: copy\nconnection: shop\ntables: [{}]\n"
SLOTS = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"


def test_a_workspace_is_applied_run_watched_changed_and_recovered(
    offline, server, postgres, monkeypatch
):
    postgres.execute(
        f"{ITEMS} CREATE TABLE notes (id int UNIQUE); CREATE TABLE tags (id serial PRIMARY KEY)"
    )
    server.call("set_password", name="admin", password=PASSWORD)
    monkeypatch.setenv("SHOP_SECRET", postgres.config["password"])
    Path("work/source").mkdir(parents=True)
    Path("work/source/shop.yml").write_text(SOURCE.format_map(postgres.config))
    sync_file, prompt = Path("work/copy.yml"), f"\n{server.url.removeprefix('http://')}> "

    def answer():
        """Spaced evenly, and without the echo of the command."""
        return " ".join(person.sees(prompt).partition("\n")[2].split())

    def enter(line):
        person.press(f"{line}\n")
        return answer()

    def watch_until(text):
        person.press("status copy --watch\n")
        person.sees(text)
        person.type("\x03")
        answer()

    def arrives():
        rows = postgres.execute("SELECT id, seen FROM items ORDER BY id")
        wanted = " ".join(f"{key},{seen}" for key, seen in rows)
        query = "query -o csv select id, seen from items order by id"
        eventually(lambda: enter(query).startswith(f"id,seen {wanted} 127."), 60)

    with Keyboard("-w work", columns=200) as person:
        person.sees("> ")
        assert "Connected" in enter(f"connect {server.url}")
        assert "UNAUTHENTICATED" in enter("ls")
        person.press("login admin\n")
        person.sees("Password for admin")
        person.type(f"{PASSWORD}\n")
        person.sees("Signed in")
        answer()

        sync_file.write_text(SYNC.format("{name: items}, {name: notes}"))
        assert "No faults" in enter("validate")
        assert "CREATED" in enter("apply source/shop.yml")
        assert "PostgreSQL" in enter("test shop")
        assert "items id 4" in enter("discover shop")
        assert "UPSERT_NEEDS_KEY" in enter("apply")
        sync_file.write_text(SYNC.format("{name: items}"))
        assert sorted(re.findall("CREATED|UNCHANGED", enter("apply"))) == ["CREATED", "UNCHANGED"]
        assert "connection shop postgresql sync copy NEW" in enter("ls")
        assert postgres.name in enter("get shop")
        assert "read_mode: snapshot_and_cdc" in enter("get copy")

        assert "LIFECYCLE_ILLEGAL_TRANSITION" in enter("pause copy")
        assert "is RUNNING" in enter("start copy")
        watch_until("RUNNING  3 rows")
        arrives()
        postgres.execute(
            "INSERT INTO items (id, seen) VALUES (4, 1); UPDATE items SET seen = 2 WHERE id = 1;"
            "DELETE FROM items WHERE id = 2"
        )
        arrives()
        assert "Rows 6 Errors 0" in enter("metrics copy")

        sync_file.write_text(SYNC.format("{name: items}, {name: tags}"))
        assert "UPDATED" in enter("apply")
        assert "RUNNING changed since its start" in enter("status copy")
        assert "is PAUSED" in enter("pause copy")
        assert "LIFECYCLE_INCOMPATIBLE_REVISION" in enter("resume copy")
        assert "is STOPPED" in enter("stop copy --keep-state")
        postgres.execute("UPDATE items SET seen = 3 WHERE id = 3")
        assert "is RUNNING" in enter("start copy")
        arrives()
        assert enter("logs copy").count("rows of `items`") == 1  # it was not read again

        postgres.execute("ALTER TABLE items RENAME name TO title; UPDATE items SET seen = 5")
        person.press("status copy --watch\n")
        assert "FAILED" in answer()
        assert "LIFECYCLE_ILLEGAL_TRANSITION" in enter("start copy")
        assert "`name` was dropped or renamed" in enter("logs copy")
        assert "is STOPPED" in enter("stop copy --keep-state")
        assert postgres.execute(SLOTS) == [[1]]
        person.press("start copy\n")  # keeping the state does not repair the position
        answer()
        person.press("status copy --watch\n")
        assert "FAILED" in answer()
        assert "is STOPPED" in enter("stop copy -y")
        assert postgres.execute(SLOTS) == [[0]]
        assert "n 3" in enter("query select count(*) AS n from items")
        assert "is RUNNING" in enter("start copy")
        arrives()
        person.press("exit\n")
        assert person.exit_code() == 0
    assert PASSWORD not in person.screen
    assert postgres.config["password"] not in person.screen
