"""The parts of a destination that earlier versions of its pipeline computed."""

from core.datasets.table import DataFile, Table, canonical, parse_values
from core.pipelines.definition import Definition


def outdated_parts(definition: Definition, destination: Table) -> dict[str, set[str | None]]:
    """Each partition with older logic, and the run values that redo it (None if unknown).

    In a destination without partitions, each earlier run's rows count as one.
    """
    parts: dict[str, set[str | None]] = {}
    for file in destination.files:
        if file.origin and file.origin.logic != definition.logic:
            part = file.partition if destination.partition_by else file.origin.run_values
            parts.setdefault(part, set()).add(_values_that_redo(definition, file))
    return parts


def _values_that_redo(definition: Definition, file: DataFile) -> str | None:
    assert file.origin is not None
    appends = definition.destination and definition.destination.mode == "append"
    if definition.accumulates or (appends and file.origin.pipeline != definition.name):
        return None
    if parse_values(file.origin.run_values).keys() == definition.value_names:
        return file.origin.run_values
    partition = parse_values(file.partition)
    if appends or not definition.value_names <= partition.keys():
        return None
    return canonical({name: partition[name] for name in definition.value_names})
