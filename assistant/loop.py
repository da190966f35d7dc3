"""One turn: ask the model, answer its calls, and go round until it has finished or proposed."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from assistant.conversation import OpenConversation
from assistant.entries import Json, Reply, ToolCall, ToolResult, unanswered_calls
from assistant.gate import new_proposal
from assistant.model import Model
from assistant.tools import Planned, use_tool
from core.errors import LimitExceeded, Refusal
from core.operations.definition import Context

MAX_CALLS_PER_REPLY = 20
_CARD_FIELDS_KNOWN_TO_MODEL = ("definition", "previous_definition", "destructive", "sample")

T = TypeVar("T")


class Stopped(Exception):
    """The person pressed Stop."""


class StepLimitReached(Refusal):
    """The assistant used all the steps that one turn may take."""


class ReplyCutOff(Refusal):
    """The reply reached the model's output limit, or its content filter, before it was whole."""


class EmptyReply(Refusal):
    """The model answered with nothing."""


class CallInterrupted(Refusal):
    """The turn ended before this call had a result. It changed nothing."""


class Turn:
    def __init__(self, conversation: OpenConversation, context: Context) -> None:
        self._conversation = conversation
        self._context = context
        self._stopped = False
        self._waiting_on: asyncio.Task[Any] | None = None

    async def converse(self, model: Model, max_steps: int) -> None:
        for _ in range(max_steps):
            reply = await self._ask(model)
            if not reply.calls:
                if reply.cut_off:
                    raise ReplyCutOff(hint="Ask it to go on.")
                return
            results = [await self._answer(call, at, reply) for at, call in enumerate(reply.calls)]
            if any(result.proposal_id for result in results):
                return
        raise StepLimitReached(
            f"The assistant stopped after {max_steps} steps.",
            hint="Say “go on” to let it continue.",
        )

    async def use(
        self, name: str, arguments: str | Json, call: ToolCall | None = None
    ) -> ToolResult:
        """Runs a read, or stores a change's plan as a card. Slash commands come here too."""
        self._conversation.emit({"type": "working", "name": name})
        try:
            outcome = await self.stoppable(use_tool(self._context, name, arguments))
        except Refusal as refusal:
            return await self._record(name, arguments, call, error=refusal.problem)
        if not isinstance(outcome, Planned):
            return await self._record(name, arguments, call, result=outcome)
        card = new_proposal(self._conversation.record.id, outcome, from_model=call is not None)
        shown = outcome.plan.preview.model_dump(
            mode="json", exclude=set(_CARD_FIELDS_KNOWN_TO_MODEL), exclude_defaults=True
        )
        result = ToolResult(
            call_id=call.id if call else None, name=name, result=shown, proposal_id=card.id
        )
        await self._conversation.append(result, card)
        return result

    async def mend(self) -> None:
        """After a stop, a fault or a crash, providers still want a result for every call."""
        if text := self._conversation.streamed:
            await self._conversation.append(Reply(text=text))
        for call in unanswered_calls(self._conversation.entries):
            await self._record(call.name, call.arguments, call, error=CallInterrupted().problem)

    def stop(self) -> None:
        self._stopped = True
        if self._waiting_on:
            self._waiting_on.cancel()

    async def stoppable(self, work: Coroutine[Any, Any, T]) -> T:
        """Only waits can be stopped, so a write to the history is never torn."""
        self._waiting_on = task = asyncio.create_task(work)
        if self._stopped:
            task.cancel()
        await asyncio.wait([task])
        if task.cancelled():
            raise Stopped
        return task.result()

    async def _ask(self, model: Model) -> Reply:
        conversation = self._conversation
        reply = await self.stoppable(model.reply(conversation.entries, conversation.stream))
        if not reply.text and not reply.calls:
            raise ReplyCutOff if reply.cut_off else EmptyReply(hint="Send your message again.")
        await conversation.append(reply)
        return reply

    async def _answer(self, call: ToolCall, position: int, reply: Reply) -> ToolResult:
        refusal: Refusal
        if reply.cut_off:  # arguments that were cut can still be valid JSON, with less in them
            refusal = ReplyCutOff(hint="The call was not run. Make it again, in a shorter reply.")
        elif position >= MAX_CALLS_PER_REPLY:
            refusal = LimitExceeded(f"One reply may make up to {MAX_CALLS_PER_REPLY} calls.")
        else:
            return await self.use(call.name, call.arguments, call)
        return await self._record(call.name, call.arguments, call, error=refusal.problem)

    async def _record(
        self, name: str, arguments: str | Json, call: ToolCall | None, **outcome: Any
    ) -> ToolResult:
        given = (
            call.parsed_arguments if call else arguments if isinstance(arguments, dict) else None
        )
        result = ToolResult(
            call_id=call.id if call else None, name=name, arguments=given, **outcome
        )
        await self._conversation.append(result)
        return result
