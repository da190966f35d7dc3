"""Deciding a conversation's cards, which never waits for a turn. Time decides some too."""

import asyncio
from collections.abc import Callable

from assistant.conversation import Listener, OpenConversation
from assistant.discretion import discreet_arguments
from assistant.frames import Confirm, Decline, Revise, decision_frame, error_frame, proposal_frame
from assistant.gate import Gate, new_proposal
from assistant.loop import Stopped, Turn
from assistant.screens import Screens, UnsavedChanges
from assistant.tools import Planned
from core.catalog.tables import Proposal, now
from core.errors import Refusal
from core.operations.definition import Context
from core.sql.errors import Cancelled

_SHORTEST_WAIT_SECONDS = 1  # so that clocks that disagree cannot make the wait spin


class Decisions:
    def __init__(
        self,
        conversation: OpenConversation,
        owner: Context,
        screens: Screens,
        on_settled: Callable[[Proposal], None],
    ) -> None:
        self._conversation, self._screens, self._on_settled = conversation, screens, on_settled
        self._gate = Gate(owner, conversation.record.id)
        self._owner, self._store = owner, owner.workspace.store
        self._expiry: asyncio.Task[None] | None = None

    async def confirm(self, request: Confirm, answer: Listener) -> None:
        try:
            if card := self._conversation.pending.get(request.proposal_id):
                self._screens.require_saved_for(card)
        except UnsavedChanges as refusal:
            answer(error_frame(refusal.problem) | {"proposal_id": request.proposal_id})
            return
        self._announce(*await asyncio.to_thread(self._gate.confirm, request.proposal_id), answer)

    async def decline(self, request: Decline, answer: Listener) -> None:
        decided = await asyncio.to_thread(self._gate.decline, request.proposal_id, request.reason)
        self._announce(*decided, answer)

    async def revise(self, turn: Turn, request: Revise, answer: Listener) -> None:
        """Beside the conversation's turns, since a dry run can be long and must block nothing."""
        try:
            card = self._conversation.card(request.proposal_id)
            given = (self._owner, card.operation, request.arguments)
            arguments = await asyncio.to_thread(discreet_arguments, *given)
            planned = await turn.look(card.operation, arguments)
        except (Refusal, Stopped) as error:
            problem = (error if isinstance(error, Refusal) else Cancelled()).problem
            answer(error_frame(problem) | {"proposal_id": request.proposal_id})
            return
        assert isinstance(planned, Planned)
        successor = new_proposal(card.conversation_id, planned, from_model=card.from_model)
        card, settled = await asyncio.to_thread(self._gate.supersede, card.id, successor)
        self._announce(card, settled, answer)
        if settled:
            self._conversation.note(successor)
            self._conversation.emit(proposal_frame(successor))
            self.watch_expiry()
        else:
            self._store.discard(successor.kept_files)

    def watch_expiry(self) -> None:
        if self._conversation.pending and not self._expiry:
            self._expiry = asyncio.create_task(self._expire_in_time())

    def close(self) -> None:
        if self._expiry:
            self._expiry.cancel()

    async def _expire_in_time(self) -> None:
        """Cards all live equally long, so a later one never expires before the one awaited."""
        pending = self._conversation.pending
        while pending:
            due = min(card.expires_at for card in pending.values())
            await asyncio.sleep(max((due - now()).total_seconds(), _SHORTEST_WAIT_SECONDS))
            for card in [each for each in pending.values() if each.expires_at <= now()]:
                decided = await asyncio.to_thread(self._gate.expire, card.id)
                self._announce(*decided, lambda _: None)
        self._expiry = None

    def _announce(self, card: Proposal, settled_now: bool, answer: Listener) -> None:
        if not settled_now:
            answer(decision_frame(card))
            return
        self._conversation.note(card)
        self._conversation.emit(decision_frame(card))
        self._on_settled(card)
