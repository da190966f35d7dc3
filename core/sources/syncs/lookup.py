"""Finding syncs by name."""

from sqlmodel import Session, col, select

from core.catalog.by_name import ByName
from core.errors import Refusal
from core.sources.syncs.definition import SyncDefinition
from core.sources.syncs.progress import Progress
from core.sources.syncs.tables import Sync

ALL_SYNCS = select(Sync).where(col(Sync.deleted_at).is_(None)).order_by(Sync.name)


class SyncNotFound(Refusal):
    """No sync has that name."""

    status = 404


_BY_NAME = ByName("sync", ALL_SYNCS, SyncNotFound)
find_sync, require_sync = _BY_NAME.find, _BY_NAME.require


def is_releasing(session: Session, name: str) -> bool:
    """Whether a sync of that name, deleted or not, has yet to try to clear up in its databases."""
    untried = (Sync.name == name, col(Sync.releasing), col(Sync.error).is_(None))
    return bool(session.exec(select(Sync.id).where(*untried)).first())


def definition_of(sync: Sync) -> SyncDefinition:
    return SyncDefinition.model_validate_json(sync.definition)


def running_definition(sync: Sync) -> SyncDefinition:
    return SyncDefinition.model_validate_json(sync.started_with or sync.definition)


def progress_of(sync: Sync) -> Progress:
    return Progress.model_validate_json(sync.progress)
