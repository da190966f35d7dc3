"""Reads JSON records into typed columns, one for each key."""

from collections.abc import Sequence
from itertools import chain

from core.datasets.readers.errors import EmptyFile, MalformedJson
from core.datasets.readers.json_records import Records
from core.datasets.readers.json_values import by_key
from core.datasets.readers.matching import Matching, check_width, column_notes
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.reading import T, Writer
from core.datasets.readers.shaped_copy import shaped_copy
from core.datasets.readers.shapes import Setting, Shape
from core.datasets.readers.text_file import TextFile
from core.sql.columns import Column
from core.sql.quoting import identifier
from core.sql.sandbox import Connection


def read_json(
    connection: Connection,
    text: TextFile,
    options: ReadOptions,
    existing: Sequence[Column] | None,
    write: Writer[T],
) -> tuple[T, list[str]]:
    records = Records(text, options, existing)
    try:
        keys = _keys(records, existing)
        matching = Matching(keys, options, existing)
        names = matching.outputs()
        setting = Setting(connection, options, "record")
        shapes = {at: Shape(setting, name, matching.declared[at]) for at, name in names.items()}
        positions = {key: at for at, key in enumerate(keys)}
        for numbers, batch in records.batches():
            for key, (values, rows) in by_key(batch, numbers).items():
                shapes[positions[key]].add(values, rows)
        for shape in shapes.values():
            shape.settle()
        batches = (
            [[record.get(keys[at]) for record in batch] for at in names]
            for _, batch in records.batches()
        )
        with shaped_copy(connection, text.path, shapes, batches) as typed:
            cells = ", ".join(f"c{at} AS {identifier(name)}" for at, name in names.items())
            columns = [Column(name, shapes[at].type) for at, name in names.items()]
            result = write(f"SELECT {cells} FROM ({typed})", columns)
    except UnicodeEncodeError as error:
        half = error.object[error.start].encode("unicode_escape").decode()
        raise MalformedJson(f"The file has {half}, which is only half of a character.") from None
    said = {name: notes for shape in shapes.values() for name, notes in shape.notes().items()}
    return result, text.notes + records.notes + matching.naming_notes(names) + column_notes(said)


def _keys(records: Records, existing: Sequence[Column] | None) -> list[str]:
    """In the order in which they first occur. A daily file may have no records at all."""
    keys: dict[str, None] = {}
    has_records = False
    for _, batch in records.batches():
        has_records |= bool(batch)
        keys |= dict.fromkeys(chain.from_iterable(batch))
        check_width(len(keys))
    if existing and not has_records:
        return [column.name for column in existing]
    if not keys:
        raise EmptyFile("The file has no records with keys.")
    "".join(keys).encode()  # before a message quotes one
    return list(keys)
