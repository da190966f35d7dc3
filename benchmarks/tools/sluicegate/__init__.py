"""Sluicegate, through its HTTP API and its chat socket."""

from benchmarks.tools.sluicegate.ingestion import Load, LoadLarge, Webhooks
from benchmarks.tools.sluicegate.pipelines import Chain, Confirm, Edit, Join, Partitions
from benchmarks.tools.sluicegate.versions import Versions

__all__ = [
    "Chain",
    "Confirm",
    "Edit",
    "Join",
    "Load",
    "LoadLarge",
    "Partitions",
    "Versions",
    "Webhooks",
]
