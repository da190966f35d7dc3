"""Publishing a dataset as a Delta table, for other tools to read."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from core.catalog.database import Transaction
from core.catalog.tables import DatasetKind
from core.datasets.lookup import layout_of, require_dataset
from core.errors import Problem
from core.events import Events
from core.exports.delta_folder import delta_root, require_whole_files
from core.exports.delta_follower import Follower, require_deltalake
from core.exports.delta_schema import delta_schema
from core.names import Named
from core.operations.basis import on_schema
from core.operations.definition import Change, Context, change, read
from core.operations.plan import Effect, Plan, Preview
from core.pipelines.graph import DatasetNotMaterialized
from core.restricted.access import only_counting
from core.workspace import Workspace

_followers: dict[Events, Follower] = {}  # of each working workspace


@contextmanager
def publishing_delta(workspace: Workspace) -> Iterator[None]:
    follower = _followers[workspace.events] = Follower(workspace)
    try:
        with follower.running():
            yield
    finally:
        del _followers[workspace.events]


class DeltaStatus(BaseModel):
    enabled: bool
    path: str | None = None
    version: int | None = None  # of the dataset
    error: Problem | None = None


def _catch_up(workspace: Workspace, name: str) -> DeltaStatus:
    root = delta_root(workspace)
    with only_counting():
        followed = (_followers.get(workspace.events) or Follower(workspace)).catch_up(name)
    if followed is None:
        return DeltaStatus(enabled=False)
    error = followed.refusal.problem if followed.refusal else None
    return DeltaStatus(enabled=True, path=str(root / name), version=followed.version, error=error)


class Publication(Named):
    enabled: bool = True


class Publish(Effect, frozen=True):
    wanted: Publication

    def apply(self, transaction: Transaction) -> DeltaStatus:
        require_dataset(transaction, self.wanted.name).published_as_delta = self.wanted.enabled
        return DeltaStatus(enabled=self.wanted.enabled)


class _AnsweredOnceOnDisk(Change):
    """An effect touches only the catalog, but the caller will open the table next."""

    def plan_and_apply(self, context: Context, arguments: BaseModel) -> BaseModel:
        assert isinstance(arguments, Publication)
        super().plan_and_apply(context, arguments)
        return _catch_up(context.workspace, arguments.name)


@change(chat=False, agents=False, kind=_AnsweredOnceOnDisk)
def publish_as_delta(context: Context, arguments: Publication) -> Plan[Publish]:
    """Keep a Delta table over a dataset's own files, which follows each new version, or withdraw
    it."""
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
        if arguments.enabled:
            require_whole_files(session, dataset.name)
    summary = f"Withdraw the Delta table of `{dataset.name}`"
    if arguments.enabled:
        require_deltalake()
        if dataset.kind != DatasetKind.MATERIALIZED:
            raise DatasetNotMaterialized(
                f"`{dataset.name}` is {dataset.kind}, so Sluicegate has no files of it.",
                hint="Publish the result of a pipeline that reads it.",
            )
        delta_schema(layout_of(dataset).columns)
        summary = f"Publish `{dataset.name}` as a Delta table"
    return Plan[Publish](
        preview=Preview(summary=summary),
        basis=[on_schema(dataset)],
        effect=Publish(wanted=arguments),
    )


@read(chat=False, agents=False)
def get_delta_table(context: Context, arguments: Named) -> DeltaStatus:
    """Wait for a dataset's Delta table to hold the newest version, and give its path, or the reason
    why it cannot."""
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
    return _catch_up(context.workspace, dataset.name)
