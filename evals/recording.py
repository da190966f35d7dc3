"""A transcript's recorded replies, in place of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from assistant.entries import Decided, Entry, Json, Reply, RunOutcome
from assistant.replay import RecordedReply, Replay, replies_played
from core.catalog.tables import Card

_NOTHING_RECORDED = Reply(text="…")


@dataclass
class Recording:
    loose: bool
    replies: list[RecordedReply] = field(default_factory=list)  # those that are due so far
    cards: dict[str, Card] = field(default_factory=dict)

    async def reply(self, history: Sequence[Entry], on_text: Callable[[str], None]) -> Reply:
        at = replies_played(history)
        has_more = at < len(self.replies)
        # A slow run gives the model one more turn, which must not use up the next reply.
        if _awaits_a_run(history) or (self.loose and not has_more):
            return _NOTHING_RECORDED
        if has_more:
            cards, recorded = list(self.cards.values()), self.replies[at]
            calls = [
                call.model_copy(update={"arguments": with_change_id(call.arguments, cards)})
                for call in recorded.calls
            ]
            self.replies[at] = recorded.model_copy(update={"calls": calls})
        return await Replay(self.replies).reply(history, on_text)


def with_change_id(arguments: Json, cards: Sequence[Card]) -> Json:
    """`change_id: {card: 2}` stands for the id that the second card's change was given."""
    match arguments:
        case {"change_id": {"card": int(number)}} if 1 <= number <= len(cards):
            return arguments | {"change_id": cards[number - 1].audit_id}
    return arguments


def _awaits_a_run(history: Sequence[Entry]) -> bool:
    results = [each.result or {} for each in history if isinstance(each, Decided)]
    started = {run for each in results for run in each.get("run_ids") or [each.get("run_id")]}
    return bool(
        started - {None} - {each.run.id for each in history if isinstance(each, RunOutcome)}
    )
