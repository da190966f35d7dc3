"""Ways to make upkeep happen now, and to give it something to do."""

from datetime import timedelta

from sqlmodel import select

from core.catalog.tables import DatasetFile
from core.datasets.compactor import compact_some
from core.datasets.lookup import require_dataset
from core.sweep import Sweeper


def dataset_of(engine, name):
    with engine.workspace.catalog.read() as session:
        return require_dataset(session, name)


def files_of(engine, name):
    return engine.workspace.snapshots.table(dataset_of(engine, name)).files


def listed_files(engine):
    with engine.workspace.catalog.read() as session:
        return set(session.exec(select(DatasetFile.name)))


def compact_by_itself(engine, name):
    return compact_some(engine.workspace, dataset_of(engine, name).id)


def retain(sweeper, moment):
    while (due := sweeper.sweep_due(moment)) < moment + timedelta(seconds=1):
        moment = due


def let_time_pass(engine, moment):
    """Retention as it runs at that moment, and the removal of files that follows."""
    sweeper = Sweeper(engine.workspace)
    retain(sweeper, moment)
    sweeper.sweep_due(moment + timedelta(hours=2))


def append(engine, *numbers, to="t", **fields):
    """One version for each number."""
    for number in numbers:
        engine.upload(to, f"n\n{number}\n", mode="append", **fields)


def numbers(engine, name="t", version=None):
    versions = {name: version} if version else {}
    return [
        n for [n] in engine.call("query", sql=f"SELECT n FROM {name}", versions=versions)["rows"]
    ]
