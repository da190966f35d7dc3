"""Every scenario, in the table's order. Each is known by its function's name."""

from benchmarks.scenario import Scenario
from benchmarks.scenarios import (
    canvas,
    chat,
    commands,
    download,
    grid,
    ingestion,
    pallets,
    pipelines,
    scale,
    server,
    syncs,
)

_ALL: list[Scenario] = [
    pipelines.edit,
    pipelines.chain,
    pipelines.partitions,
    pipelines.join,
    chat.confirm,
    chat.cycle,
    ingestion.load,
    ingestion.load_large,
    ingestion.webhooks,
    ingestion.versions,
    download.download,
    syncs.snapshot,
    syncs.changes,
    scale.scale,
    server.server,
    commands.commands,
    commands.workspace_files,
    canvas.canvas,
    grid.grid,
    pallets.large_order,
    pallets.pallets,
]
SCENARIOS = {scenario.__name__: scenario for scenario in _ALL}
