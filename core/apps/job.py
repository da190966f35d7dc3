"""An app's run as a pure job: pinned files in, new files out. It never touches the catalog."""

from collections.abc import Mapping
from pathlib import Path

from core.apps.app_type import require_type
from core.apps.definition import AppDefinition
from core.apps.inputs import checked_query, reading_inputs
from core.apps.worker import WorkerJob
from core.datasets.table import Table
from core.errors import LimitExceeded, Problem
from core.runs.executor import Site
from core.sql.columns import Column, require_distinct, stored_column, typed
from core.sql.quoting import identifier, string
from core.sql.results import bind

MAX_INPUT_ROWS = 5_000_000


def compute_outputs(
    definition: AppDefinition, inputs: Mapping[str, Table], site: Site
) -> dict[str, Table] | Problem:
    """By dataset name, or why the app refused its input."""
    kind, store = require_type(definition.type), site.store
    with store.draft_folder() as folder:
        job = WorkerJob(
            settings=definition.settings,
            inputs={
                each.name: folder / f"in{at}" for at, each in enumerate(definition.input_queries)
            },
            outputs={name: folder / f"out{at}" for at, name in enumerate(kind.outputs)},
        )
        for query in definition.input_queries:
            _write_input(site, definition, inputs, query.sql, job.inputs[query.name])
        if problem := site.app_workers.run(definition.type, job):
            return problem
        tables = {}
        with site.heavy.connection() as connection:
            for name, dataset in definition.output_datasets.items():
                types = kind.outputs[name].items()
                columns = tuple(
                    stored_column(column, connection.sqltype(each)) for column, each in types
                )
                rows = _read_output(job.outputs[name], columns)
                tables[dataset] = store.write(connection, rows, Table(columns))
        return tables


def _write_input(
    site: Site, definition: AppDefinition, inputs: Mapping[str, Table], sql: str, to: Path
) -> None:
    query = checked_query(definition, sql)
    with (
        site.heavy.connection() as connection,
        reading_inputs(connection, site.store, definition, inputs, query),
    ):
        bound = bind(connection, query.text)
        require_distinct(bound.columns, "The input query")
        # Python gets times in UTC, without a zone.
        cells = ", ".join(
            f"CAST({name} AS {each.type.removesuffix(' WITH TIME ZONE')}) AS {name}"
            for each in typed(map(stored_column, bound.columns, bound.types))
            if (name := identifier(each.name))
        )
        [(rows,)] = connection.execute(
            f"COPY (SELECT {cells} FROM (\n{query.text}\n) LIMIT {MAX_INPUT_ROWS + 1}) "
            f"TO {string(str(to))} (FORMAT parquet)"
        ).fetchall()
    if rows > MAX_INPUT_ROWS:
        raise LimitExceeded(
            f"An input query may give up to {MAX_INPUT_ROWS:,} rows.",
            hint="Filter or aggregate it.",
        )


def _read_output(path: Path, columns: tuple[Column, ...]) -> str:
    types = ", ".join(f"{string(each.name)}: {string(each.type)}" for each in columns)
    return (
        f"FROM read_json({string(str(path))}, format = 'newline_delimited', columns = {{{types}}},"
        " hive_partitioning = false)"
    )
