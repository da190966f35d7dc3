"""A file processor's alerts. Their subject is its dataset, whose restriction then covers them."""

from core.alerts.log import AlertKind, close_alert, raise_alert
from core.catalog.database import Transaction
from core.errors import Problem
from core.sources.folders.tables import FileProcessor

FOLDER = ""  # in place of a file's name


def report(
    transaction: Transaction, processor: FileProcessor, file_name: str, problem: Problem | None
) -> None:
    """Raises the alert about one file or the folder, or closes it if there is no problem."""
    about = (AlertKind.BAD_FILE, processor.dataset, f"{processor.name}/{file_name}")
    if problem is None:
        return close_alert(transaction, *about)
    what = "set a file aside" if file_name else "cannot read its folder"
    detail = f"`{file_name}`: {problem}" if file_name else str(problem)
    headline = f"File processor {processor.name} {what}: {problem.code}."
    return raise_alert(transaction, *about, headline, detail)
