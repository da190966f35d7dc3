"""Noticing that a dataset was not updated by the time it was expected."""

from datetime import datetime, timedelta

from sqlmodel import col, func, select

from core.alerts.log import AlertKind, raise_alert
from core.catalog.database import Catalog
from core.catalog.tables import Dataset
from core.timetable import Timetable


def flag_overdue(catalog: Catalog, moment: datetime) -> datetime | None:
    """Each deadline needs a write after the one before it. Gives the next deadline."""
    with catalog.write() as transaction:
        due = select(Dataset).where(col(Dataset.update_due_at) <= moment)
        for dataset in transaction.exec(due).all():
            timetable = Timetable.model_validate(dataset.update_by)
            deadline = timetable.last_before(moment + timedelta(seconds=1))
            if dataset.updated_at <= timetable.last_before(deadline) and not dataset.overdue_since:
                dataset.overdue_since = deadline
                expected, last = (
                    f"{timetable.local(time):%Y-%m-%d %H:%M %Z}"
                    for time in (deadline, dataset.updated_at)
                )
                headline = f"Dataset {dataset.name} expected an update by {expected}."
                detail = f"It was last written at {last}, by {dataset.updated_by}."
                raise_alert(transaction, AlertKind.OVERDUE, dataset.name, "", headline, detail)
            dataset.update_due_at = timetable.next_after(moment)
        return transaction.exec(select(func.min(Dataset.update_due_at))).one()
