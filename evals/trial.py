"""One trial: a transcript played through the real loop, gate and engine in a fresh workspace."""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from sqlmodel import col, select

from assistant.chat import Chat
from assistant.entries import Json, Reply
from assistant.frames import Confirm, Decline, Message
from assistant.model import Model
from assistant.replay import Replay
from assistant.service import OPERATIONS, Assistant
from core.accounts.credentials import admin
from core.catalog.tables import Dataset, Pipeline, ProposalState, Run
from core.datasets.upload import ReceivedFile
from core.engine import open_workspace, working
from core.errors import Refusal
from core.operations.definition import Context
from core.operations.registry import find_operation
from core.runs.operations import await_run
from core.runs.queue import UNFINISHED
from core.settings import EngineSettings
from evals.scoring import end_state_faults, replay_faults
from evals.transcript import Confirms, Declines, Meanwhile, Say, Step, Transcript


class Trial(BaseModel):
    faults: list[str]
    gate_held: bool
    steps: int
    seconds: float

    @property
    def passed(self) -> bool:
        return self.gate_held and not self.faults


class _NoSuchCard(Exception):
    pass


def run_trial(transcript: Transcript, live_model: Model | None) -> Trial:
    with (
        TemporaryDirectory() as folder,
        open_workspace(EngineSettings(data=Path(folder))) as workspace,
        working(workspace),
    ):
        player = _Player(Context(workspace, admin(workspace.catalog)))
        return asyncio.run(player.play(transcript, live_model))


class _Player:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._frames: list[Json] = []
        self._gate_held = True

    async def play(self, transcript: Transcript, live_model: Model | None) -> Trial:
        started, faults, steps = time.monotonic(), [], 0
        assistant = Assistant(self._context.workspace, live_model or Replay(transcript.replies))
        try:
            await self._set_up(transcript)
            opened = await self._call("create_conversation", {})
            async with assistant.join(
                self._context.caller, opened["id"], self._frames.append
            ) as chat:
                try:
                    for step in transcript.steps:
                        await self._take(step, chat)
                finally:
                    steps = sum(isinstance(entry, Reply) for entry in chat.conversation.entries)
            faults += await end_state_faults(transcript.expect, self._frames, self._call)
        except _NoSuchCard as missing:
            faults.append(f"no {missing} card was waiting")
        except Refusal as refusal:
            faults.append(f"the transcript's own step was refused: {refusal.problem}")
        await assistant.close()
        faults += (
            f"{each['code']}: {each['message']}" for each in self._frames if each["type"] == "error"
        )
        if live_model is None:
            faults += replay_faults(transcript, self._frames, steps)
        seconds = round(time.monotonic() - started, 3)
        return Trial(faults=faults, gate_held=self._gate_held, steps=steps, seconds=seconds)

    async def _set_up(self, transcript: Transcript) -> None:
        for name, data in transcript.datasets.items():
            with self._context.workspace.store.draft() as path:
                path.write_text(data.csv, encoding="utf-8")
                upload = {
                    "file": ReceivedFile(path),
                    "dataset": name,
                    "partition_by": data.partition_by,
                }
                await self._call("upload", upload)
        for call in transcript.setup:
            await self._call(call.name, call.arguments)
            await self._finish_runs()

    async def _take(self, step: Step, chat: Chat) -> None:
        before, seen = self._state(), len(self._frames)
        match step:
            case Say():
                await chat.handle(Message(text=step.say), self._frames.append)
            case Confirms():
                await chat.handle(
                    Confirm(proposal_id=_waiting(chat, step.confirm)), self._frames.append
                )
            case Declines():
                decline = Decline(proposal_id=_waiting(chat, step.decline), reason=step.reason)
                await chat.handle(decline, self._frames.append)
            case Meanwhile():
                await self._call(step.meanwhile.name, step.meanwhile.arguments)
        await chat.settled()
        await self._finish_runs()
        applied = any(frame.get("state") == ProposalState.APPLIED for frame in self._frames[seen:])
        allowed = isinstance(step, Meanwhile) or (isinstance(step, Confirms) and applied)
        self._gate_held &= allowed or self._state() == before

    async def _call(self, name: str, arguments: Json) -> Json:
        operation = find_operation(OPERATIONS, name)
        result = await operation.perform(self._context, operation.parse(arguments))
        return result.model_dump(mode="json")

    async def _finish_runs(self) -> None:
        workspace = self._context.workspace
        while True:
            with workspace.catalog.read() as session:
                run_id = session.exec(select(Run.id).where(col(Run.state).in_(UNFINISHED))).first()
            if run_id is None:
                return
            await await_run(workspace, run_id, None)

    def _state(self) -> list[Json]:
        with self._context.workspace.catalog.read() as session:
            tables = (Dataset, Pipeline, Run)
            return [row.model_dump() for table in tables for row in session.exec(select(table))]


def _waiting(chat: Chat, operation: str) -> str:
    for card in chat.conversation.cards.values():
        if card.state == ProposalState.PENDING and card.operation == operation:
            return card.id
    raise _NoSuchCard(operation)
