"""A connection that feeds a restricted dataset would give, or change, the same rows."""

from sqlmodel import col, select

from core.catalog.database import Catalog
from core.catalog.tables import Dataset
from core.datasets.lookup import ALL_DATASETS
from core.restricted.access import DatasetRestricted, hidden_from_reader
from core.sources.syncs.tables import SyncUse, Use


def require_open_connection(catalog: Catalog, name: str) -> None:
    """The whole connection, since a view or another spelling can reach the same table."""
    syncs = select(SyncUse.sync_id).where(SyncUse.use == Use.CONNECTION, SyncUse.name == name)
    written = select(SyncUse.name).where(SyncUse.use == Use.WRITES, col(SyncUse.sync_id).in_(syncs))
    with catalog.read() as session:
        synced = set(session.exec(written))
        hidden = hidden_from_reader(session)
        fed = [
            each.name
            for each in session.exec(ALL_DATASETS.where(col(Dataset.id).in_(hidden)))
            if each.name in synced or (each.location or {}).get("connection") == name
        ]
    if fed:
        raise DatasetRestricted(
            f"The connection `{name}` feeds the restricted `{fed[0]}`, and you are not one of "
            "its readers.",
            hint="An admin can name you, or add a connection that cannot reach that table.",
        )
