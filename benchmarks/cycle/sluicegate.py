"""Sluicegate: the real loop, gate and engine, in process as the peers are, with the chat open."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from assistant.chat import Chat
from assistant.conversation import OpenConversation
from assistant.entries import Entry, Json, Reply, Said, ToolCall
from assistant.frames import Confirm, Message, Request
from assistant.messages import to_messages
from assistant.service import OPERATIONS, Assistant
from benchmarks.cycle.trial import DATASET, REPLY, TOOL, Approval
from core.accounts.credentials import admin
from core.background import working
from core.datasets.lookup import require_dataset
from core.datasets.upload import ReceivedFile
from core.engine import open_workspace
from core.operations.definition import Context
from core.settings import EngineSettings


class Cycle(Approval):
    packages = ("sluicegate",)

    def set_up(self) -> None:
        super().set_up()
        settings = EngineSettings(data=self.folder / "data")
        self.workspace = self.cleanup.enter_context(open_workspace(settings))
        self.cleanup.enter_context(working(self.workspace))
        self.context = Context(self.workspace, admin(self.workspace.catalog))
        self.assistant = Assistant(self.workspace, self)
        self.frames: asyncio.Queue[Json] = asyncio.Queue()
        with self.workspace.store.draft() as path:
            path.write_text("id,country,amount\n1,DE,10.00\n")
            self.loop.run(self._call("upload", file=ReceivedFile(path), dataset=DATASET))

    async def reply(self, history: Sequence[Entry], on_text: Callable[[str], None]) -> Reply:
        """The instant model. It builds a request's messages, as the peers do for theirs."""
        self.messages_seen = len(to_messages(history, "instant"))
        if isinstance(history[-1], Said):
            arguments = json.dumps({"name": DATASET, "description": self.asked})
            return Reply(calls=[ToolCall(id="call", name=TOOL, arguments=arguments)])
        on_text(REPLY)
        return Reply(text=REPLY)

    @asynccontextmanager
    async def conversation(self, earlier: list[tuple[str, str]]) -> AsyncIterator[Chat]:
        opened = await self._call("create_conversation")
        stored = OpenConversation.load(self.workspace.catalog, opened.id)
        for role, text in earlier:
            stored.hold(Said(text=text) if role == "user" else Reply(text=text))
        await stored.flush()
        async with self.assistant.join(self.context.caller, opened.id, self._listen) as chat:
            yield chat

    async def propose(self, conversation: Chat) -> Any:
        return (await self._turn(conversation, Message(text=self.asked)))["proposal"]

    async def confirm(self, conversation: Chat, waiting: Any) -> None:
        await self._turn(conversation, Confirm(proposal_id=waiting["proposal_id"]))

    def stored_reply(self, conversation: Chat) -> str:
        stored = OpenConversation.load(self.workspace.catalog, conversation.conversation.record.id)
        return str(stored.entries[-1].model_dump().get("text"))

    def digest(self) -> str:
        with self.workspace.catalog.read() as session:
            return require_dataset(session, DATASET).description

    def _listen(self, frame: Json) -> None:
        if frame["type"] in ("proposal", "turn_end"):
            self.frames.put_nowait(frame)

    async def _turn(self, chat: Chat, request: Request) -> dict[str, Json]:
        await chat.handle(request, self._listen)
        seen: dict[str, Json] = {}
        while "turn_end" not in seen:
            frame = await self.frames.get()
            seen[frame["type"]] = frame
        return seen

    async def _call(self, name: str, **arguments: Any) -> Any:
        return await OPERATIONS[name].perform(self.context, OPERATIONS[name].parse(arguments))
