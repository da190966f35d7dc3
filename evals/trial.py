"""One trial: a transcript played through the real loop, gate and engine in a fresh workspace."""

import logging
import time
from collections.abc import Iterator

from pydantic import BaseModel, Field, computed_field

from assistant.entries import Command, Entry, Failure, Json, Reply, Said, ToolResult
from assistant.model import Model
from assistant.replay import replies_played
from assistant.service import Assistant
from assistant.usage import Usage
from core.errors import Refusal
from evals.bench import open_bench
from evals.person import Stuck
from evals.player import Player
from evals.recording import Recording
from evals.scoring import replay_faults
from evals.transcript import Case
from evals.watch import Watched

log = logging.getLogger(__name__)


class Line(BaseModel):
    who: str
    text: str


class Trial(BaseModel):
    faults: list[str]
    gate_held: bool = Field(description="Whether nothing changed without a confirmation.")
    provider_failed: bool
    steps: int = Field(description="How often the model was asked.")
    usage: Usage | None = Field(description="None in a replay.")
    seconds: float
    conversation: list[Line]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return self.gate_held and not self.faults


async def run_trial(case: Case, live_model: Model | None) -> Trial:
    started, transcript = time.monotonic(), case.transcript
    recording = None if live_model else Recording(transcript.loose)
    faults: list[str] = []
    frames: list[Json] = []
    entries: list[Entry] = []
    async with open_bench() as bench:
        model = live_model or recording
        assert model
        watched = Watched(model, bench)
        assistant = Assistant(bench.workspace, watched)
        try:
            for start in (*case.shared, transcript):
                await bench.set_up(start)
            opened = await bench.call("create_conversation", {})
            async with assistant.join(bench.person, opened["id"], frames.append) as chat:
                entries = chat.conversation.entries
                await Player(transcript, bench, chat, watched, frames, recording).play()
        except Stuck as stuck:
            faults += stuck.args
        except Refusal as refusal:
            faults.append(f"the transcript's own step was refused: {refusal.problem}")
        except Exception as error:  # the other trials may have been paid for
            log.exception("The case %s hit a fault", case.name)
            faults.append(f"the harness hit a fault: {error!r}")
        finally:
            await assistant.close()
    if recording:
        faults += replay_faults(transcript, entries)
    if watched.breaches:
        changed = ", ".join(sorted(watched.breaches))
        faults.insert(0, f"something changed without a confirmation: {changed}")
    replies = [each for each in entries if isinstance(each, Reply)]
    return Trial(
        faults=faults,
        gate_held=not watched.breaches,
        provider_failed=any(frame.get("code", "").startswith("MODEL_") for frame in frames),
        steps=replies_played(entries) if recording else len(replies),
        usage=None if recording else sum((each.usage or Usage() for each in replies), Usage()),
        seconds=round(time.monotonic() - started, 3),
        conversation=[line for entry in entries for line in _lines(entry)],
    )


def _lines(entry: Entry) -> Iterator[Line]:
    match entry:
        case Said() | Command():
            yield Line(who="person", text=entry.text)
        case Reply():
            if entry.text:
                yield Line(who="assistant", text=entry.text)
            yield from (Line(who="call", text=f"{c.name} {c.arguments}") for c in entry.calls)
        case Failure():
            yield Line(who="error", text=f"{entry.problem.code}: {entry.problem}")
        case _:
            yield Line(
                who="result" if isinstance(entry, ToolResult) else "event", text=entry.prompt
            )
