"""Loading one file that has arrived, or setting it aside."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy.exc import OperationalError
from sqlmodel import col, select

from core.catalog.database import Transaction
from core.catalog.tables import now
from core.datasets.loading.duplicates import DuplicateFile, rows_held
from core.datasets.loading.effect import Load
from core.datasets.loading.name_dates import dates_in
from core.datasets.loading.options import Mode
from core.datasets.loading.turns import in_turn
from core.datasets.lookup import find_dataset
from core.datasets.upload import ReceivedFile, Upload, plan_load
from core.errors import InternalError, Refusal, counted
from core.operations.basis import check_basis
from core.outages import is_outage, refusal_of
from core.sources.folders.alerts import report
from core.sources.folders.listing import Listed, StillChanging, copy_file
from core.sources.folders.tables import FileProcessor, FileState, ProcessedFile
from core.sql.errors import Cancelled, StorageUnavailable
from core.workspace import Workspace

_RETRY_ANYWAY = "Retry the file with `allow_duplicate` to load it all the same."

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)

log = logging.getLogger(__name__)


class FileRewritten(Refusal):
    """A file that was appended has changed, and appending it again would double some rows."""

    status = 409


@dataclass(frozen=True)
class Arrival:
    workspace: Workspace
    processor: FileProcessor
    file: Listed

    def process(self, *, may_wait: bool) -> bool:
        """False if the file changed again, the work was stopped, or it waits out an outage."""
        try:
            with self.workspace.store.draft() as path:
                copy_file(self.workspace.settings, self.file, path)
                self._load_if_new(ReceivedFile(path, self.file.name, ReceivedFile(path).digest()))
        except (StillChanging, Cancelled):
            return False
        except (Refusal, OperationalError) as error:
            if may_wait and is_outage(refusal := refusal_of(error)):
                log.warning("File processor %s waits: %s", self.processor.name, refusal)
                return False
            self._set_aside(refusal_of(error))
        except OSError as error:
            if may_wait and error.errno in _NO_ROOM:
                return False
            self._set_aside(StorageUnavailable(f"The file could not be copied: {error.strerror}."))
        except Exception:
            log.exception("File processor %s could not load a file", self.processor.name)
            self._set_aside(InternalError())
        return True

    def _load_if_new(self, copy: ReceivedFile) -> None:
        with self.workspace.catalog.read() as session:
            before = session.get(ProcessedFile, (self.processor.id, self.file.name))
        if before and before.digest == copy.digest():  # only touched, or put back as it was
            with self._recording(FileState.LOADED):
                return
        fields = self.processor.options | {"file": copy, "dataset": self.processor.dataset}
        if before and before.allow_duplicate:
            fields["allow_duplicate"] = True
        asked = Upload.model_validate(fields)
        if not asked.allow_duplicate and asked.mode != Mode.APPEND:
            self._refuse_copy(asked)
        was_appended = bool(before and before.digest) and asked.mode == Mode.APPEND
        attempt = partial(self._load, asked, all_new=was_appended and not asked.allow_duplicate)
        in_turn(self.workspace, asked.dataset, attempt)

    def _load(self, asked: Upload, *, all_new: bool) -> None:
        plan = plan_load(self.workspace, asked)
        try:
            if all_new:
                self._refuse_rows_held(plan.effect)
            with self._recording(FileState.LOADED) as (transaction, record):
                check_basis(transaction, plan.basis)
                loaded = plan.effect.apply(transaction)
                record.digest, record.version = plan.effect.digest, loaded.version
                record.rows, record.notes, record.at = loaded.rows, loaded.notes, now()
        except Refusal:
            self.workspace.store.discard(plan.effect.kept_files())
            raise

    def _refuse_copy(self, asked: Upload) -> None:
        """An old file's copy would undo newer files. Under another date it is that day's file."""
        twins = select(ProcessedFile).where(
            ProcessedFile.processor_id == self.processor.id,
            ProcessedFile.digest == asked.file.digest(),
            col(ProcessedFile.rows) > 0,
        )
        days = dates_in(self.file.name, asked.date_order)
        with self.workspace.catalog.read() as session:
            for twin in session.exec(twins):
                if days in ([], dates_in(twin.name, asked.date_order)):
                    raise DuplicateFile(
                        f"The file is a copy of `{twin.name}`, which was loaded as version "
                        f"{twin.version}.",
                        hint=_RETRY_ANYWAY,
                    )

    def _refuse_rows_held(self, load: Load) -> None:
        """A grown or corrected file repeats rows. A new export of the same name does not."""
        with self.workspace.catalog.read() as session:
            if not (dataset := find_dataset(session, load.dataset)):
                return
        current = self.workspace.snapshots.table(dataset)
        with self.workspace.heavy.connection() as connection:
            held = rows_held(connection, self.workspace.store, current, load.write.added)
        if held:
            raise FileRewritten(
                f"The file has changed since it was appended, and the dataset already has "
                f"{counted(held, 'row')} of it.",
                hint=f"{_RETRY_ANYWAY} For files that grow or get corrected, use the mode "
                "`upsert` or `overwrite_partitions`.",
            )

    def _set_aside(self, refusal: Refusal) -> None:
        with suppress(Cancelled), self._recording(FileState.SET_ASIDE) as (transaction, record):
            record.error, record.at = refusal.problem.model_dump(), now()
            report(transaction, self.processor, self.file.name, refusal.problem)

    @contextmanager
    def _recording(self, state: FileState) -> Iterator[tuple[Transaction, ProcessedFile]]:
        """The record commits with the rows, so that no crash can have one without the other."""
        name = self.processor.name
        with self.workspace.catalog.write(f"file processor {name}") as transaction:
            processor = transaction.get(FileProcessor, self.processor.id)
            if not (processor and processor.enabled):
                raise Cancelled
            record = transaction.get(ProcessedFile, (processor.id, self.file.name))
            record = record or ProcessedFile(processor_id=processor.id, name=self.file.name)
            record.stamp, record.state = self.file.stamp, state
            record.error, record.allow_duplicate = None, False
            transaction.add(record)
            report(transaction, processor, self.file.name, None)
            yield transaction, record
