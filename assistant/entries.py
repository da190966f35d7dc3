"""A conversation's history, which is only ever appended to."""

from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, field_validator

from assistant.excerpt import excerpt
from assistant.usage import Usage
from core.catalog.tables import ProposalState
from core.errors import Problem
from core.runs.operations import RunDetails
from prompts import render, without_tags

Json = dict[str, Any]
_OBJECT = TypeAdapter(Json)


def as_object(arguments: str | Json) -> Json | None:
    """None where the text is something other than a JSON object."""
    try:
        return _OBJECT.validate_json(arguments) if isinstance(arguments, str) else arguments
    except ValidationError:
        return None


class _Told(BaseModel, frozen=True):
    """An entry that the model reads through the prompt template of the same name."""

    kind: str
    quoted: ClassVar[str | None] = None

    @cached_property
    def prompt(self) -> str:
        told = self._as_told()
        body, shortened = excerpt(getattr(told, self.quoted)) if self.quoted else ("", False)
        return render(self.kind, entry=told, body=body, shortened=shortened)

    def _as_told(self) -> "_Told":
        return self


class Said(_Told, frozen=True):
    kind: Literal["said"] = "said"
    text: str
    attachments: list[str] = []
    workspace: str | None = None  # an overview, where it differs from the last one
    focus: str | None = None  # likewise, what is open, attached or named
    viewing: str | None = None

    @field_validator("workspace")
    @classmethod
    def _untagged(cls, stored: str | None) -> str | None:
        """Release 0.1 stored the overview inside its tags."""
        return stored and stored.removeprefix("<workspace>\n").removesuffix("\n</workspace>")


class Command(_Told, frozen=True):
    kind: Literal["command"] = "command"
    text: str
    attachments: list[str] = []


class ToolCall(BaseModel, frozen=True):
    id: str
    name: str
    arguments: str
    extras: Json = {}

    @cached_property
    def parsed_arguments(self) -> Json | None:
        return as_object(self.arguments)


class Reply(BaseModel, frozen=True):
    kind: Literal["reply"] = "reply"
    text: str = ""
    calls: list[ToolCall] = []
    cut_off: bool = False
    model: str = ""
    extras: Json = {}  # thinking blocks and signatures, which the provider wants back unchanged
    usage: Usage | None = None

    @cached_property
    def prompt(self) -> str:
        return without_tags(self.text)


class FollowUp(BaseModel, frozen=True):
    by: Literal["undo", "propose_again"]
    proposal_id: str


class Withheld(BaseModel, frozen=True):
    """What the model is told in place of what the person sees, where the data is restricted."""

    result: Json | None = None
    error: Problem | None = None


class ToolResult(_Told, frozen=True):
    """The answer to a tool call or, with no `call_id`, to a slash command or a card's button."""

    kind: Literal["tool_result"] = "tool_result"
    quoted = "result"
    call_id: str | None
    name: str
    arguments: Json | None = None
    result: Json | None = None
    error: Problem | None = None
    proposal_id: str | None = None
    follows: FollowUp | None = None
    withheld: Withheld | None = None

    def _as_told(self) -> "ToolResult":
        return self.model_copy(update=dict(self.withheld)) if self.withheld else self


class Decided(_Told, frozen=True):
    kind: Literal["decided"] = "decided"
    quoted = "result"
    proposal_id: str
    summary: str
    state: ProposalState
    result: Json | None = None
    error: Problem | None = None
    reason: str | None = None
    change_id: int | None = None
    waiting: list[str] = []  # the cards that are still to be decided


class RunOutcome(_Told, frozen=True):
    kind: Literal["run_outcome"] = "run_outcome"
    proposal_id: str
    run: RunDetails
    withheld: Withheld | None = None

    def _as_told(self) -> "RunOutcome":
        if not self.withheld:
            return self
        run = self.run.model_copy(update={"error": self.withheld.error})
        return self.model_copy(update={"run": run})


class CardNote(BaseModel):
    proposal_id: str
    summary: str
    state: ProposalState = ProposalState.PENDING
    change_id: int | None = None
    runs: list[RunDetails] = []


class Compacted(_Told, frozen=True):
    """What the model is sent from now on, in place of the entries before `kept_from`."""

    kind: Literal["compacted"] = "compacted"
    kept_from: int
    earlier: list[Annotated[Said | Reply, Field(discriminator="kind")]]
    left_out: int
    cards: list[CardNote]
    workspace: str | None


class Failure(BaseModel, frozen=True):
    """Why a turn ended early. It is for the person, and the model is not told."""

    kind: Literal["failure"] = "failure"
    problem: Problem


Entry = Said | Command | Reply | ToolResult | Decided | RunOutcome | Compacted | Failure
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])


def unanswered_calls(entries: list[Entry]) -> list[ToolCall]:
    answered = set()
    for entry in reversed(entries):
        if isinstance(entry, Reply):
            return [call for call in entry.calls if call.id not in answered]
        if not isinstance(entry, ToolResult):
            break
        answered.add(entry.call_id)
    return []
