"""Reads JSON records into typed columns, one for each key."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice

from core.datasets.readers.errors import EmptyFile, MalformedJson
from core.datasets.readers.json_lines import guarded_lines
from core.datasets.readers.json_records import Record, Records
from core.datasets.readers.json_values import by_key
from core.datasets.readers.matching import Matching, check_width, column_notes
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.reading import SURPRISES, T, Writer
from core.datasets.readers.shaped_copy import shaped_copy
from core.datasets.readers.shapes import Setting, Shape
from core.datasets.readers.text_file import TextFile
from core.errors import Refusal
from core.sql.columns import Column
from core.sql.quoting import identifier
from core.sql.sandbox import Connection

_SMALL_BYTES = 1_000_000
_SAMPLED_BATCHES = 2

_Batches = Iterable[tuple[range, list[Record]]]


def read_json(
    connection: Connection,
    text: TextFile,
    options: ReadOptions,
    existing: Sequence[Column] | None,
    write: Writer[T],
) -> tuple[T, list[str]]:
    records = Records(text, options, existing)
    setting = Setting(connection, options, "record")

    def written(table: _Typed, select: str) -> tuple[T, list[str]]:
        names, shapes = table.names, table.shapes
        cells = ", ".join(f"c{at} AS {identifier(name)}" for at, name in names.items())
        columns = [Column(name, shapes[at].type) for at, name in names.items()]
        result = write(f"SELECT {cells} FROM ({select})", columns)
        return result, text.notes + records.notes + table.notes

    if text.encoding == "utf-8" and text.path.stat().st_size > _SMALL_BYTES and records.are_bare:
        with suppress(Refusal, UnicodeEncodeError, *SURPRISES):  # the whole file decides
            sample = list(islice(records.batches(), _SAMPLED_BATCHES))
            table = _Typed(lambda: sample, setting, existing)
            if select := guarded_lines(text.path, table.keys, table.shapes):
                return written(table, select)
    try:
        table = _Typed(records.batches, setting, existing)
        batches = (
            [[record.get(table.keys[at]) for record in batch] for at in table.names]
            for _, batch in records.batches()
        )
        with shaped_copy(connection, text.path, table.shapes, batches) as select:
            return written(table, select)
    except UnicodeEncodeError as error:
        half = error.object[error.start].encode("unicode_escape").decode()
        raise MalformedJson(f"The file has {half}, which is only half of a character.") from None


class _Typed:
    """The columns that some records make, by the position of their key."""

    def __init__(
        self, batches: Callable[[], _Batches], setting: Setting, existing: Sequence[Column] | None
    ) -> None:
        self.keys = _keys(batches(), existing)
        self._matching = Matching(self.keys, setting.options, existing)
        self.names, declared = self._matching.outputs(), self._matching.declared
        self.shapes = {at: Shape(setting, name, declared[at]) for at, name in self.names.items()}
        positions = {key: at for at, key in enumerate(self.keys)}
        for numbers, batch in batches():
            for key, (values, rows) in by_key(batch, numbers).items():
                self.shapes[positions[key]].add(values, rows)
        for shape in self.shapes.values():
            shape.settle()

    @property
    def notes(self) -> list[str]:
        said = {
            name: each for shape in self.shapes.values() for name, each in shape.notes().items()
        }
        return self._matching.naming_notes(self.names) + column_notes(said)


def _keys(batches: _Batches, existing: Sequence[Column] | None) -> list[str]:
    """In the order in which they first occur. A daily file may have no records at all."""
    keys: dict[str, None] = {}
    has_records = False
    for _, batch in batches:
        has_records |= bool(batch)
        keys |= dict.fromkeys(chain.from_iterable(batch))
        check_width(len(keys))
    if existing and not has_records:
        return [column.name for column in existing]
    if not keys:
        raise EmptyFile("The file has no records with keys.")
    "".join(keys).encode()  # before a message quotes one
    return list(keys)
