"""What model calls used and cost."""

from pydantic import BaseModel

from assistant.settings import AssistantSettings
from core.errors import Refusal


class TurnLimitReached(Refusal):
    """The turn has used all the tokens, or cost all the money, that one turn may."""


class Usage(BaseModel, frozen=True):
    input_tokens: int = 0  # with the cached ones
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0  # in US dollars, or None where a price is not known

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


def require_allowance(turn: Usage, settings: AssistantSettings) -> None:
    if (tokens := turn.input_tokens + turn.output_tokens) >= settings.turn_tokens:
        spent, setting = f"used {tokens:,} tokens", "SLUICEGATE_TURN_TOKENS"
    elif turn.cost is not None and turn.cost >= settings.turn_cost:
        spent, setting = f"cost ${turn.cost:.2f}", "SLUICEGATE_TURN_COST"
    else:
        return
    raise TurnLimitReached(
        f"The assistant stopped, because this turn has {spent}.",
        hint=f"Say “go on” to let it continue. {setting} sets the limit.",
    )
