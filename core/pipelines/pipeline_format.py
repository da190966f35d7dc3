"""A pipeline's file is its Working version."""

from core.errors import InvalidArguments, Refusal
from core.pipelines.definition import Definition
from core.pipelines.program import compile_without_values, tables_named_in
from core.resources.documents import Document
from core.resources.formats import Format, Uses


class PipelineFormat(Format[Definition]):
    model = Definition
    rank = 60

    def check(self, wanted: Definition, document: Document) -> None:
        for at, stage in enumerate(wanted.stages):
            with document.checking("stages", at, "sql"):
                if stage.sql.endswith(".sql") and " " not in stage.sql:
                    raise InvalidArguments("`sql` holds a file's name.", hint="Write `sql_file`.")
                tables_named_in(stage.sql)
        if document.faults:
            return
        try:
            compile_without_values(wanted)
        except Refusal as refusal:
            places = (
                ("stages", at, "sql")
                for at, stage in enumerate(wanted.stages)
                if refusal.message.startswith(f"Stage `{stage.name}`")
            )
            document.refuse(refusal, *next(places, ()))

    def uses(self, definition: Definition) -> Uses:
        destination = definition.destination
        return Uses(definition.datasets, writes=[destination.dataset] if destination else [])


FORMAT = PipelineFormat()
