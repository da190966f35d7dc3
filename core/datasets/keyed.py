"""Replacing and deleting rows by key, at a cost in writing that follows the change alone.

A large file is not rewritten. It is listed again under a new name, with a mask of its gone rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from core.datasets.pruning import files_that_may_match
from core.datasets.store import Store, new_file_name
from core.datasets.table import DataFile, Mask, Masked, Table, Write
from core.sql.columns import Column, fold
from core.sql.filters import Constant, Filter
from core.sql.quoting import identifier
from core.sql.sandbox import Connection

REWRITTEN_BYTES = 16_384  # a mask would save nothing on a smaller file
_HITS = '"rows that go"'
_MASK_FILE = Table((Column("part", "BIGINT"), Column("row_at", "BIGINT")))


@dataclass(frozen=True)
class KeyedWrite:
    write: Write
    in_place_of: dict[str, str]
    new_files: list[str]


def files_with_keys(connection: Connection, table: Table, keys: Sequence[str], rows: str) -> Table:
    """The files whose ranges can hold one of the keys that the query `rows` gives."""
    ends = (f"{end}({identifier(key)})::VARCHAR" for key in keys for end in ("min", "max"))
    [bounds] = connection.execute(f"SELECT {', '.join(ends)} FROM ({rows})").fetchall()
    if None in bounds:
        return table.holding([])
    filters = [
        Filter(None, fold(keys[at // 2]), "<=" if at % 2 else ">=", (Constant(bound, "string"),))
        for at, bound in enumerate(bounds)
    ]
    return files_that_may_match(table, [filters])


def replace_keys(
    connection: Connection, store: Store, current: Table, keys: Sequence[str], rows: str, new: Table
) -> KeyedWrite:
    """Takes out the rows with the keys that `rows` gives, none of them NULL, and adds `new`."""
    candidates = files_with_keys(connection, current, keys, rows)
    hits = _find(connection, store, candidates, keys, rows) if candidates.files else {}
    files = candidates.files
    partly = {at: count for at, count in hits.items() if count < files[at].rows}
    small = {at: count for at, count in partly.items() if files[at].size <= REWRITTEN_BYTES}
    large = {at: count for at, count in partly.items() if at not in small}
    remainders: Sequence[DataFile] = ()
    if small:
        staying = f"""FROM ({store.scan(current.holding(files[at] for at in small))})
                      ANTI JOIN ({rows}) USING ({", ".join(map(identifier, keys))})"""
        remainders = store.write(connection, staying, current).files
    masked = _masked(connection, store, files, large) if large else {}
    return KeyedWrite(
        Write(
            current.holding([*masked.values(), *remainders, *new.files]),
            tuple(files[at] for at in hits),
        ),
        in_place_of={file.name: files[at].name for at, file in masked.items()},
        new_files=[
            *(file.name for file in (*remainders, *new.files)),
            *{file.masks[-1].file for file in masked.values()},
        ],
    )


def _find(
    connection: Connection, store: Store, table: Table, keys: Sequence[str], rows: str
) -> dict[int, int]:
    """Lists the rows that go, and counts them by their file's place in the table."""
    names = [column.name for column in table.columns]
    same = " AND ".join(f"a.c{names.index(key)} = b.{identifier(key)}" for key in keys)
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE {_HITS} AS SELECT file_at, row_at
            FROM ({store.numbered(table)}) a SEMI JOIN ({rows}) b ON {same}"""
    )
    counting = f"SELECT file_at, count(*) FROM {_HITS} GROUP BY ALL ORDER BY ALL"
    return dict(connection.execute(counting).fetchall())


def _masked(
    connection: Connection, store: Store, files: Sequence[DataFile], hits: dict[int, int]
) -> dict[int, DataFile]:
    """A new mask takes in the last ones that are not much larger, so that a file has few."""
    staying: dict[int, list[Mask]] = {}
    sizes, taken_in = dict(hits), []
    for at in hits:
        masks = staying[at] = list(files[at].masks)
        while masks and masks[-1].rows <= 4 * sizes[at]:
            sizes[at] += masks[-1].rows
            taken_in.append((at, masks.pop()))
    gone = f"FROM {_HITS} WHERE file_at IN ({', '.join(map(str, hits))})"
    if taken_in:
        gone += f" UNION ALL {store.gone(taken_in)}"
    listing = f"SELECT file_at AS part, row_at FROM ({gone})"
    [written] = store.write(connection, listing, _MASK_FILE).files
    return {
        at: files[at].model_copy(
            update={
                "name": new_file_name(),
                "rows": files[at].rows - hits[at],
                "masked": Masked(
                    base=files[at].stored_in,
                    masks=(*staying[at], Mask(file=written.name, part=at, rows=sizes[at])),
                ),
            }
        )
        for at in hits
    }
