"""Plays the tour, and stops as soon as what happens differs from what was recorded."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from itertools import count

import yaml
from pydantic import TypeAdapter
from sqlmodel import Session

from assistant.entries import Decided, Entry, Reply, RunOutcome, ToolResult
from assistant.replay import RecordedReply, Replay, ReplayEnded, replies_played
from core.catalog.tables import ProposalState
from core.datasets.lookup import find_dataset
from core.names import Strict
from core.pipelines.lookup import find_pipeline

_PIPELINE = "daily_revenue"
_SECONDS_PER_WORD = 0.012


class Exchange(Strict):
    say: str
    replies: list[RecordedReply]


def free_pipeline_name(session: Session) -> str:
    """The tour can be taken again, beside what it built before."""
    names = (_PIPELINE if number == 1 else f"{_PIPELINE}_{number}" for number in count(1))
    return next(n for n in names if not find_pipeline(session, n) and not find_dataset(session, n))


class Guide:
    def __init__(self, pipeline: str) -> None:
        script = (
            files(__package__).joinpath("tour.yml").read_text("utf-8").replace(_PIPELINE, pipeline)
        )
        self._exchanges = TypeAdapter(list[Exchange]).validate_python(yaml.safe_load(script))
        replies = [reply for exchange in self._exchanges for reply in exchange.replies]
        self._replay = Replay(replies, _SECONDS_PER_WORD)

    def next_line(self, history: Sequence[Entry]) -> str | None:
        """What the person says next. After a stop, that is the same line again."""
        if not _as_recorded(history) or _card_waits(history):
            return None
        left = replies_played(history)
        for exchange in self._exchanges:
            if left < len(exchange.replies):
                return exchange.say
            left -= len(exchange.replies)
        return None

    def is_over(self, history: Sequence[Entry]) -> bool:
        return not _as_recorded(history) or replies_played(history) == len(self._replay.replies)

    def admit(self, history: Sequence[Entry], text: str) -> None:
        if text.strip() != self.next_line(history):
            raise ReplayEnded(
                "The tour is a recording, so it cannot answer that.",
                hint="Slash commands work here (/help). To ask freely, start a new conversation.",
            )

    async def reply(self, history: Sequence[Entry], on_text: Callable[[str], None]) -> Reply:
        if not _as_recorded(history):
            raise ReplayEnded(
                "That is not how the recording went, so the tour ends here.",
                hint="A live model would carry on. You can start the tour again.",
            )
        return await self._replay.reply(history, on_text)


def _recorded_cards(history: Sequence[Entry]) -> set[str | None]:
    results = (entry for entry in history if isinstance(entry, ToolResult) and entry.call_id)
    return {result.proposal_id for result in results} - {None}


def _card_waits(history: Sequence[Entry]) -> bool:
    decided = {entry.proposal_id for entry in history if isinstance(entry, Decided)}
    return not _recorded_cards(history) <= decided


def _as_recorded(history: Sequence[Entry]) -> bool:
    cards = _recorded_cards(history)
    for entry in history:
        match entry:
            case ToolResult(call_id=str()) if entry.error:
                return False
            case Decided() if entry.proposal_id in cards and entry.state != ProposalState.APPLIED:
                return False
            case RunOutcome() if entry.proposal_id in cards and entry.run.error:
                return False
    return True
