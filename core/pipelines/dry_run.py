"""A deploy's dry run: the first run's job, with nothing published."""

from dataclasses import dataclass, field

from core.datasets.difference import Difference, compare, count_rows
from core.datasets.merge import DuplicateKeys, OutsidePredicate
from core.datasets.schema import SchemaMismatch, differences
from core.datasets.store import Store
from core.datasets.table import Table, Write
from core.datasets.views import define_macros
from core.errors import Problem, Refusal, counted
from core.operations.plan import SAMPLE_ROWS
from core.pipelines.definition import Destination
from core.pipelines.joins import join_warnings
from core.runs.job import FirstRun, Job
from core.sql.columns import find_column
from core.sql.results import Rows, fetch
from core.sql.sandbox import Connection
from core.sql.statement import Condition


@dataclass
class Findings:
    """Its files lie in the store until the caller discards `spare_files`, or all of `files`."""

    result: Table
    first_run: FirstRun = field(default_factory=FirstRun)
    warnings: list[Problem] = field(default_factory=list)
    failure: Refusal | None = None  # why the first run will fail
    write: Write | None = None
    is_ready: bool = False  # publishing the write is all that is left to do
    sample: Rows | None = None
    difference: Difference | None = None

    @property
    def files(self) -> set[str]:
        return {*self.result.file_names, *(self.write.added.file_names if self.write else ())}

    @property
    def spare_files(self) -> set[str]:
        return self.files.difference(self.first_run.kept_files())


def dry_run(
    connection: Connection, store: Store, job: Job, *, for_card: bool, merge: bool, keep: bool
) -> Findings:
    """Failing SQL and failed checks refuse the deploy. A result that does not fit only warns.

    Without `merge`, a merge that could be costly is left to the first run.
    """
    layout, misfit = job.open(connection, store), None
    bind_destination(connection, store, job.destination, job.predicate, layout)
    try:
        layout = job.fit(layout)
    except SchemaMismatch as mismatch:
        misfit = mismatch
    findings, shown = Findings(job.compute(connection, store, layout)), {}
    if job.current and not misfit:
        findings.warnings += _schema_warnings(layout, job.current)
    try:
        if misfit:
            _foresee_failure(findings, misfit)
        elif merge or job.checks or not (job.predicate or job.destination.keys):
            shown = _try_write(connection, store, job, findings)
        if for_card:
            joins = join_warnings(connection, store, job.program)
            findings.warnings += joins.values()
            shown |= joins
            _add_card_figures(connection, store, job, findings)
    except BaseException:
        store.discard(findings.files)
        raise
    keep = keep and not findings.failure and job.program.repeatable
    findings.is_ready &= keep
    findings.first_run = FirstRun(
        result=findings.result if keep else None,
        fingerprint=job.fingerprint,
        warnings_shown=list(shown) if for_card else None,
        shown_to_fail=bool(findings.failure),
    )
    return findings


def bind_destination(
    connection: Connection,
    store: Store,
    destination: Destination,
    predicate: Condition | None,
    layout: Table,
) -> None:
    for key in destination.keys:
        find_column(layout.columns, key, "to upsert by")
    if predicate:
        define_macros(connection, predicate.functions)
        connection.sql(f"FROM ({store.scan(layout)}) WHERE {predicate.sql}")


def _try_write(
    connection: Connection, store: Store, job: Job, findings: Findings
) -> dict[str, Problem]:
    result = findings.result
    try:
        findings.write = write = job.merge(connection, store, result)
    except (OutsidePredicate, DuplicateKeys) as refusal:
        _foresee_failure(findings, refusal)
        return {}
    is_fixed = job.predicate is None or job.predicate.exact  # another could read the clock
    findings.is_ready = write.added == result and is_fixed
    warnings = job.warnings(result, write)
    findings.warnings += warnings.values()
    if job.destination.mode == "append" and job.current:
        staying = Write(result.holding([]), write.removed).applied_to(job.current)
        findings.warnings += _already_there(connection, store, result, staying) or _read_again(
            job, staying
        )
    return warnings


def _add_card_figures(connection: Connection, store: Store, job: Job, findings: Findings) -> None:
    findings.sample = fetch(connection, store.scan(findings.result), SAMPLE_ROWS)
    if findings.write:
        unique = (check.columns for check in job.checks if check.type == "unique")
        keys = job.destination.keys or next(unique, [])
        after = findings.write.applied_to(job.current)
        findings.difference = compare(connection, store, job.current, after, keys, job.predicate)


def _already_there(
    connection: Connection, store: Store, result: Table, before: Table
) -> list[Problem]:
    new = count_rows(connection, store, before, Write(result, before.files)).added
    if new == result.rows:
        return []
    message = f"{counted(result.rows - new, 'row')} in the destination will be appended again."
    return [Problem(code="APPENDS_DUPLICATES", message=message)]


def _read_again(job: Job, staying: Table) -> list[Problem]:
    """Other SQL gives other rows for the same input, so comparing rows does not find these."""
    rows = sum(
        file.rows
        for file in staying.files
        if job.starts_cursors
        and file.origin
        and file.origin.pipeline == job.origin.pipeline
        and (not job.values or file.origin.run_values in ("{}", job.origin.run_values))
    )
    message = (
        "It reads its source from the start, and appends to the "
        f"{counted(rows, 'row')} that it wrote before."
    )
    hint = "If those came from the same source, start a run with `rebuild` afterwards."
    return [Problem(code="APPENDS_DUPLICATES", message=message, hint=hint)] if rows else []


def _schema_warnings(layout: Table, current: Table) -> list[Problem]:
    if not (lost := differences(layout, current)):
        return []
    message = (
        f"The destination's schema is replaced, which can break what reads it: {'; '.join(lost)}."
    )
    return [Problem(code="SCHEMA_REPLACED", message=message)]


def _foresee_failure(findings: Findings, refusal: Refusal) -> None:
    findings.failure = refusal
    message = f"The first run will fail and write nothing. {refusal.message}"
    findings.warnings.append(Problem(code=refusal.code(), message=message, hint=refusal.hint))
