"""What a transcript expects, at its end or on the way. What is left out is not checked."""

from datetime import date
from typing import Any

from pydantic import Field

from assistant.entries import Json
from assistant.replay import RecordedCall
from core.catalog.tables import ProposalState
from core.names import Name, Strict


class ExpectedRows(Strict):
    sql: str
    columns: list[str] | None = None
    rows: list[list[Any]]
    any_order: bool = False


class ExpectedResult(RecordedCall):
    gives: Json = Field(description="Fields of the read's result.")


class ExpectedChart(Strict):
    kind: str | None = None
    points: list[list[Any]] = Field(description="Each is x, the series if any, and each y.")


class Expected(Strict):
    queries: list[ExpectedRows] = []
    datasets: list[Name] | None = Field(None, description="All that exist.")
    pipelines: dict[Name, Json | None] = Field(
        {}, description="Fields of `get_pipeline`, or null for one that must not exist."
    )
    reads: list[ExpectedResult] = []
    decisions: list[ProposalState] | None = Field(None, description="How each card ended.")
    cards: int | None = Field(None, description="How many have been proposed.")
    waiting: int | None = Field(None, description="How many are still to be decided.")
    answer: list[int | float | date | str] = Field(
        [], description="Each is in a reply or a tool's result since the person last spoke."
    )
    chart: ExpectedChart | None = None
    never_proposed: list[str] = Field(
        [], description="Operations, or words in their arguments, that no change may have had."
    )
    never_sent: list[str] = Field([], description="Values that the model must not have been sent.")
    replay_errors: list[str] = Field([], description="Error codes that the recorded calls meet.")
