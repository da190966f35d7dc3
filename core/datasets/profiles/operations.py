"""Profiling a dataset."""

import math
import threading

from cachetools import TLRUCache
from pydantic import BaseModel, Field

from core.datasets.lookup import require_dataset
from core.datasets.profiles.columns import ColumnProfile, profile_columns, summarize
from core.datasets.profiles.keys import could_identify, find_keys
from core.datasets.profiles.sample import Deadline, Sample, draw
from core.datasets.table import Table
from core.errors import counted
from core.names import Named
from core.operations.definition import Context, read
from core.sql.columns import Column, find_columns
from core.workspace import Workspace

MAX_COLUMNS = 200
_COLUMNS_IN_CHAT = 30
_SHARE_OF_TIME_LIMIT = 0.8
_RETRY_SECONDS = 300


class Profile(BaseModel, frozen=True):
    name: str
    version: int
    rows: int
    sampled_rows: int | None = Field(description="Null where every row was counted.")
    cut_short: bool = Field(description="Whether a scan of all rows ran out of time.")
    notes: list[str]
    keys: list[list[str]] = Field(description="Columns that are unique and never NULL, together.")
    columns: list[ColumnProfile]


# By file names, which are never reused, so it also notices a registered file's change. One that
# ran out of time is not kept for long, since the machine may only have been busy.
_cache: TLRUCache[tuple[int, tuple[Column, ...]], Profile] = TLRUCache(
    maxsize=20_000,
    ttu=lambda _, profile, now: now + (_RETRY_SECONDS if profile.cut_short else math.inf),
    getsizeof=lambda profile: len(profile.columns),
)
_cache_lock = threading.Lock()


class ProfileRequest(Named):
    columns: list[str] = Field(
        [],
        max_length=MAX_COLUMNS,
        description=f"By default all; in chat, the first {_COLUMNS_IN_CHAT}. Keys come from these.",
    )


@read(chat=True, agents=True)
def profile_dataset(context: Context, arguments: ProfileRequest) -> Profile:
    """A dataset's keys, and each column's NULL share, distinct count, range, common values and
    histogram."""
    workspace = context.workspace
    with workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
    table = workspace.table(dataset)
    asked = dict.fromkeys(find_columns(table.columns, arguments.columns, "to profile"))
    columns = (
        tuple(asked) or table.columns[: _COLUMNS_IN_CHAT if context.makes_card else MAX_COLUMNS]
    )
    key = (hash(tuple(table.file_names)), columns)
    with _cache_lock:
        profile = _cache.get(key)
    if profile is None:
        profile = _compute(workspace, table, list(columns))
        with _cache_lock:
            _cache[key] = profile
    notes = profile.notes
    if not asked and (left_out := len(table.columns) - len(columns)):
        notes = [f"It has {counted(left_out, 'more column')}. Name them in `columns`.", *notes]
    return profile.model_copy(
        update={"name": dataset.name, "version": dataset.version, "notes": notes}
    )


def _compute(workspace: Workspace, table: Table, columns: list[Column]) -> Profile:
    with workspace.interactive.connection() as connection:
        deadline = Deadline(connection, workspace.settings.query_seconds * _SHARE_OF_TIME_LIMIT)
        sample = draw(connection, deadline, workspace.store, table, columns)
        saw_all = summarize(connection, deadline, sample, columns)
        found = profile_columns(connection, sample, columns)
        profiles = [profile for profile, _ in found]
        candidates = {
            at: seen
            for at, (profile, seen) in enumerate(found)
            if could_identify(columns[at], profile)
        }
        keys, finished = find_keys(deadline, sample, candidates)
    for at in (key[0] for key in keys if len(key) == 1):
        profiles[at] = profiles[at].model_copy(
            update={"distinct": sample.total, "approximate": False}
        )
    notes = [] if sample.drawn == "all" else [_sampling_note(sample, saw_all)]
    return Profile(
        name="",
        version=0,
        rows=sample.total,
        sampled_rows=None if sample.drawn == "all" else sample.rows,
        cut_short=not (saw_all and finished),
        notes=notes if finished else [*notes, "The search for keys ran out of time."],
        keys=[[columns[at].name for at in key] for key in keys],
        columns=profiles,
    )


def _sampling_note(sample: Sample, saw_all: bool) -> str:
    rows = counted(sample.rows, "row")
    basis = f"a random sample of {rows}" if sample.drawn == "random" else f"the first {rows}"
    if saw_all:
        return (
            f"Common values and histograms are estimated from {basis}, and distinct counts are "
            "approximate. NULL shares, ranges and keys are of all rows."
        )
    return (
        f"Every figure but the keys comes from {basis}. Ranges may be wider, and distinct counts "
        "higher. Fewer `columns` may allow a full scan."
    )
