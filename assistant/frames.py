"""The frames of the chat socket, and how history becomes frames."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from assistant.entries import (
    Command,
    Compacted,
    Entry,
    Failure,
    Json,
    Reply,
    RunOutcome,
    Said,
    ToolResult,
)
from core.catalog.tables import Card, ProposalState
from core.errors import InvalidArguments, Problem, Refusal
from core.names import Name, Strict
from core.runs.operations import Id

MAX_MESSAGE_CHARACTERS = 100_000


class InvalidFrame(Refusal):
    """A frame on the chat socket is not valid JSON, or not one of the known frames."""


# It comes from the page's address, so one that names nothing must not refuse the message.
_AnyName = Annotated[str, Field(max_length=1000), AfterValidator(str.lower)]


class Screen(Strict):
    """What the person has open."""

    dataset: _AnyName | None = None
    pipeline: _AnyName | None = None
    app: _AnyName | None = None
    source: _AnyName | None = None  # KIND:NAME of a sync, connection, webhook or file processor
    run: Id | None = None
    unsaved: list[_AnyName] = Field([], max_length=100)


class Viewing(Screen):
    type: Literal["viewing"] = "viewing"


class Message(Strict):
    type: Literal["message"] = "message"
    text: str = Field(pattern=r"\S", max_length=MAX_MESSAGE_CHARACTERS)
    attachments: list[Name] = Field([], max_length=100)
    viewing: Screen | None = None


class Confirm(Strict):
    type: Literal["confirm"] = "confirm"
    proposal_id: str


class Decline(Strict):
    type: Literal["decline"] = "decline"
    proposal_id: str
    reason: str | None = Field(None, max_length=10_000)


class Revise(Strict):
    type: Literal["revise"] = "revise"
    proposal_id: str
    arguments: Json


class ProposeAgain(Strict):
    type: Literal["propose_again"] = "propose_again"
    proposal_id: str


class Undo(Strict):
    type: Literal["undo"] = "undo"
    proposal_id: str


class Stop(Strict):
    type: Literal["stop"] = "stop"


Request = Message | Viewing | Confirm | Decline | Revise | ProposeAgain | Undo | Stop
_REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="type")])


def parse_request(frame: str | bytes) -> Request:
    try:
        return _REQUEST.validate_json(frame)
    except ValidationError as error:
        raise InvalidFrame(InvalidArguments.explaining(error).message) from error


def error_frame(problem: Problem) -> Json:
    return {"type": "error", **problem.model_dump(exclude_none=True)}


def text_frame(text: str, position: int) -> Json:
    return {"type": "text", "text": text, "reply": position}


def proposal_frame(proposal: Card) -> Json:
    return {
        "type": "proposal",
        "proposal_id": proposal.id,
        "operation": proposal.operation,
        "arguments": proposal.arguments,
        "preview": proposal.preview,
        "state": proposal.state,
    }


def is_undoable(proposal: Card) -> bool:
    return proposal.audit_id is not None and proposal.preview.get("undoable", False)


def decision_frame(proposal: Card) -> Json:
    details = {
        "result": proposal.result,
        "error": proposal.error,
        "reason": proposal.reason,
        "change_id": proposal.audit_id,
        "undoable": is_undoable(proposal),
    }
    given = {name: value for name, value in details.items() if value is not None}
    return {"type": "decision", "proposal_id": proposal.id, "state": proposal.state, **given}


def entry_frames(entry: Entry, position: int, cards: Mapping[str, Card]) -> Iterator[Json]:
    match entry:
        case Said() | Command():
            yield {"type": "message", "text": entry.text, "attachments": entry.attachments}
        case Reply() if entry.text:
            yield text_frame(entry.text, position)
        case ToolResult(proposal_id=str(proposal_id)):
            yield from _card_frames(cards[proposal_id], cards)
        case ToolResult():
            shown = entry.model_dump(include={"name", "arguments", "error"}, exclude_none=True)
            result = {} if entry.result is None else {"result": entry.result}
            yield {"type": "tool", **shown, **result, "by_command": entry.call_id is None}
        case RunOutcome():
            yield {
                "type": "run",
                "proposal_id": entry.proposal_id,
                "run": entry.run.model_dump(mode="json"),
            }
        case Compacted():
            yield {"type": "compacted"}
        case Failure():
            yield error_frame(entry.problem)


def _card_frames(proposal: Card, cards: Mapping[str, Card]) -> Iterator[Json]:
    yield proposal_frame(proposal)
    if proposal.state != ProposalState.PENDING:
        yield from settled_frames(proposal, cards)


def settled_frames(proposal: Card, cards: Mapping[str, Card]) -> Iterator[Json]:
    yield decision_frame(proposal)
    if proposal.state == ProposalState.SUPERSEDED and proposal.result:
        yield from _card_frames(cards[proposal.result["proposal_id"]], cards)
