"""A sync's file."""

from core.resources.formats import Format, Uses
from core.sources.syncs.definition import SyncDefinition


class SyncFormat(Format[SyncDefinition]):
    model = SyncDefinition
    rank = 50

    def uses(self, definition: SyncDefinition) -> Uses:
        ends = [name for name in (definition.connection, definition.target) if name]
        return Uses(definition.datasets_read, definition.datasets_written, connections=ends)


FORMAT = SyncFormat()
