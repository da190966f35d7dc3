"""A conversation that several servers have open. One has the turn, and the others follow.

The conversation's row names the lease of the server that has the turn. Only that server can
append, and another takes the turn from it once the lease has ended.
"""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from sqlalchemy.exc import OperationalError
from sqlmodel import col, update

from assistant.conversation import OpenConversation, Unseen, announce_move
from assistant.turns import AGAIN_SECONDS, Turns
from core.catalog.database import Catalog, Lease
from core.catalog.tables import Card, Conversation
from core.events import Event, Events, Topic

log = logging.getLogger(__name__)


class ChatLease:
    """One for all of a server's turns. It is taken on first use, and again once it is lost."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._stack, self._lock = catalog, ExitStack(), threading.Lock()
        self._lease: Lease | None = None
        self._looks: dict[int, asyncio.Task[bool]] = {}

    def catalog(self) -> Catalog:
        with self._lock:
            if not self._lease or self._lease.is_lost:
                self._stack.close()
                self._lease = self._stack.enter_context(self._catalog.leased(may_lead=False))
            return self._lease.catalog

    def has_id(self, lease_id: int) -> bool:
        return self._lease is not None and self._lease.catalog.lease_id == lease_id

    async def ends_soon(self, other: int) -> bool:
        """Nothing announces a lease's end. All the chats that wait on one share each look at it."""
        if other not in self._looks:
            self._looks[other] = asyncio.create_task(self._look(other))
        return await asyncio.shield(self._looks[other])

    async def _look(self, other: int) -> bool:
        def has_ended() -> bool:
            with suppress(OperationalError), self._catalog.read() as session:
                return self._catalog.has_ended(session, other)
            return False

        try:
            await asyncio.sleep(AGAIN_SECONDS)
            return await asyncio.to_thread(has_ended)
        finally:
            del self._looks[other]

    def close(self) -> None:
        with self._lock:
            self._stack.close()


@dataclass(frozen=True)
class Reactions:
    """What the chat does about that which happened on other servers."""

    to_cards: Callable[[list[Card]], None]
    to_turn_end: Callable[[], None]
    to_stop: Callable[[], None]
    to_anything: Callable[[], None]


class SharedTurns(Turns):
    def __init__(
        self, conversation: OpenConversation, events: Events, lease: ChatLease, react: Reactions
    ) -> None:
        self._conversation, self._lease, self._react = conversation, lease, react
        self._catalog, self._id = conversation.catalog, conversation.record.id
        self._ours = update(Conversation).where(col(Conversation.id) == self._id)
        self._move = Event(Topic.CONVERSATION_MOVED, self._id)
        self._lock = asyncio.Lock()  # so that what was read is not taken in after a later write
        self._moved, self._followed = asyncio.Event(), asyncio.Event()
        self._taken_elsewhere = asyncio.Event()
        self._loop, self._stack = asyncio.get_running_loop(), ExitStack()
        self._stack.enter_context(events.listening(self._notice))
        self._stack.callback(asyncio.create_task(self._keep_following()).cancel)
        self._stack.callback(asyncio.create_task(self._watch_holder()).cancel)
        self._stack.callback(self._followed.set)

    async def follow(self) -> None:
        async with self._lock:
            await self._follow()

    async def take(self, is_wanted: Callable[[], bool]) -> bool:
        while is_wanted():
            try:
                async with self._lock:
                    await self._follow()
                    is_free = self.is_abandoned or not self.is_taken
                    if is_free and is_wanted() and await asyncio.to_thread(self._claim):
                        self.is_taken = True
                        self._taken_elsewhere.clear()
                        return True
            except OperationalError:
                await asyncio.sleep(AGAIN_SECONDS)
                continue
            if not is_free and is_wanted():
                self._followed.clear()
                await self._followed.wait()
        return False

    async def end(self) -> bool:
        async with self._lock:
            try:
                was_ours = await asyncio.to_thread(self._release)
                self.is_taken, self.is_abandoned = not was_ours, False
            except OperationalError:
                was_ours = self.is_abandoned = True
            self._conversation.lease_id = None
            if self._conversation.drop_unstored() or self.is_taken:
                self._moved.set()
            return was_ours

    async def ask_to_stop(self) -> None:
        async with self._lock:
            if self._conversation.lease_id:
                self._react.to_stop()
            else:
                await asyncio.to_thread(self._ask_to_stop)

    def close(self) -> None:
        self._stack.close()

    def _notice(self, event: Event) -> None:
        is_ours = event.detail is not None
        if event.covers(self._move) and not (is_ours or self._loop.is_closed()):
            self._loop.call_soon_threadsafe(self._moved.set)

    async def _watch_holder(self) -> None:
        while await self._taken_elsewhere.wait():
            if (holder := self._conversation.record.turn_lease) is None:
                self._taken_elsewhere.clear()
            elif await self._lease.ends_soon(holder):
                self._moved.set()

    async def _keep_following(self) -> None:
        while await self._moved.wait():
            self._moved.clear()
            try:
                await self.follow()
            except Exception as error:
                if not isinstance(error, OperationalError):
                    log.exception("A conversation could not be followed")
                await asyncio.sleep(AGAIN_SECONDS)
                self._moved.set()

    async def _follow(self) -> None:
        conversation = self._conversation
        unseen, is_abandoned = await asyncio.to_thread(self._read)
        record, seen = unseen.record, conversation.record
        if conversation.lease_id:
            self._react.to_cards(unseen.cards)
            if record.stop_asked or record.turn_lease != conversation.lease_id:
                self._react.to_stop()
            return
        conversation.record = record
        self.is_taken, self.is_abandoned = record.turn_lease is not None, is_abandoned
        self._react.to_cards(unseen.cards)
        ended = max(record.turn_ended_at - len(conversation.entries), 0)
        conversation.take_in(unseen.entries[:ended])
        for _ in range(record.turns - seen.turns):
            self._react.to_turn_end()
        conversation.take_in(unseen.entries[ended:])
        if self.is_taken:
            self._taken_elsewhere.set()
        self._followed.set()
        self._react.to_anything()

    def _read(self) -> tuple[Unseen, bool]:
        with self._catalog.read() as session:
            unseen = self._conversation.unseen(session)
            if (holder := unseen.record.turn_lease) is None:
                return unseen, False
            return unseen, self._lease.has_id(holder) or self._catalog.has_ended(session, holder)

    def _claim(self) -> bool:
        """It holds only if nothing has happened since the conversation was last followed."""
        conversation, leased = self._conversation, self._lease.catalog()
        seen = conversation.record
        with leased.write() as transaction:
            record = transaction.get(Conversation, self._id) or Conversation(**seen.model_dump())
            if (record.turns, record.turn_lease) != (seen.turns, seen.turn_lease) or (
                self.is_abandoned and conversation.unseen(transaction).entries
            ):
                return False
            record.turn_lease, record.stop_asked = leased.lease_id, False
            transaction.add(record)
            announce_move(transaction, self._id)
        conversation.record, conversation.lease_id = record, leased.lease_id
        return True

    def _release(self) -> bool:
        conversation = self._conversation
        ended = {
            "turn_lease": None,
            "turns": conversation.record.turns + 1,
            "turn_ended_at": conversation.stored,
        }
        with self._catalog.write() as transaction:
            held = self._ours.where(col(Conversation.turn_lease) == conversation.lease_id)
            if not transaction.exec(held.values(ended)).rowcount:
                return False
            announce_move(transaction, self._id)
        conversation.record.sqlmodel_update(ended)
        return True

    def _ask_to_stop(self) -> None:
        with self._catalog.write() as transaction:
            transaction.exec(self._ours.values(stop_asked=True))
            announce_move(transaction, self._id)
