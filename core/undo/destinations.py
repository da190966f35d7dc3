"""How a definition that comes back stands to a destination whose rows do not."""

from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import Session

from core.datasets.lookup import find_dataset, live_partitions, require_dataset
from core.errors import Problem
from core.operations.basis import Reliance, on_data
from core.pipelines.cursors import VOID
from core.pipelines.definition import Definition
from core.pipelines.deploy_card import takeover_warning
from core.pipelines.rules import require_destination
from core.undo.data import require_unread_rows_kept
from core.undo.definitions import Reverting
from core.undo.standing import PipelineStanding


@dataclass
class Resuming:
    cursors: list[tuple[int, str, int]] | None = None  # None leaves those that still hold
    warnings: list[Problem] = field(default_factory=list)
    basis: list[Reliance] = field(default_factory=list)


def resuming(
    session: Session, each: Reverting, before: PipelineStanding, moment: datetime
) -> Resuming:
    earlier, later, found = each.then.deployed, each.now.deployed, Resuming()
    assert earlier is not None
    target = require_destination(earlier)
    stays = later is not None and require_destination(later).dataset == target.dataset
    dataset = find_dataset(session, target.dataset)
    is_untouched = dataset is not None and dataset.updated_at <= moment
    if dataset and not stays:
        found.basis.append(on_data(dataset))
        if dataset.rows and not is_untouched:
            found.warnings.append(takeover_warning(dataset))
    followed = later.incremental_datasets if later and stays else ()
    if set(earlier.incremental_datasets) <= set(followed):
        return found
    if dataset and is_untouched:
        require_unread_rows_kept(session, before)
        found.cursors = before.cursors
        found.basis.append(on_data(dataset))
    elif not dataset or target.mode != "append" or (stays and _replaces_everything(later)):
        found.cursors = []  # reading from the start doubles nothing
    else:
        sources = (require_dataset(session, name) for name in earlier.incremental_datasets)
        found.cursors = [
            (source.id, partition, VOID)
            for source in sources
            for partition in live_partitions(session, source)
        ]
        message = (
            f"It is not known which rows `{target.dataset}` lacks, so `{earlier.name}` fails until "
            "it is run with `rebuild`."
        )
        found.warnings.append(Problem(code="NEEDS_REBUILD", message=message))
    return found


def _replaces_everything(definition: Definition | None) -> bool:
    return definition is not None and require_destination(definition).replaces_everything
