"""The plainest possible user of a connector's change capture: it keeps tables in a dict."""

import json
import secrets
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

import duckdb

from core.sources.connectors.capture import DELETED, KEPT, WAS, own_part
from core.sources.connectors.installed import require_connector
from core.sql.quoting import identifier
from tests.harness import eventually

_DUCKDB = duckdb.connect(config={"threads": 1})
_DUCKDB.execute("SET TimeZone = 'UTC'")


def connector_for(database, **config):
    kind = require_connector(database.server.connector)
    return kind(kind.config_type(**database.config | config), None)


def printed(select, table, more=""):
    names = ", ".join(f"{identifier(column.name)}::VARCHAR" for column in table.columns)
    return _DUCKDB.execute(f"SELECT {names} {more} FROM ({select})").fetchall()


class Replica:
    def __init__(self, database, folder, names, inserts_only=False, **config):
        self.connector, self.label = connector_for(database, **config), f"t_{secrets.token_hex(4)}"
        self.capture, self.names = self.connector.capture(self.label), list(names)
        self.mode, self._folder, self._open = {"inserts_only": inserts_only}, folder, ExitStack()
        self.tables, self.positions, self.rows = {}, {}, {}
        self.reads, self.batches = Counter(), []

    def start(self, again=()):
        self.stop()
        layouts = self.connector.discover(self.names)
        self.capture.check(layouts, **self.mode)
        self.capture.prepare(layouts, fresh=not self.positions, **self.mode)
        if wanted := [name for name in self.names if name in again or name not in self.positions]:
            with self.capture.snapshot() as snapshot:
                for name in wanted:
                    extract = snapshot.read(name, self._new_folder())
                    self.tables[name], self.positions[name] = extract.table, snapshot.position
                    self.rows[name] = printed(extract.select, extract.table)
                    self.reads[name] += 1
        known = [(self.tables[n], json.loads(json.dumps(self.positions[n]))) for n in self.names]
        self.stream = self._open.enter_context(self.capture.follow(known, **self.mode))

    def stop(self):
        self._open.close()

    def close(self):
        self.stop()
        self.capture.release()

    def pull(self, seconds=0.02, store=True):
        """A fault passes through the stream's block, as it does in a sync."""
        try:
            return self._pull(seconds, store)
        except BaseException as error:
            self._open.__exit__(type(error), error, error.__traceback__)
            raise

    def _pull(self, seconds, store):
        batch = self.stream.next_batch(self._new_folder(), seconds)
        if batch and store:
            for name, changes in batch.changes.items():
                self._apply(name, changes)
            self.batches += [batch] if batch.changes else []
            self.positions = {name: own_part(batch.position, name) for name in self.names}
            self.stream.acknowledge(batch.position)
            if batch.reshaped:
                self.start(batch.reshaped)
        return batch

    def settle(self, reads=1):
        """Until it equals the source. A new snapshot would hide any fault, so they are counted."""
        extracts = {name: self.connector.read(name, self._new_folder()) for name in self.names}
        wanted = {name: Counter(printed(e.select, e.table)) for name, e in extracts.items()}

        def held():
            return {name: Counter(rows) for name, rows in self.rows.items()}

        try:
            eventually(lambda: held() == wanted or (self.pull() and False))
        finally:
            assert held() == wanted
        assert max(self.reads.values()) == reads

    def _apply(self, name, changes):
        table = self.tables[name]
        names = [column.name for column in table.columns]
        types = _DUCKDB.sql(changes.select).types[: len(names)]
        assert list(map(str, types)) == [column.type for column in table.columns]
        if self.mode["inserts_only"]:
            self.rows[name] += printed(changes.select, table)
            return

        def key(row):
            return tuple(row[names.index(each)] for each in table.key)

        was = ", ".join(f"{WAS}.{identifier(each)}::VARCHAR" for each in table.key)
        notes = f"{KEPT}, [{was}]" if changes.keeps_values else "NULL, NULL"
        lines = printed(changes.select, table, f", {DELETED}, {notes}")
        assert len(set(map(key, lines))) == len(lines)
        before = {} if changes.truncated else {key(row): row for row in self.rows[name]}
        after = dict(before)
        for *row, deleted, kept, old_key in lines:
            for at in map(names.index, kept or ()):
                row[at] = before[tuple(old_key)][at]
            after[key(row)] = None if deleted else tuple(row)
        self.rows[name] = list(filter(None, after.values()))

    def _new_folder(self):
        return Path(mkdtemp(dir=self._folder))
