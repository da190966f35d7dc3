"""Recorded replies, played back in place of a model. The tour and the evals are made of them."""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from assistant.entries import Entry, Json, Reply, ToolCall
from core.errors import Refusal
from core.names import Strict


class ReplayEnded(Refusal):
    """The recording has no reply for this."""


class RecordedCall(Strict):
    name: str
    arguments: Json = {}


class RecordedReply(Strict):
    text: str = ""
    calls: list[RecordedCall] = []


@dataclass(frozen=True)
class Replay:
    replies: Sequence[RecordedReply]
    seconds_per_word: float = 0

    async def reply(self, history: Sequence[Entry], on_text: Callable[[str], None]) -> Reply:
        position = replies_played(history)
        if position >= len(self.replies):
            raise ReplayEnded
        recorded = self.replies[position]
        for word in re.findall(r"\s*\S+\s*", recorded.text):
            on_text(word)
            await asyncio.sleep(self.seconds_per_word)
        calls = [
            ToolCall(
                id=f"call_{position}_{at}", name=call.name, arguments=json.dumps(call.arguments)
            )
            for at, call in enumerate(recorded.calls)
        ]
        return Reply(text=recorded.text, calls=calls, model="replay")


def replies_played(history: Sequence[Entry]) -> int:
    return sum(isinstance(entry, Reply) and entry.model == "replay" for entry in history)
