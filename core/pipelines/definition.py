"""What a pipeline is. Field descriptions are also what the model and the reference are told."""

import difflib
import hashlib
import json
from functools import cached_property, lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StrictInt, model_validator

from core.datasets.schema import SchemaChange
from core.names import Name, Strict
from core.pipelines.checks import Check
from core.pipelines.mapping import ScheduleMapping, SourceMapping
from core.sql.placeholders import placeholder_names
from core.timetable import Timetable
from core.yaml_text import yaml_text


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("a run value cannot hold a NUL character")
    return text


_Text = Annotated[str, Field(max_length=10_000), AfterValidator(_no_nul)]
_Number = Annotated[float, Field(allow_inf_nan=False, strict=True)]


class RunContext(Strict):
    run: dict[str, _Text | StrictBool | StrictInt | _Number | None] = Field(
        {}, description="The value of each {{ run.name }}, by name."
    )


class Source(Strict):
    dataset: Name
    alias: Name | None = Field(None, description="Its name in the SQL, if not the dataset's.")
    trigger_on_update: bool = Field(True, description="Each write starts a run. On by default.")
    run_mapping: SourceMapping | None = Field(
        None,
        description='Run values of a triggered run, as in {"day": '
        '"{{ source.partition.values.dt }}"}. By default, each partition column by its name.',
    )
    only_new_rows: bool = Field(
        False, description="Read only rows appended since the last run. For append and upsert."
    )

    @property
    def table_name(self) -> str:
        return self.alias or self.dataset


class Stage(Strict):
    name: Name
    sql: str = Field(description="One SELECT over the sources and earlier stages.")


class Destination(Strict):
    dataset: Name
    mode: Literal["overwrite", "append", "upsert"] = Field(
        "overwrite", description="By default, overwrite."
    )
    predicate: str | None = Field(
        None, description="Overwrite only the rows that match, as in dt = '{{ run.dt }}'."
    )
    keys: list[str] = Field([], description="The columns that identify a row, for upsert.")
    partition_by: list[str] = []
    on_schema_change: SchemaChange = Field(
        "fail", description="If the result's columns differ. `replace` needs a full overwrite."
    )

    @property
    def replaces_everything(self) -> bool:
        return self.mode == "overwrite" and not self.predicate

    @model_validator(mode="after")
    def _fits_the_mode(self) -> Self:
        if self.predicate and self.mode != "overwrite":
            raise ValueError("a predicate goes only with the mode `overwrite`")
        if self.keys and self.mode != "upsert":
            raise ValueError("keys go only with the mode `upsert`")
        if self.on_schema_change == "replace" and not self.replaces_everything:
            raise ValueError("only an overwrite with no predicate can replace the schema")
        return self


class Schedule(Timetable):
    run_mapping: ScheduleMapping = Field(
        {}, description="Run values from {{ schedule.date }}, .previous_date or .time."
    )


class Definition(Strict):
    name: Name
    description: str = Field("", max_length=2000)
    sources: list[Source] = Field([], max_length=200)
    stages: list[Stage] = Field(min_length=1, max_length=200, description="The last is written.")
    destination: Destination | None = Field(None, description="Needed to deploy.")
    checks: list[Check] = Field([], max_length=200, description="A failed check stops the write.")
    wait_for_all_sources: bool = Field(
        False, description="Start a run only once every triggering source has caught up."
    )
    schedule: Schedule | None = None

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        names = [*(each.table_name for each in self.sources), *(each.name for each in self.stages)]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two sources or stages are called `{repeated}`: rename one")
        return self

    @cached_property
    def value_names(self) -> frozenset[str]:
        """The `run.*` values that a run needs."""
        texts = (*self.conditions, *(stage.sql for stage in self.stages))
        return frozenset(name for text in texts for name in placeholder_names(text))

    @property
    def conditions(self) -> list[str]:
        predicate = self.destination.predicate if self.destination else None
        return [text for text in (predicate, *(check.sql for check in self.checks)) if text]

    @cached_property
    def logic(self) -> str:
        """Changes when the same inputs could give other rows."""
        parts = [
            sorted((source.table_name, source.dataset) for source in self.sources),
            [(stage.name, stage.sql) for stage in self.stages],
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(source.dataset for source in self.sources))

    @property
    def incremental_datasets(self) -> list[str]:
        return [source.dataset for source in self.sources if source.only_new_rows]

    @property
    def accumulates(self) -> bool:
        """Whether each run appends a whole result, so that no later run can stand in for it."""
        appends = self.destination is not None and self.destination.mode == "append"
        return appends and not self.incremental_datasets and not self.value_names

    def plain(self) -> dict[str, object]:
        """The definition alone, even of a subclass, without what is left at its default."""
        return self.model_dump(include=_FIELDS, exclude_defaults=True)

    def stored(self) -> str:
        """Defaults are spelled out, so that a later release cannot change what this means."""
        return self.model_dump_json(include=_FIELDS)


_FIELDS = set(Definition.model_fields)


@lru_cache(maxsize=2048)
def load_definition(stored: str) -> Definition:
    return Definition.model_validate_json(stored)


def yaml_lines(plain: dict[str, object]) -> list[str]:
    return yaml_text(plain).splitlines()


def difference(before: dict[str, object], after: dict[str, object]) -> list[str]:
    """The lines of a unified diff between two plain definitions, written as YAML."""
    return list(difflib.unified_diff(yaml_lines(before), yaml_lines(after), lineterm=""))[2:]
