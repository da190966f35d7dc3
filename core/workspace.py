"""The parts of an open workspace that operations work with."""

from dataclasses import dataclass

from core.catalog.database import Catalog
from core.catalog.tables import Dataset, DatasetKind
from core.datasets.lookup import Snapshots
from core.datasets.registered.files import RegisteredFiles
from core.datasets.store import Store
from core.datasets.table import Table
from core.events import Events
from core.restricted.access import require_readable
from core.settings import EngineSettings
from core.sources.connections.external import ExternalTables
from core.sql.sandbox import Pool
from core.vault import Vault


@dataclass(frozen=True)
class Workspace:
    settings: EngineSettings
    events: Events
    catalog: Catalog
    vault: Vault
    store: Store
    snapshots: Snapshots
    registered: RegisteredFiles
    external: ExternalTables
    interactive: Pool  # queries and previews, which heavy work never crowds out
    heavy: Pool  # runs, dry runs and uploads
    binding: Pool  # checks of SQL as it is typed: it reaches no file, and its errors are JSON
    opened_at: float  # an unlisted file that is older was left by an earlier server

    def table(self, dataset: Dataset) -> Table:
        """What a reader of the dataset sees now. Call it before taking a connection."""
        require_readable(dataset)
        if dataset.kind == DatasetKind.REGISTERED:
            return self.registered.table(dataset)
        if dataset.kind == DatasetKind.EXTERNAL:
            return self.external.table(self, dataset)
        return self.snapshots.table(dataset)
