"""A live conversation: it takes turns one at a time, and decisions at any time."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from assistant.conversation import Listener, OpenConversation, TurnLost
from assistant.decisions import Decisions
from assistant.entries import Failure
from assistant.frames import (
    Confirm,
    Decline,
    Message,
    ProposeAgain,
    Request,
    Revise,
    Stop,
    Undo,
    Viewing,
    error_frame,
)
from assistant.loop import Stopped, Turn
from assistant.responder import FindModel, Queued, Responder
from assistant.run_watch import RunWatch
from assistant.screens import Screens
from assistant.settings import AssistantSettings
from assistant.shared_turns import ChatLease, Reactions, SharedTurns
from assistant.turns import TurnInterrupted, Turns
from core.catalog.tables import Card, ProposalState
from core.errors import LimitExceeded
from core.operations.definition import Context, Door
from core.outages import refusal_of

MAX_WAITING_MESSAGES = 20
_QUICK_RUN_SECONDS = 3  # a run that ends this soon is reported along with its decision
_NEEDS_NO_ANSWER = (ProposalState.SUPERSEDED, ProposalState.EXPIRED)

log = logging.getLogger(__name__)


class Chat:
    def __init__(
        self,
        conversation: OpenConversation,
        owner: Context,
        find_model: FindModel,
        settings: AssistantSettings,
        lease: ChatLease,
        on_idle: Callable[[], None],
    ) -> None:
        self.conversation = conversation
        self._tools = replace(owner, caller=replace(owner.caller, door=Door.CHAT))
        self._settings, self._on_idle = settings, on_idle
        self._responder = Responder(conversation, self._tools, find_model)
        self._screens = Screens()
        self._decisions = Decisions(conversation, owner, self._screens, self._hear_of)
        self._runs = RunWatch(owner, conversation, self._hear_of)
        self._queue: deque[Queued] = deque()
        self._has_news = False
        self._closing = False
        self._turn: Turn | None = None
        self._worker: asyncio.Task[None] | None = None
        self._revisions: dict[asyncio.Task[None], Turn] = {}
        self._arriving = 0
        self._turns = Turns()
        if conversation.catalog.is_shared:
            react = Reactions(
                self._decisions.take_in, self._show_turn_end, self._stop, self._review
            )
            self._turns = SharedTurns(conversation, owner.workspace.events, lease, react)
        for card in conversation.cards.values():
            self._runs.watch(card)
        self._decisions.watch_expiry()

    @property
    def idle(self) -> bool:
        busy = self._worker or self._revisions or self._runs.watchers
        return not (busy or self._arriving or self.conversation.listeners)

    async def admit(self, listener: Listener) -> None:
        self._arriving += 1
        try:
            await self._turns.follow()
        finally:
            self._arriving -= 1
        for frame in self.conversation.frames_so_far():
            listener(frame)
        busy = bool(self._turn or self._turns.is_taken or self._has_work())
        listener({"type": "ready", "busy": busy, **self._responder.status()})
        self.conversation.listeners.append(listener)

    def leave(self, listener: Listener) -> None:
        self.conversation.listeners.remove(listener)
        self._screens.pop(listener, None)

    async def handle(self, request: Request, answer: Listener) -> None:
        """`answer` reaches only the sender. What happens to the conversation reaches everyone."""
        cards = self.conversation.cards
        if isinstance(request, Confirm | Decline | Revise) and request.proposal_id not in cards:
            await self._turns.follow()
        match request:
            case Viewing():
                self._screens[answer] = request
            case Message():
                if request.viewing:
                    self._screens[answer] = request.viewing
                self._enqueue(request.model_copy(update={"viewing": self._screens.get(answer)}))
            case ProposeAgain() | Undo():
                self._enqueue(request)
            case Stop():
                self._stop()
                await self._turns.ask_to_stop()
            case Confirm():
                await self._decisions.confirm(request, answer)
            case Decline():
                await self._decisions.decline(request, answer)
            case Revise():
                if len(self._revisions) >= MAX_WAITING_MESSAGES:
                    raise LimitExceeded(f"{MAX_WAITING_MESSAGES} edits are already being tried.")
                turn = self._new_turn()
                revision = asyncio.create_task(self._decisions.revise(turn, request, answer))
                self._revisions[revision] = turn
                revision.add_done_callback(self._revisions.pop)

    async def settled(self) -> None:
        """Returns once no turn, and no run that will start one, is under way."""
        while waiting := [task for task in (self._worker, *self._runs.watchers) if task]:
            await asyncio.wait(waiting)
            await asyncio.sleep(0)

    def retire(self) -> None:
        """Stops waiting. Runs and expiries are caught up with when it is next opened."""
        self._closing = True
        self._runs.close()
        self._decisions.close()
        self._turns.close()

    async def close(self) -> None:
        self.retire()
        self._stop()
        await asyncio.gather(*filter(None, (self._worker, *self._revisions)))

    def _new_turn(self) -> Turn:
        return Turn(self.conversation, self._tools, self._screens, self._settings)

    def _stop(self) -> None:
        for turn in filter(None, (self._turn, *self._revisions.values())):
            turn.stop()

    def _enqueue(self, request: Queued) -> None:
        if len(self._queue) >= MAX_WAITING_MESSAGES:
            raise LimitExceeded(f"{MAX_WAITING_MESSAGES} messages are already waiting.")
        self._queue.append(request)
        self._wake()

    def _hear_of(self, settled: Card | None = None) -> None:
        if settled:
            self._runs.watch(settled)
        self._has_news = True
        self._wake()

    def _review(self) -> None:
        """Another server may have told the news, or have left its turn unfinished."""
        self._runs.forget_reported()
        self._has_news &= bool(self.conversation.untold_decisions() or self._runs.ended())
        self._wake()
        self._on_idle()

    def _has_work(self) -> bool:
        return bool(self._has_news or self._queue or self._turns.is_abandoned) and not self._closing

    def _wake(self) -> None:
        if not self._worker and self._has_work():
            self._worker = asyncio.create_task(self._take_turns())

    async def _take_turns(self) -> None:
        try:
            while await self._turns.take(self._has_work):
                await self._use_turn()
        except Exception as error:
            log.exception("A turn could not be taken")
            self._queue.clear()
            self._has_news = False
            self.conversation.emit(error_frame(refusal_of(error).problem))
            self._show_turn_end()
        self._turn = self._worker = None
        self._on_idle()

    async def _use_turn(self) -> None:
        self._turn = turn = self._new_turn()
        if self._closing:
            turn.stop()
        is_asked = self._queue and not (self._has_news or self._turns.is_abandoned)
        try:
            await turn.play(self._take_turn(turn, self._queue.popleft() if is_asked else None))
        except TurnLost:
            log.warning("Another server has taken over a turn")
        except Exception as error:
            log.exception("A turn could not be stored")
            self._has_news = False
            self.conversation.emit(error_frame(refusal_of(error).problem))
        if await self._turns.end():
            self._show_turn_end()
        self._turn = None
        self._decisions.watch_expiry()

    def _show_turn_end(self) -> None:
        self.conversation.emit({"type": "turn_end", **self._responder.status()})

    async def _take_turn(self, turn: Turn, request: Queued | None) -> None:
        await turn.mend()
        if self._turns.is_abandoned:
            interrupted = TurnInterrupted(hint="Say “go on” if something is missing.")
            await self.conversation.append(Failure(problem=interrupted.problem))
        for_model = await self._catch_up(turn, wait=request is None)
        if request:
            await self._responder.answer(turn, request)
        elif for_model:
            await self._responder.let_model_speak(turn)

    async def _catch_up(self, turn: Turn, wait: bool) -> bool:
        """Adds the decisions and runs that have ended. Says whether the model should react."""
        conversation = self.conversation
        if wait and self._runs.watchers:
            # The tour's next reply was recorded after the run, however long that takes.
            patience = None if self._responder.guide else _QUICK_RUN_SECONDS
            with suppress(Stopped):
                await turn.stoppable(asyncio.wait(list(self._runs.watchers), timeout=patience))
        self._has_news = False
        decisions, outcomes = conversation.untold_decisions(), self._runs.outcomes()
        # Of a card's several runs, the person sees each as it ends, and the model the last.
        news = {each.proposal_id for each in outcomes} - self._runs.cards_under_way()
        news |= {each.proposal_id for each in decisions if each.state not in _NEEDS_NO_ANSWER}
        for decision in decisions:
            conversation.hold(decision)  # it is already stored, on its card
        for outcome in outcomes:
            await conversation.append(outcome)
            self._runs.forget_reported()
        return any(conversation.cards[card_id].from_model for card_id in news)
