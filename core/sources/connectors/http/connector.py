"""The connector for paged JSON over HTTP."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile

import httpx

from core.datasets.readers.errors import MalformedJson
from core.datasets.readers.json_records import Record
from core.datasets.readers.matching import check_width
from core.errors import LimitExceeded, counted
from core.sources.connectors.connector import Connector, Extract, Since, SourceColumn, SourceTable
from core.sources.connectors.http.config import HttpConfig
from core.sources.connectors.http.fetching import new_client
from core.sources.connectors.http.fields import TEXT, FieldType, printed
from core.sources.connectors.http.paging import pages_of
from core.sources.connectors.naming import Place, find_table, is_named
from core.sources.connectors.spool import extract_of, line_of, narrowed, new_spool, padding
from core.sql.sandbox import stop_if_cancelled


class Http(Connector[HttpConfig]):
    title = "HTTP JSON"
    config_type = HttpConfig
    declares_columns = False
    keeps_secrets_across = frozenset(HttpConfig.model_fields) - {"url", "token_header"}

    def test(self) -> str:
        name, url = next(iter(self.config.tables.items()))
        with new_client(self.config) as client:
            first, *_ = islice(pages_of(client, self.config, url), 2)  # two, to try the paging
        return f"JSON, with {counted(len(first), 'record')} on the first page of {name}"

    def discover(self, names: Sequence[str] | None = None) -> list[SourceTable]:
        """From the first page of each."""
        with new_client(self.config) as client:
            return [
                self._table(name, islice(pages_of(client, self.config, self._url(name)), 1))
                for name in (self.config.tables if names is None else names)
            ]

    def read(self, name: str, folder: Path, since: Since | None = None) -> Extract:
        """The pages wait on disk until all of them have had their say in the types."""
        folder.mkdir(parents=True, exist_ok=True)
        with new_client(self.config) as client, TemporaryFile(dir=folder) as waiting:

            def kept(records: list[Record]) -> list[Record]:
                pickle.dump(records, waiting)
                if waiting.tell() > self.settings.upload_mb * 10**6:
                    raise LimitExceeded(f"A table may have up to {self.settings.upload_mb:,} MB.")
                return records

            table = self._table(name, map(kept, pages_of(client, self.config, self._url(name))))
            if not table.columns:
                return Extract(table, "SELECT NULL LIMIT 0")
            end, (path, file) = waiting.tell(), new_spool(folder, table)
            waiting.seek(0)
            with file:
                while waiting.tell() < end:
                    stop_if_cancelled()
                    file.writelines(_line(table, record) for record in pickle.load(waiting))
        extract = extract_of(table, path, lambda column, text: f"CAST({text} AS {column.type})")
        return narrowed(extract, since)

    def _place(self, name: str) -> Place:
        return find_table([Place("", each, True) for each in self.config.tables], name)

    def _url(self, name: str) -> httpx.URL:
        return self.config.tables[self._place(name).table]

    def _table(self, name: str, pages: Iterable[list[Record]]) -> SourceTable:
        fields: dict[str, FieldType] = defaultdict(FieldType)
        for records in pages:
            for record in records:
                for key, value in record.items():
                    fields[key].add(value)
            check_width(len(fields))
        place, key_names = self._place(name), self.config.key
        columns = [
            SourceColumn(
                name=key,
                type=TEXT if is_named(self.config.text_columns, place, key) else field.type,
                source_type=field.source_type,
            )
            for key, field in fields.items()
        ]
        for key in fields:
            if not key or not key.isprintable():
                raise MalformedJson(f"A record has the key {key!r}, which cannot name a column.")
        has_key = fields.keys() >= set(key_names)
        return SourceTable(name=name, columns=columns, key=key_names if has_key else [])


def _line(table: SourceTable, record: Record) -> bytes:
    cells = [printed(record.get(column.name), column.type) for column in table.columns]
    try:
        return line_of([*cells, None] if padding(table) else cells).encode()
    except UnicodeEncodeError as error:
        column = table.columns[error.object.count("\t", 0, error.start)]
        raise MalformedJson(f"Column `{column.name}` has half of a character.") from None
