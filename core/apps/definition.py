"""What an app is. Field descriptions are also what the model and the reference are told."""

from functools import lru_cache
from typing import Any, Self

from pydantic import Field, ValidationError

from core.apps.app_type import require_type
from core.errors import InvalidArguments, Refusal, listed
from core.names import MAX_NAME_LENGTH, Name, Strict
from core.sql.quoting import identifier
from core.timetable import Timetable

OUTPUT_PREFIX = "app_"


class InvalidAppSchedule(Refusal):
    """The cron expression or time zone is invalid."""


class UnknownAppInputQuery(Refusal):
    """The app has no input query by that name."""


class Binding(Strict):
    alias: Name = Field(description="Input queries read it as inputs.<alias>.")
    dataset: Name
    trigger_on_update: bool = Field(True, description="Each write starts a run. On by default.")


class InputQuery(Strict):
    name: str
    sql: str = Field(description="One SELECT over inputs.<alias>.")


class AppSchedule(Strict):
    cron: str
    time_zone: str = "UTC"

    @property
    def timetable(self) -> Timetable:
        try:
            return Timetable(cron=self.cron, time_zone=self.time_zone)
        except ValidationError as error:
            raise InvalidAppSchedule(InvalidArguments.explaining(error).message) from error


class AppDefinition(Strict):
    name: Name
    type: str = Field(description="From list_app_types, which also gives its queries and settings.")
    inputs: list[Binding] = Field(min_length=1, max_length=50)
    input_queries: list[InputQuery] = Field(
        [], max_length=50, description="One that is left out reads all of the first input."
    )
    settings: dict[str, Any] = {}
    schedule: AppSchedule | None = None
    enabled: bool = True

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(each.dataset for each in self.inputs))

    @property
    def reading(self) -> tuple[list[Binding], list[InputQuery]]:
        return self.inputs, self.input_queries

    @property
    def output_datasets(self) -> dict[str, str]:
        outputs = require_type(self.type).outputs
        return {output: f"{OUTPUT_PREFIX}{self.name}_{output}" for output in outputs}

    def completed(self) -> Self:
        """Checked against its type, and with every input query spelled out."""
        kind = require_type(self.type)
        for what, names in (
            ("alias", [each.alias for each in self.inputs]),
            ("input query", [each.name for each in self.input_queries]),
        ):
            if repeated := next((name for name in names if names.count(name) > 1), None):
                raise InvalidArguments(f"The {what} `{repeated}` is given twice.")
        if (longest := max(map(len, self.output_datasets.values()))) > MAX_NAME_LENGTH:
            room = len(self.name) - longest + MAX_NAME_LENGTH
            raise InvalidArguments(f"name: this app's name may have up to {room} characters")
        try:
            kind.Settings.model_validate(self.settings, extra="forbid")
        except ValidationError as error:
            raise InvalidArguments(f"settings: {InvalidArguments.explaining(error)}") from error
        if self.schedule:
            _ = self.schedule.timetable
        for query in self.input_queries:
            self.require_query(query.name)
        given = {query.name: query for query in self.input_queries}
        whole = f"SELECT * FROM inputs.{identifier(self.inputs[0].alias)}"
        queries = [given.get(name, InputQuery(name=name, sql=whole)) for name in kind.input_queries]
        return self.model_copy(update={"input_queries": queries})

    def require_query(self, name: str) -> None:
        if name not in (known := require_type(self.type).input_queries):
            raise UnknownAppInputQuery(
                f"A {self.type} app has no input query `{name}`.", hint=f"It has {listed(known)}."
            )

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


@lru_cache(maxsize=256)
def load_app(stored: str) -> AppDefinition:
    return AppDefinition.model_validate_json(stored)
