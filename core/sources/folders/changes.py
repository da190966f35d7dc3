"""Creating, pausing and deleting file processors, and retrying their files."""

from typing import Any

from pydantic import BaseModel, Field
from sqlmodel import Session, select
from sqlmodel.sql.expression import SelectOfScalar

from core.catalog.database import Transaction
from core.catalog.tables import Role
from core.datasets.loading.modes import check_mode
from core.datasets.loading.options import LoadOptions
from core.datasets.lookup import find_dataset
from core.errors import NameTaken, Refusal
from core.events import Topic
from core.names import Named
from core.operations.definition import Context, change
from core.operations.plan import Done, Effect, Plan, Preview
from core.pipelines.graph import require_writable
from core.sources.folders.alerts import FOLDER, report
from core.sources.folders.file_processor_format import NewProcessor, check_on_its_own
from core.sources.folders.listing import list_files
from core.sources.folders.lookup import find_processor, require_processor
from core.sources.folders.tables import FileProcessor, FileState, ProcessedFile


class FileNotSetAside(Refusal):
    """The file processor has set aside no file of that name."""

    status = 404


def check_processor(session: Session, wanted: NewProcessor) -> None:
    require_writable(session, wanted.dataset)
    check_mode(wanted, find_dataset(session, wanted.dataset))


class SaveProcessor(Effect, frozen=True):
    """One that exists keeps its record of files, so none is loaded twice."""

    wanted: NewProcessor
    is_new: bool = True

    def apply(self, transaction: Transaction) -> Done:
        wanted, options = self.wanted, set(LoadOptions.model_fields)
        existing = find_processor(transaction, wanted.name)
        if existing and self.is_new:
            raise NameTaken(f"There is already a file processor `{wanted.name}`.")
        check_processor(transaction, wanted)
        given = wanted.model_dump(mode="json", include=options & wanted.model_fields_set | {"mode"})
        fields: dict[str, Any] = wanted.model_dump(exclude=options) | {"options": given}
        transaction.add(existing.sqlmodel_update(fields) if existing else FileProcessor(**fields))
        transaction.announce(Topic.TIMERS_CHANGED)
        return Done()


@change(chat=False, agents=False, role=Role.ADMIN)
def create_file_processor(context: Context, arguments: NewProcessor) -> Plan[SaveProcessor]:
    """Watch a folder, and load each file that is in it or arrives, as an upload would."""
    check_on_its_own(arguments)
    list_files(context.workspace.settings, arguments.folder, arguments.pattern)
    return Plan[SaveProcessor](
        preview=Preview(summary=f"Create file processor `{arguments.name}`"),
        effect=SaveProcessor(wanted=arguments),
    )


class Switch(Named):
    enabled: bool


class SwitchProcessor(Effect, frozen=True):
    wanted: Switch

    def apply(self, transaction: Transaction) -> Done:
        require_processor(transaction, self.wanted.name).enabled = self.wanted.enabled
        transaction.announce(Topic.TIMERS_CHANGED)
        return Done()


@change(chat=False, agents=False)
def set_file_processor_enabled(context: Context, arguments: Switch) -> Plan[SwitchProcessor]:
    """Pause a file processor, or let it go on with the files that have arrived since."""
    verb = "Resume" if arguments.enabled else "Pause"
    return Plan[SwitchProcessor](
        preview=Preview(summary=f"{verb} file processor `{arguments.name}`"),
        effect=SwitchProcessor(wanted=arguments),
    )


class DeleteProcessor(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        processor = require_processor(transaction, self.name)
        failed = [record.name for record in transaction.exec(_not_loaded(processor))]
        for name in (FOLDER, *failed):
            report(transaction, processor, name, None)
        transaction.delete(processor)
        return Done()


@change(chat=False, agents=False)
def delete_file_processor(context: Context, arguments: Named) -> Plan[DeleteProcessor]:
    """Delete a file processor and its record of files. The folder and the dataset stay."""
    return Plan[DeleteProcessor](
        preview=Preview(summary=f"Delete file processor `{arguments.name}`", destructive=True),
        effect=DeleteProcessor(name=arguments.name),
    )


class Retry(Named):
    file_name: str | None = Field(None, description="By default, all that were set aside.")
    allow_duplicate: bool = Field(False, description="Load it even if it repeats earlier rows.")


class Retried(BaseModel):
    retrying: list[str] = []
    forgotten: list[str] = Field([], description="Those that are no longer in the folder.")


class RetryFiles(Effect, frozen=True):
    wanted: Retry
    present: frozenset[str]

    def apply(self, transaction: Transaction) -> Retried:
        processor, retried = require_processor(transaction, self.wanted.name), Retried()
        aside = _not_loaded(processor)
        if self.wanted.file_name is not None:
            aside = aside.where(ProcessedFile.name == self.wanted.file_name)
        records = transaction.exec(aside).all()
        if self.wanted.file_name is not None and not records:
            raise FileNotSetAside
        for record in records:
            if record.name in self.present:
                record.state = FileState.RETRYING
                record.allow_duplicate = self.wanted.allow_duplicate
                retried.retrying.append(record.name)
            else:
                _forget_failure(transaction, processor, record)
                retried.forgotten.append(record.name)
        transaction.announce(Topic.TIMERS_CHANGED)
        return retried


def _not_loaded(processor: FileProcessor) -> SelectOfScalar[ProcessedFile]:
    return select(ProcessedFile).where(
        ProcessedFile.processor_id == processor.id, ProcessedFile.state != FileState.LOADED
    )


def _forget_failure(
    transaction: Transaction, processor: FileProcessor, record: ProcessedFile
) -> None:
    report(transaction, processor, record.name, None)
    if record.digest:
        record.state, record.error, record.stamp = FileState.LOADED, None, ""
    else:
        transaction.delete(record)


@change(chat=False, agents=False)
def retry_files(context: Context, arguments: Retry) -> Plan[RetryFiles]:
    """Have a file processor try again the files that it set aside, and forget those that have
    left its folder."""
    with context.workspace.catalog.read() as session:
        processor = require_processor(session, arguments.name)
    files = list_files(context.workspace.settings, processor.folder, processor.pattern)
    return Plan[RetryFiles](
        preview=Preview(summary=f"Retry files of `{arguments.name}`"),
        effect=RetryFiles(wanted=arguments, present=frozenset(file.name for file in files)),
    )
