"""A run as a pure job: pinned files and SQL in, new files out. It never touches the catalog."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from core.datasets.merge import Merger
from core.datasets.schema import SchemaMismatch, fit
from core.datasets.store import Store, partitioned
from core.datasets.table import DataFile, Origin, Table, Write, canonical, parse_values
from core.datasets.views import define_macros
from core.errors import Problem, Refusal
from core.pipelines.checks import Check, check_result, check_unique_overall
from core.pipelines.definition import Definition, Destination
from core.pipelines.joins import join_warnings
from core.pipelines.program import Program, compile_stages
from core.runs.executor import Site
from core.runs.warnings import write_warnings
from core.sql.columns import typed
from core.sql.placeholders import Value
from core.sql.sandbox import Connection
from core.sql.statement import Condition
from core.sql.templates import condition_with


class UnreviewedResult(Refusal):
    """The data changed after the card was drawn, and now raises a warning that nobody saw."""

    status = 409


class RebuildWouldDuplicate(Refusal):
    """An append cannot replace rows that were written with other kinds of run values."""

    status = 409


class FirstRun(BaseModel, frozen=True):
    """What a deploy's dry run hands to its first run."""

    result: Table | None = None
    fingerprint: str = ""
    warnings_shown: list[str] | None = None  # None where no person reviewed the deploy
    shown_to_fail: bool = False

    def require_reviewed(self, warnings: dict[str, Problem]) -> None:
        shown = self.warnings_shown or ()
        unseen = [warning.message for key, warning in warnings.items() if key not in shown]
        if self.shown_to_fail:
            unseen = ["The card said that this run would write nothing."]
        if unseen:
            raise UnreviewedResult(
                f"The data changed after the card was drawn. {' '.join(unseen)}",
                hint="Nothing was written. If this is right, a person can run the pipeline.",
            )

    def kept_files(self) -> list[str]:
        return self.result.file_names if self.result else []


@dataclass(frozen=True)
class Job:
    program: Program
    destination: Destination
    predicate: Condition | None
    checks: list[Check]
    values: dict[str, Value]
    origin: Origin
    current: Table | None
    rebuild: bool = False
    starts_cursors: bool = False
    may_reshape: bool = False

    @classmethod
    def of(
        cls,
        definition: Definition,
        sources: Mapping[str, Table],
        values: dict[str, Value],
        current: Table | None,
        *,
        rebuild: bool = False,
        starts_cursors: bool = False,
        may_reshape: bool = False,
    ) -> Self:
        """`sources` is by the names that the SQL has for them."""
        destination = definition.destination
        assert destination is not None
        return cls(
            program=Program.over(sources, compile_stages(definition, values)),
            destination=destination,
            predicate=condition_with(destination.predicate, values)
            if destination.predicate
            else None,
            checks=definition.checks,
            values=values,
            origin=Origin(
                pipeline=definition.name,
                logic=definition.logic,
                run_values=canonical(values),
                mode=destination.mode,
            ),
            current=current,
            rebuild=rebuild,
            starts_cursors=starts_cursors,
            may_reshape=may_reshape,
        )

    @property
    def fingerprint(self) -> str:
        """Equal for two jobs that, if repeatable, write the same result."""
        inputs = [
            (name, table.columns, table.file_names) for name, table in self.program.inputs.items()
        ]
        layout = self.current and self.current.holding([])
        parts = (inputs, self.origin, self.destination, self.checks, layout)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @property
    def inputs(self) -> list[Table]:
        return list(self.program.inputs.values())

    def usable(self, store: Store, first: FirstRun, *, is_first_attempt: bool) -> FirstRun:
        """Without its result, unless that is this job's."""
        if not first.result:
            return first
        if is_first_attempt:
            if first.fingerprint == self.fingerprint and store.has(first.kept_files()):
                return first
            store.discard(first.kept_files())
        return first.model_copy(update={"result": None})

    def execute(self, first: FirstRun, site: Site) -> tuple[Write, Table]:
        """The write to publish, and the result within it."""
        with site.heavy.connection() as connection:
            return self._execute(connection, site.store, first)

    def result_at(self, site: Site) -> Table:
        with site.heavy.connection() as connection:
            return self.result(connection, site.store)

    def _execute(
        self, connection: Connection, store: Store, first: FirstRun
    ) -> tuple[Write, Table]:
        result, found = first.result or self.result(connection, store), {}
        with discarded_on_failure(store, result):
            if result is not first.result and first.warnings_shown is not None:
                found = join_warnings(connection, store, self.program)
            write = self.merge(connection, store, result)
        with discarded_on_failure(store, write.added):
            if first.warnings_shown is not None:
                first.require_reviewed(found | self.warnings(result, write))
        return write, result

    def result(self, connection: Connection, store: Store) -> Table:
        return self.compute(connection, store, self.fit(self.open(connection, store)))

    def open(self, connection: Connection, store: Store) -> Table:
        """Binds the stages, and gives the result's own layout."""
        columns = typed(
            self.program.open(connection, store), self.current.columns if self.current else ()
        )
        return partitioned(columns, self.destination.partition_by)

    def fit(self, own: Table) -> Table:
        try:
            return fit(own, self.current, self.destination.on_schema_change)
        except SchemaMismatch:
            if self.may_reshape and self.destination.replaces_everything:
                return own
            raise

    def compute(self, connection: Connection, store: Store, layout: Table) -> Table:
        result = store.write(
            connection, self.program.select(store, layout.columns), layout, self.origin
        )
        with discarded_on_failure(store, result):
            check_result(connection, store, self.checks, result, self.values)
        return result

    def merge(self, connection: Connection, store: Store, result: Table) -> Write:
        files = self.current.files if self.current else ()
        merger = Merger(connection, store, result.holding(files), result)
        if self.predicate:
            define_macros(connection, self.predicate.functions)
            write = merger.overwrite_where(self.predicate)
        elif self.destination.mode == "upsert":
            write = merger.upsert(self.destination.keys)
        elif self.destination.mode == "overwrite":
            write = Write(result, files)
        else:
            write = Write(result, self._computed_again(files))
        if self.checks:
            new = set(result.file_names)
            others = (file for file in write.applied_to(self.current).files if file.name not in new)
            with discarded_on_failure(store, write.added):
                check_unique_overall(connection, store, self.checks, result, result.holding(others))
        return write

    def warnings(self, result: Table, write: Write) -> dict[str, Problem]:
        return write_warnings(result, write, self.current)

    def _computed_again(self, files: Iterable[DataFile]) -> tuple[DataFile, ...]:
        """The files whose rows an append would double: in a rebuild, or in taking over from an
        overwrite, it computes again what the pipeline wrote for the same values."""
        if not (self.rebuild or self.starts_cursors):
            return ()
        own = [
            (file, file.origin.run_values)
            for file in files
            if file.origin
            and file.origin.pipeline == self.origin.pipeline
            and (self.rebuild or file.origin.mode == "overwrite")
        ]
        require_rebuildable(self.origin.pipeline, self.values.keys(), (file for file, _ in own))
        return tuple(
            file for file, values in own if not self.values or values == self.origin.run_values
        )


def require_rebuildable(pipeline: str, value_names: Set[str], files: Iterable[DataFile]) -> None:
    """An append finds the rows to replace by their run's values, so those must be comparable."""
    origins = {file.origin for file in files if file.origin and file.origin.pipeline == pipeline}
    if value_names and any(parse_values(each.run_values).keys() != value_names for each in origins):
        raise RebuildWouldDuplicate(
            hint="Use the mode `overwrite` with a predicate, or `upsert`, or a new destination."
        )


@contextmanager
def discarded_on_failure(store: Store, table: Table) -> Iterator[None]:
    try:
        yield
    except BaseException:
        store.discard(table.file_names)
        raise
