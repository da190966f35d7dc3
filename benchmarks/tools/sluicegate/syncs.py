"""Snapshots of a PostgreSQL table, and its changes."""

import json
import random
import time
from contextlib import closing
from statistics import median

from benchmarks import source_database
from benchmarks.jobs import DATABASE_FILE, LOAD_ROWS, PURCHASES, RESULT
from benchmarks.tools.sluicegate.served import Served, check_types, same
from benchmarks.trial import Seconds, timed

_TABLE = PURCHASES.name
_BACKLOG = 200_000
_SINGLE_CHANGES = 21
# Of ten changes, six update a random row, three insert one and one deletes a random one.
_WRITES = f"""
    DO $$ BEGIN
        PERFORM setseed(1.0 / %(first)s);
        FOR n IN 1..{_BACKLOG} LOOP
            DECLARE chosen bigint := 1 + floor(random() * {LOAD_ROWS});
            BEGIN
                IF mod(n, 10) < 6 THEN
                    UPDATE {_TABLE} SET quantity = quantity + 1, status = 'returned'
                    WHERE id = chosen;
                ELSIF mod(n, 10) < 9 THEN
                    INSERT INTO {_TABLE}
                    SELECT %(first)s + n, customer_id, customer, country, product, status,
                           ordered_on, updated_at, quantity, amount, note
                    FROM {_TABLE} WHERE id = chosen;
                ELSE
                    DELETE FROM {_TABLE} WHERE id = chosen;
                END IF;
            END;
            IF mod(n, %(size)s) = 0 THEN COMMIT; END IF;
        END LOOP;
    END $$"""


class _Synced(Served):
    read_mode: str

    def set_up(self) -> None:
        super().set_up()
        config = json.loads((self.inputs / DATABASE_FILE).read_text())
        self.api.call("create_connection", name="shop", connector="postgresql", config=config)
        tables = [{"name": _TABLE, "dataset": RESULT}]
        self.api.call(
            "create_sync", name="copy", connection="shop", tables=tables, read_mode=self.read_mode
        )

    def until_logged(self, beginning: str, command: str) -> None:
        entries = self.api.call("get_sync_logs", name="copy", limit=1)["entries"]
        self.api.call(command, name="copy")
        while not any(each["message"].startswith(beginning) for each in entries[1:]):
            last = entries[-1]["id"]
            entries += self.api.call("get_sync_logs", name="copy", after_id=last, wait_seconds=60)[
                "entries"
            ]
            same([each for each in entries if each["level"] != "info"], [])


class Snapshot(_Synced):
    read_mode = "snapshot_only"

    def run(self, step: int) -> None:
        self.until_logged("Completed", "start_sync")

    def digest(self) -> str:
        check_types(self.api.call("get_dataset", name=RESULT), PURCHASES)
        return super().digest()


class Changes(_Synced):
    read_mode = "snapshot_and_cdc"

    def set_up(self) -> None:
        super().set_up()
        connection = self.cleanup.enter_context(closing(source_database.connect(self.inputs)))
        self.source, self.writes = connection.cursor(), 0
        self.until_logged("Copied", "start_sync")

    def measure(self, step: int) -> Seconds:
        chance, latencies = random.Random(step), []
        for _ in range(_SINGLE_CHANGES):
            time.sleep(chance.uniform(0.1, 0.3))
            latencies.append(timed(lambda: self._await(self._mark(chance.randrange(LOAD_ROWS)))))
        return {
            "single change": median(latencies),
            "slowest single change": max(latencies),
            "in transactions of 100": self._backlog(100),
            "in transactions of one": self._backlog(1),
        }

    def _backlog(self, size: int) -> float:
        """The source writes while the sync is paused, or its own pace would be what is measured."""
        self.api.call("pause_sync", name="copy")
        before = self.api.call("get_sync", name="copy", wait_seconds=60)["metrics"]["rows"]
        self.source.execute(_WRITES, {"first": (self.writes + 1) * 2 * LOAD_ROWS, "size": size})
        marked = self._mark(0)
        seconds = timed(lambda: (self.api.call("resume_sync", name="copy"), self._await(marked)))
        return float(self.api.call("get_sync", name="copy")["metrics"]["rows"] - before) / seconds

    def _mark(self, near: int) -> str:
        """Updates one row, and gives a query that finds it once the change has arrived."""
        self.writes += 1
        self.source.execute(
            f"""UPDATE {_TABLE} SET note = 'write {self.writes}'
                WHERE id = (SELECT min(id) FROM {_TABLE} WHERE id >= {near}) RETURNING id"""
        )
        [(key,)] = self.source.fetchall()
        return f"SELECT id FROM {RESULT} WHERE id = {key} AND note = 'write {self.writes}'"

    def _await(self, query: str) -> None:
        version = self.api.version(RESULT)
        while not self.api.rows(query):
            seen = self.api.call("await_dataset", name=RESULT, after_version=version)["version"]
            same(seen > version, True)
            version = seen

    def digest(self) -> str:
        copy = super().digest()
        return source_database.EQUAL if copy == source_database.digest(self.inputs) else copy
