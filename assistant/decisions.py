"""Deciding a conversation's cards, which never waits for a turn. Time decides some too."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import OperationalError

from assistant.conversation import Listener, OpenConversation
from assistant.discretion import discreet_arguments
from assistant.frames import Confirm, Decline, Revise, decision_frame, error_frame, settled_frames
from assistant.gate import Gate, new_proposal
from assistant.loop import Stopped, Turn
from assistant.screens import Screens, UnsavedChanges
from assistant.tools import Planned
from core.catalog.tables import Card, ProposalState, now
from core.errors import Refusal
from core.operations.definition import Context
from core.outages import refusal_of
from core.sql.errors import Cancelled

_SHORTEST_WAIT_SECONDS = 1  # so that clocks that disagree cannot make the wait spin


class Decisions:
    def __init__(
        self,
        conversation: OpenConversation,
        owner: Context,
        screens: Screens,
        on_settled: Callable[[Card], None],
    ) -> None:
        self._conversation, self._screens, self._on_settled = conversation, screens, on_settled
        self._gate = Gate(owner, conversation.record.id)
        self._owner, self._store = owner, owner.workspace.store
        self._expiry: asyncio.Task[None] | None = None
        self._is_closed = False

    async def confirm(self, request: Confirm, answer: Listener) -> None:
        card = self._conversation.card(request.proposal_id)
        if card.state != ProposalState.PENDING:
            answer(decision_frame(card))
            return
        try:
            self._screens.require_saved_for(card)
        except UnsavedChanges as refusal:
            answer(error_frame(refusal.problem) | {"proposal_id": card.id})
            return
        decided = await asyncio.to_thread(self._gate.confirm, card.id, card.kept_files)
        self._announce(*decided, answer)

    async def decline(self, request: Decline, answer: Listener) -> None:
        decided = await asyncio.to_thread(self._gate.decline, request.proposal_id, request.reason)
        self._announce(*decided, answer)

    async def revise(self, turn: Turn, request: Revise, answer: Listener) -> None:
        """Beside the conversation's turns, since a dry run can be long and must block nothing."""
        try:
            await self._revise(turn, request, answer)
        except (Refusal, Stopped, OperationalError) as error:
            problem = (Cancelled() if isinstance(error, Stopped) else refusal_of(error)).problem
            answer(error_frame(problem) | {"proposal_id": request.proposal_id})

    def take_in(self, cards: list[Card]) -> None:
        """Shows the decisions on cards that were shown. Any other card comes with its entry."""
        conversation = self._conversation
        shown = [card for card in cards if card.id in conversation.pending]
        news = [card for card in cards if conversation.note(card)]
        settled = {card.id: card for card in news if card.state != ProposalState.PENDING}
        for card in (each for each in shown if each.id in settled):
            for frame in settled_frames(card, conversation.cards):
                conversation.emit(frame)
        for card in settled.values():
            self._on_settled(card)
        self.watch_expiry()

    def watch_expiry(self) -> None:
        if self._conversation.pending and not (self._expiry or self._is_closed):
            self._expiry = asyncio.create_task(self._expire_in_time())

    def close(self) -> None:
        self._is_closed = True
        if self._expiry:
            self._expiry.cancel()

    async def _revise(self, turn: Turn, request: Revise, answer: Listener) -> None:
        card = self._conversation.card(request.proposal_id)
        given = (self._owner, card.operation, request.arguments)
        arguments = await asyncio.to_thread(discreet_arguments, *given)
        planned = await turn.look(card.operation, arguments)
        assert isinstance(planned, Planned)
        successor = new_proposal(card.conversation_id, planned, from_model=card.from_model)
        card, settled = await asyncio.to_thread(self._gate.supersede, card.id, successor)
        if settled:
            self.take_in([card, successor])
        else:
            answer(decision_frame(card))
            self._store.discard(successor.kept_files)

    async def _expire_in_time(self) -> None:
        """Cards all live equally long, so a later one never expires before the one awaited."""
        while pending := self._conversation.pending:
            due = min(card.expires_at for card in pending.values())
            await asyncio.sleep(max((due - now()).total_seconds(), _SHORTEST_WAIT_SECONDS))
            for card in [each for each in pending.values() if each.expires_at <= now()]:
                with suppress(OperationalError):
                    decided = await asyncio.to_thread(self._gate.expire, card.id)
                    self._announce(*decided, lambda _: None)
        self._expiry = None

    def _announce(self, card: Card, settled_now: bool, answer: Listener) -> None:
        if settled_now:
            self.take_in([card])
        else:
            answer(decision_frame(card))
