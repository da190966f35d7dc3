"""One turn: ask the model, answer its calls, and go round until it has finished or proposed."""

import asyncio
import logging
from collections.abc import Awaitable, Coroutine
from dataclasses import replace
from typing import Any, TypeVar

from assistant.compaction import compact, weight_after
from assistant.conversation import OpenConversation, TurnLost
from assistant.discretion import discreet_reply
from assistant.entries import (
    Failure,
    FollowUp,
    Json,
    Reply,
    ToolCall,
    ToolResult,
    Withheld,
    as_object,
    unanswered_calls,
)
from assistant.excerpt import card_brief
from assistant.gate import new_proposal
from assistant.model import ConversationTooLong, Model
from assistant.screens import Screens
from assistant.settings import AssistantSettings
from assistant.tools import Planned, direct, use_tool
from assistant.usage import require_allowance
from core.errors import LimitExceeded, Refusal
from core.operations.definition import Context
from core.outages import refusal_of
from core.restricted.withholding import Watch, without_values

MAX_CALLS_PER_REPLY = 20
_WORTHWHILE_SHARE = 0.9

T = TypeVar("T")

log = logging.getLogger(__name__)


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
    def __init__(
        self,
        conversation: OpenConversation,
        context: Context,
        screens: Screens,
        settings: AssistantSettings,
    ) -> None:
        self._conversation, self._context = conversation, context
        self._screens, self._settings = screens, settings
        self._stopped = False
        self._waiting_on: asyncio.Task[Any] | None = None

    async def play(self, work: Awaitable[None]) -> None:
        """However the work ends, the history is left whole, and says why if it ended early."""
        problem = None
        try:
            await work
        except Stopped:
            pass
        except Refusal as refusal:
            problem = refusal.problem
        except TurnLost:
            raise
        except Exception as error:
            log.exception("A turn hit a fault")
            problem = refusal_of(error).problem
        await self.mend()
        if problem:
            await self._conversation.append(Failure(problem=problem))
        await self._conversation.flush()

    async def converse(self, model: Model) -> None:
        for _ in range(self._settings.max_steps):
            require_allowance(self._conversation.turn_usage, self._settings)
            reply = await self._ask(model)
            if not reply.calls:
                if reply.cut_off:
                    raise ReplyCutOff(hint="Ask it to go on.")
                return
            results = [await self._answer(call, at, reply) for at, call in enumerate(reply.calls)]
            if any(result.proposal_id for result in results):
                return
        raise StepLimitReached(
            f"The assistant stopped after {self._settings.max_steps} steps.",
            hint="Say “go on” to let it continue.",
        )

    async def use(
        self, name: str, arguments: str | Json, call: ToolCall | None = None
    ) -> ToolResult:
        """Runs a read, or stores a change's plan as a card. Slash commands come here too."""
        watch = Watch()
        try:
            name, arguments = direct(name, arguments)
            self._conversation.emit({"type": "working", "name": name})
            outcome = await self.look(name, arguments, watch)
        except Refusal as refusal:
            told = watch.refusal(refusal)
            withheld = None if told is refusal else Withheld(error=told.problem)
            return await self._record(
                name, arguments, call, error=refusal.problem, withheld=withheld
            )
        if isinstance(outcome, Planned):
            return await self.propose(outcome, call is not None, call_id=call.id if call else None)
        shown = await watch.result(self._context.workspace.catalog, outcome)
        withheld = None if shown == outcome else Withheld(result=shown)
        return await self._record(name, arguments, call, result=outcome, withheld=withheld)

    async def look(
        self, name: str, arguments: str | Json, watch: Watch | None = None
    ) -> Json | Planned:
        with watch or Watch() as watch:
            outcome = await self.stoppable(use_tool(self._context, name, arguments))
        if isinstance(outcome, Planned):
            try:
                self._screens.require_saved(outcome.operation, outcome.plan)
            except Refusal:
                self._context.workspace.store.discard(outcome.plan.effect.kept_files())
                raise
            return replace(outcome, restricted=watch.met_restricted)
        return outcome

    async def propose(
        self,
        planned: Planned,
        from_model: bool,
        call_id: str | None = None,
        follows: FollowUp | None = None,
    ) -> ToolResult:
        card = new_proposal(self._conversation.record.id, planned, from_model=from_model)
        brief = card_brief(card.preview)
        result = ToolResult(
            call_id=call_id,
            name=planned.operation,
            result=without_values(brief) if planned.restricted else brief,
            proposal_id=card.id,
            follows=follows,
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
        try:
            return await task
        except asyncio.CancelledError:
            if (ours := asyncio.current_task()) and ours.cancelling():
                raise
            raise Stopped from None

    async def _ask(self, model: Model) -> Reply:
        conversation = self._conversation
        reply = await self._fitting_reply(model)
        if any("connection" in call.name + call.arguments for call in reply.calls):
            reply = await asyncio.to_thread(discreet_reply, self._context, reply)
        if reply.text:
            await conversation.append(reply)
        elif reply.calls or reply.usage:
            conversation.hold(reply)
        if not reply.text and not reply.calls:
            raise ReplyCutOff if reply.cut_off else EmptyReply(hint="Send your message again.")
        return reply

    async def _fitting_reply(self, model: Model) -> Reply:
        conversation, room = self._conversation, self._settings.context_tokens
        if conversation.tokens > room:
            await self._compact(room)
        while True:
            try:
                return await self.stoppable(model.reply(conversation.entries, conversation.stream))
            except ConversationTooLong:
                if conversation.streamed or not await self._compact(conversation.tokens):
                    raise

    async def _compact(self, tokens: int) -> bool:
        """Says whether it made room. A little is not worth the loss of detail and of the cache."""
        conversation = self._conversation
        history, cards = conversation.entries, dict(conversation.cards)
        compacted = await asyncio.to_thread(compact, history, cards, tokens)
        if worthwhile := weight_after(history, compacted) < conversation.tokens * _WORTHWHILE_SHARE:
            await conversation.append(compacted)
        return worthwhile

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
        result = ToolResult(
            call_id=call.id if call else None, name=name, arguments=as_object(arguments), **outcome
        )
        await self._conversation.append(result)
        return result
