"""What a turn does with the request, or the news, that it was taken for."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from assistant.commands import help_table, parse_command
from assistant.conversation import OpenConversation
from assistant.discretion import discreet_command
from assistant.entries import Command, Json, ToolResult
from assistant.follow_up import follow_up
from assistant.frames import Message, ProposeAgain, Undo
from assistant.loop import Turn
from assistant.model import Model, NoModel
from assistant.overview import with_picture
from assistant.tour.guide import Guide
from assistant.usage import Usage
from core.operations.definition import Context

Queued = Message | ProposeAgain | Undo
FindModel = Callable[[], Awaitable[Model | None]]


class Responder:
    def __init__(
        self, conversation: OpenConversation, tools: Context, find_model: FindModel
    ) -> None:
        self._conversation, self._tools, self._find_model = conversation, tools, find_model
        pipeline = conversation.record.tour_pipeline
        self.guide = Guide(pipeline) if pipeline else None

    async def answer(self, turn: Turn, request: Queued) -> None:
        if not isinstance(request, Message):
            self._conversation.turn_usage = Usage()
            await follow_up(self._conversation, turn, request)
        elif request.text.lstrip().startswith("/"):
            await self._run_command(turn, request)
        else:
            await self._ask(turn, request)

    async def let_model_speak(self, turn: Turn) -> bool:
        """Says whether there is one."""
        if model := self.guide or await self._find_model():
            await turn.converse(model)
        return bool(model)

    def status(self) -> Json:
        """What the turns have used so far, and how far the tour has come."""
        conversation, status = self._conversation, Json()
        if conversation.usage.input_tokens:
            status["usage"] = {
                "turn": conversation.turn_usage.model_dump(),
                "conversation": conversation.usage.model_dump(),
            }
        if self.guide:
            status["tour"] = {
                "next": self.guide.next_line(conversation.entries),
                "over": self.guide.is_over(conversation.entries),
            }
        return status

    async def _ask(self, turn: Turn, message: Message) -> None:
        conversation = self._conversation
        if self.guide:
            self.guide.admit(conversation.entries, message.text)
        await conversation.append_from(partial(with_picture, conversation, message))
        if not await self.let_model_speak(turn):
            raise NoModel(
                hint="Choose one under Settings → Model in the browser, or use slash commands: "
                "/help lists them."
            )

    async def _run_command(self, turn: Turn, message: Message) -> None:
        conversation = self._conversation
        text = await asyncio.to_thread(discreet_command, self._tools, message.text.strip())
        await conversation.append(Command(text=text, attachments=message.attachments))
        if text in ("/", "/help"):
            await conversation.append(ToolResult(call_id=None, name="help", result=help_table()))
        else:
            await turn.use(*await asyncio.to_thread(parse_command, self._tools, text))
