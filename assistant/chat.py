"""A live conversation: it takes turns one at a time, and decisions at any time."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from assistant.commands import help_table, parse_command
from assistant.conversation import Listener, OpenConversation
from assistant.entries import Command, Decided, Failure, Json, RunOutcome, Said, ToolResult
from assistant.frames import (
    Confirm,
    Decline,
    Message,
    Request,
    Revise,
    Stop,
    decision_frame,
    error_frame,
    proposal_frame,
)
from assistant.gate import Gate, ProposalNotFound, new_proposal
from assistant.loop import Stopped, Turn
from assistant.model import Model, NoModel
from assistant.overview import overview
from assistant.tools import Planned, use_tool
from assistant.tour.guide import Guide
from core.catalog.tables import Proposal, ProposalState
from core.errors import InternalError, LimitExceeded, Refusal
from core.operations.definition import Context, Door
from core.runs.operations import RunDetails, await_run
from core.sql.errors import Cancelled

MAX_WAITING_MESSAGES = 20
_QUICK_RUN_SECONDS = 3  # a run that ends this soon is reported along with its decision

log = logging.getLogger(__name__)


class Chat:
    def __init__(
        self,
        conversation: OpenConversation,
        owner: Context,
        find_model: Callable[[], Awaitable[Model | None]],
        max_steps: int,
        on_idle: Callable[[], None],
    ) -> None:
        self.conversation = conversation
        self._gate = Gate(owner, conversation.record.id)
        self._tools = replace(owner, caller=replace(owner.caller, door=Door.CHAT))
        self._find_model, self._max_steps, self._on_idle = find_model, max_steps, on_idle
        pipeline = conversation.record.tour_pipeline
        self._guide = Guide(pipeline) if pipeline else None
        self._messages: deque[Message] = deque()
        self._has_news = False
        self._closing = False
        self._turn: Turn | None = None
        self._worker: asyncio.Task[None] | None = None
        self._revisions: dict[asyncio.Task[None], Turn] = {}
        self._runs: dict[str, asyncio.Task[RunDetails]] = {}
        reported = {
            each.proposal_id for each in conversation.entries if isinstance(each, RunOutcome)
        }
        for card in conversation.cards.values():
            if card.id not in reported:
                self._watch_run(card)

    @property
    def idle(self) -> bool:
        return not (self._worker or self._revisions or self._runs or self.conversation.listeners)

    def opening_frames(self) -> list[Json]:
        return [*self.conversation.frames_so_far(), self._status("ready", busy=bool(self._worker))]

    async def handle(self, request: Request, answer: Listener) -> None:
        """`answer` reaches only the sender. What happens to the conversation reaches everyone."""
        match request:
            case Message():
                if len(self._messages) >= MAX_WAITING_MESSAGES:
                    raise LimitExceeded(f"{MAX_WAITING_MESSAGES} messages are already waiting.")
                self._messages.append(request)
                self._wake()
            case Stop():
                self._stop()
            case Confirm():
                self._announce(
                    *await asyncio.to_thread(self._gate.confirm, request.proposal_id), answer
                )
            case Decline():
                decided = await asyncio.to_thread(
                    self._gate.decline, request.proposal_id, request.reason
                )
                self._announce(*decided, answer)
            case Revise():
                turn = Turn(self.conversation, self._tools)
                revision = asyncio.create_task(self._revise(turn, request, answer))
                self._revisions[revision] = turn
                revision.add_done_callback(self._revisions.pop)

    async def settled(self) -> None:
        """Returns once no turn, and no run that will start one, is under way."""
        while waiting := [task for task in (self._worker, *self._runs.values()) if task]:
            await asyncio.wait(waiting)
            await asyncio.sleep(0)

    async def close(self) -> None:
        self._closing = True
        for watcher in self._runs.values():
            watcher.cancel()
        self._stop()
        await asyncio.gather(*filter(None, (self._worker, *self._revisions)))

    def _stop(self) -> None:
        for turn in filter(None, (self._turn, *self._revisions.values())):
            turn.stop()

    async def _revise(self, turn: Turn, request: Revise, answer: Listener) -> None:
        """Beside the conversation's turns, since a dry run can be long and must block nothing."""
        try:
            if not (card := self.conversation.cards.get(request.proposal_id)):
                raise ProposalNotFound
            planned = await turn.stoppable(use_tool(self._tools, card.operation, request.arguments))
        except (Refusal, Stopped) as error:
            answer(error_frame((error if isinstance(error, Refusal) else Cancelled()).problem))
            return
        assert isinstance(planned, Planned)
        successor = new_proposal(card.conversation_id, planned, from_model=card.from_model)
        card, settled = await asyncio.to_thread(self._gate.supersede, card.id, successor)
        self._announce(card, settled, answer)
        if settled:
            self.conversation.cards[successor.id] = successor
            self.conversation.emit(proposal_frame(successor))
        else:
            self._tools.workspace.store.discard(successor.kept_files)

    def _announce(self, card: Proposal, settled_now: bool, answer: Listener) -> None:
        if not settled_now:
            answer(decision_frame(card))
            return
        self.conversation.cards[card.id] = card
        self.conversation.emit(decision_frame(card))
        self._watch_run(card)
        self._has_news = True
        self._wake()

    def _watch_run(self, card: Proposal) -> None:
        def ended(_: object) -> None:
            if card.id in self._runs:
                self._has_news = True
                self._wake()

        if run_id := (card.result or {}).get("run_id"):
            self._runs[card.id] = asyncio.create_task(
                await_run(self._tools.workspace, run_id, None)
            )
            self._runs[card.id].add_done_callback(ended)

    def _wake(self) -> None:
        if not self._worker and not self._closing:
            self._worker = asyncio.create_task(self._take_turns())

    async def _take_turns(self) -> None:
        while (self._has_news or self._messages) and not self._closing:
            self._turn = turn = Turn(self.conversation, self._tools)
            try:
                await self._take_turn(turn, None if self._has_news else self._messages.popleft())
            except Exception:
                log.exception("A turn could not be stored")
                self._has_news = False
                self.conversation.emit(error_frame(InternalError().problem))
            self.conversation.emit(self._status("turn_end"))
        self._turn = self._worker = None
        self._on_idle()

    async def _take_turn(self, turn: Turn, message: Message | None) -> None:
        problem = None
        try:
            await turn.mend()
            for_model = await self._catch_up(turn, wait=message is None)
            if message and message.text.lstrip().startswith("/"):
                await self._run_command(turn, message.text.strip())
            elif message:
                await self._ask(turn, message)
            elif for_model and (model := self._guide or await self._find_model()):
                await turn.converse(model, self._max_steps)
        except Stopped:
            pass
        except Refusal as refusal:
            problem = refusal.problem
        except Exception:
            log.exception("A turn hit a fault")
            problem = InternalError().problem
        await turn.mend()
        if problem:
            await self.conversation.append(Failure(problem=problem))

    async def _catch_up(self, turn: Turn, wait: bool) -> bool:
        """Appends the decisions and runs that have ended. Says whether the model should react."""
        if wait and self._runs:
            # The tour's next reply was recorded after the run, however long that takes.
            patience = None if self._guide else _QUICK_RUN_SECONDS
            with suppress(Stopped):
                await turn.stoppable(asyncio.wait(self._runs.values(), timeout=patience))
        self._has_news = False
        ended = [card for card, watcher in self._runs.items() if watcher.done()]
        news: list[Decided | RunOutcome] = [
            *self.conversation.untold_decisions(),
            *(
                RunOutcome(proposal_id=card, run=self._runs.pop(card).result())
                for card in ended
                if not self._closing
            ),
        ]
        for entry in news:
            await self.conversation.append(entry)
        cards = (self.conversation.cards[entry.proposal_id] for entry in news)
        return any(card.from_model and card.state != ProposalState.SUPERSEDED for card in cards)

    async def _ask(self, turn: Turn, message: Message) -> None:
        entries = self.conversation.entries
        if self._guide:
            self._guide.admit(entries, message.text)
        picture = await asyncio.to_thread(overview, self.conversation.catalog)
        known = next(
            (
                each.workspace
                for each in reversed(entries)
                if isinstance(each, Said) and each.workspace
            ),
            None,
        )
        news = picture if picture != known else None
        await self.conversation.append(
            Said(text=message.text, attachments=message.attachments, workspace=news)
        )
        if not (model := self._guide or await self._find_model()):
            raise NoModel(hint="Choose one under Model, or use slash commands: /help lists them.")
        await turn.converse(model, self._max_steps)

    async def _run_command(self, turn: Turn, text: str) -> None:
        await self.conversation.append(Command(text=text))
        if text in ("/", "/help"):
            await self.conversation.append(
                ToolResult(call_id=None, name="help", result=help_table())
            )
        else:
            await turn.use(*await asyncio.to_thread(parse_command, self._tools, text))

    def _status(self, kind: str, **details: object) -> Json:
        frame: Json = {"type": kind, **details}
        if self._guide:
            entries = self.conversation.entries
            frame["tour"] = {
                "next": self._guide.next_line(entries),
                "over": self._guide.is_over(entries),
            }
        return frame
