"""A deploy's dry run: the first run's job, with nothing published."""

from dataclasses import dataclass, field

from core.datasets import difference
from core.datasets.merge import DuplicateKeys, OutsidePredicate
from core.datasets.schema import SchemaMismatch, differences
from core.datasets.store import Store
from core.datasets.table import Table, Write
from core.datasets.views import define_macros
from core.errors import Problem, Refusal, counted
from core.operations.plan import SAMPLE_ROWS
from core.runs.job import FirstRun, Job, discarded_on_failure
from core.sql.columns import find_column
from core.sql.results import Rows, fetch
from core.sql.sandbox import Connection


@dataclass
class Findings:
    result: Table
    first_run: FirstRun = field(default_factory=FirstRun)
    warnings: list[Problem] = field(default_factory=list)
    will_fail: bool = False
    replaces_files: bool = False
    write: Write | None = None  # where publishing the kept result is all that is left to do
    sample: Rows | None = None
    rows_added: int = 0
    rows_removed: int = 0


def dry_run(
    connection: Connection, store: Store, job: Job, *, for_card: bool, keep: bool
) -> Findings:
    """Failing SQL and failed checks refuse the deploy. A result that does not fit only warns."""
    layout, misfit = job.open(connection, store), None
    _bind_destination(connection, store, job, layout)
    try:
        layout = job.fit(layout)
    except SchemaMismatch as mismatch:
        misfit = mismatch
    result = job.compute(connection, store, layout)
    findings, shown = Findings(result), {}
    if job.current and not misfit:
        findings.warnings += _schema_warnings(layout, job.current)
    with discarded_on_failure(store, result):
        if misfit:
            _foresee_failure(findings, misfit)
        elif for_card or job.checks or not (job.predicate or job.destination.keys):
            shown = _try_write(connection, store, job, findings, for_card)
        if for_card:
            findings.sample = fetch(connection, store.scan(result), SAMPLE_ROWS)
    keep = keep and not findings.will_fail and job.program.repeatable
    if not keep:
        findings.write = None
        store.discard(result.file_names)
    findings.first_run = FirstRun(
        result=result if keep else None,
        fingerprint=job.fingerprint,
        warnings_shown=list(shown) if for_card else None,
        shown_to_fail=findings.will_fail,
    )
    return findings


def _bind_destination(connection: Connection, store: Store, job: Job, layout: Table) -> None:
    for key in job.destination.keys:
        find_column(layout.columns, key, "to upsert by")
    if job.predicate:
        define_macros(connection, job.predicate.functions)
        connection.sql(f"FROM ({store.scan(layout)}) WHERE {job.predicate.sql}")


def _try_write(
    connection: Connection, store: Store, job: Job, findings: Findings, count_rows: bool
) -> dict[str, Problem]:
    result = findings.result
    try:
        write = job.merge(connection, store, result)
    except (OutsidePredicate, DuplicateKeys) as refusal:
        _foresee_failure(findings, refusal)
        return {}
    findings.replaces_files = bool(write.removed)
    is_fixed = job.predicate is None or job.predicate.exact  # another could read the clock
    findings.write = write if write.added == result and is_fixed else None
    warnings = job.warnings(result, write)
    findings.warnings += warnings.values()
    try:
        before = job.current or result.holding([])
        if count_rows:
            counts = difference.count_rows(connection, store, before, write)
            findings.rows_added, findings.rows_removed = counts.added, counts.removed
        if job.destination.mode == "append":
            staying = Write(result.holding([]), write.removed).applied_to(before)
            findings.warnings += _already_there(connection, store, result, staying)
    finally:
        store.discard(set(write.added.file_names) - set(result.file_names))
    return warnings


def _already_there(
    connection: Connection, store: Store, result: Table, before: Table
) -> list[Problem]:
    new = difference.count_rows(connection, store, before, Write(result, before.files)).added
    if new == result.rows:
        return []
    message = f"{counted(result.rows - new, 'row')} in the destination will be appended again."
    return [Problem(code="APPENDS_DUPLICATES", message=message)]


def _schema_warnings(layout: Table, current: Table) -> list[Problem]:
    if not (lost := differences(layout, current)):
        return []
    message = (
        f"The destination's schema is replaced, which can break what reads it: {'; '.join(lost)}."
    )
    return [Problem(code="SCHEMA_REPLACED", message=message)]


def _foresee_failure(findings: Findings, refusal: Refusal) -> None:
    findings.will_fail = True
    message = f"The first run will fail and write nothing. {refusal.message}"
    findings.warnings.append(Problem(code=refusal.code(), message=message, hint=refusal.hint))
