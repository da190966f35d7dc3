"""Noticing content that is appended twice.

A digest only says that a file was loaded once. Whether its rows are still there is asked of the
data, which gives the right answer after any overwrite, restore or compaction.
"""

from sqlmodel import Session

from core.datasets.loading.tables import LoadedContent
from core.datasets.merge import files_sharing_keys
from core.datasets.store import Store
from core.datasets.table import Table
from core.errors import Refusal, counted
from core.sql.sandbox import Connection


class DuplicateFile(Refusal):
    """The same content was loaded before."""

    status = 409


def earlier_load(session: Session, dataset_id: int, digest: str) -> LoadedContent | None:
    return session.get(LoadedContent, (dataset_id, digest))


def rows_held(connection: Connection, store: Store, current: Table, rows: Table) -> int:
    """How many of the rows the dataset has already."""
    names = [column.name for column in rows.columns]
    candidates = files_sharing_keys(rows.holding(current.files), rows, names)
    shared = f"({store.scan(rows)}) INTERSECT ALL ({store.scan(candidates)})"
    [(count,)] = connection.execute(f"SELECT count(*) FROM ({shared})").fetchall()
    return int(count)


def judge_repeat(earlier: LoadedContent, rows: int, held: int) -> str:
    """Refuses a repeat whose rows are all still there. Any other gets this note."""
    loaded = (
        f"The same content was loaded as version {earlier.version}, "
        f"at {earlier.loaded_at:%Y-%m-%d %H:%M:%S} UTC."
    )
    if held and held == rows:
        raise DuplicateFile(
            f"{loaded} Its rows are still in the dataset.",
            hint="Set `allow_duplicate` to append them again.",
        )
    return f"{loaded} The dataset already had {counted(held, 'row')} of it." if held else loaded
