"""Sluicegate, through its HTTP API and its chat socket."""

from benchmarks.tools.sluicegate.ingestion import Load, LoadLarge, Webhooks
from benchmarks.tools.sluicegate.pipelines import Chain, Confirm, Edit, Join, Partitions
from benchmarks.tools.sluicegate.syncs import Changes, Snapshot
from benchmarks.tools.sluicegate.versions import Versions

__all__ = [
    "Chain",
    "Changes",
    "Confirm",
    "Edit",
    "Join",
    "Load",
    "LoadLarge",
    "Partitions",
    "Snapshot",
    "Versions",
    "Webhooks",
]
