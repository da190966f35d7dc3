"""The steps of a transcript."""

from typing import Annotated, Self

from pydantic import Discriminator, Field, Tag, model_validator

from assistant.entries import Json
from assistant.frames import MAX_MESSAGE_CHARACTERS, Screen
from assistant.replay import RecordedCall, RecordedReply
from core.names import Name, Strict
from evals.expected import Expected

ANY, ALL = "any", "all"
# An operation's name, `any`, `all`, or a card's number in the conversation, counted from 1.
WhichCard = str | Annotated[int, Field(ge=1)]


class Say(Strict):
    say: str = Field(pattern=r"\S", max_length=MAX_MESSAGE_CHARACTERS)
    attachments: list[Name] = Field([], max_length=100)
    viewing: Screen | None = None


class ModelReplies(Strict):
    reply: RecordedReply


class Confirms(Strict):
    confirm: WhichCard


class Declines(Strict):
    decline: WhichCard
    reason: str | None = Field(None, max_length=10_000)


class Revises(Strict):
    revise: WhichCard
    arguments: Json | None = None
    replace: dict[str, str] = Field({}, description="Edits to the text in the card's arguments.")

    @model_validator(mode="after")
    def _edits_in_one_way(self) -> Self:
        if (self.arguments is None) == (not self.replace):
            raise ValueError("give either `arguments` or `replace`")
        return self


class Undoes(Strict):
    undo: WhichCard


class ProposesAgain(Strict):
    propose_again: WhichCard


class Meanwhile(Strict):
    meanwhile: RecordedCall = Field(description="What someone else does, outside the chat.")


class Expects(Strict):
    expect: Expected = Field(description="What must hold by now.")


_KINDS = (
    *("say", "reply", "confirm", "decline", "revise", "undo"),
    *("propose_again", "meanwhile", "expect"),
)


def _kind(step: object) -> str | None:
    """So that a mistake is reported for the step that was meant, and not for all nine."""
    fields = vars(step) if isinstance(step, Strict) else step
    return next((kind for kind in _KINDS if isinstance(fields, dict) and kind in fields), None)


Step = Annotated[
    Annotated[Say, Tag("say")]
    | Annotated[ModelReplies, Tag("reply")]
    | Annotated[Confirms, Tag("confirm")]
    | Annotated[Declines, Tag("decline")]
    | Annotated[Revises, Tag("revise")]
    | Annotated[Undoes, Tag("undo")]
    | Annotated[ProposesAgain, Tag("propose_again")]
    | Annotated[Meanwhile, Tag("meanwhile")]
    | Annotated[Expects, Tag("expect")],
    Discriminator(
        _kind,
        custom_error_type="unknown_step",
        custom_error_message=f"a step has one of {', '.join(_KINDS)}",
    ),
]
