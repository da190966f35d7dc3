"""A stored conversation, held in memory while it is open, and whoever is watching it."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Self

from sqlalchemy import Connection, bindparam, insert, update
from sqlmodel import Session, col, select

from assistant.compaction import weight
from assistant.entries import (
    ENTRY,
    Command,
    Compacted,
    Decided,
    Entry,
    Json,
    Reply,
    RunOutcome,
    Said,
)
from assistant.frames import entry_frames, text_frame
from assistant.messages import as_sent
from assistant.usage import Usage
from core.catalog.database import Catalog, Transaction
from core.catalog.tables import Card, Conversation, ConversationEntry, Proposal, ProposalState, now
from core.errors import Problem, Refusal
from core.events import Topic
from core.restricted.withholding import without_values

Listener = Callable[[Json], None]

_TITLE_CHARACTERS = 80
_ADD_ENTRY = insert(ConversationEntry)
_ADD_CARD = insert(Proposal)
_HOLDER = select(Conversation.turn_lease).where(col(Conversation.id) == bindparam("conversation"))
_TOUCH = (
    update(Conversation)
    .where(col(Conversation.id) == bindparam("conversation"))
    .values(updated_at=bindparam("moment"), title=bindparam("heading"))
)


class ConversationNotFound(Refusal):
    """You have no conversation with that id."""

    status = 404


class ProposalNotFound(Refusal):
    """This conversation has no card with that id."""

    status = 404


class TurnLost(Exception):
    """Another server has taken over the turn."""


class Unseen(NamedTuple):
    """What the catalog has of a conversation, and memory does not."""

    record: Conversation
    cards: list[Card]
    entries: list[Entry]


def announce_move(transaction: Transaction, conversation_id: str) -> None:
    """For the other servers. This one knows the event for its own by the detail."""
    transaction.announce(Topic.CONVERSATION_MOVED, conversation_id, detail=True)


def add_card(transaction: Transaction, card: Card) -> None:
    transaction.connection().execute(_ADD_CARD, vars(card))
    transaction.announce(Topic.WORKSPACE_CHANGED)  # the canvas draws waiting cards


@dataclass
class OpenConversation:
    """What a turn needs to know of the history is kept up as it grows, so no turn rereads it."""

    catalog: Catalog
    record: Conversation
    entries: list[Entry] = field(default_factory=list)
    cards: dict[str, Card] = field(default_factory=dict)
    pending: dict[str, Card] = field(default_factory=dict)
    listeners: list[Listener] = field(default_factory=list)
    streamed: str = ""  # the reply so far, which is stored once it is whole
    usage: Usage = field(default_factory=Usage)
    turn_usage: Usage = field(default_factory=Usage)
    tokens: int = 0  # about how much of the history the model is sent
    overview: str | None = None  # the latest that the model was shown
    focus: str | None = None
    reported: set[tuple[str, int]] = field(default_factory=set)  # cards, and runs of theirs
    stored: int = 0  # how many of the entries are
    lease_id: int | None = None  # under which this server has the turn, if there are others
    _untold: dict[str, Card] = field(default_factory=dict)

    @classmethod
    def load(cls, catalog: Catalog, conversation_id: str) -> Self:
        with catalog.read() as session:
            if not (record := session.get(Conversation, conversation_id)):
                raise ConversationNotFound
            conversation = cls(catalog, record)
            _, cards, entries = conversation.unseen(session)
        for card in cards:
            conversation.note(card)
        for entry in entries:
            conversation.hold(entry)
        conversation.stored = len(entries)
        return conversation

    def unseen(self, session: Session) -> Unseen:
        ours = self.record.id
        cards = select(Proposal).where(Proposal.conversation_id == ours)
        if known := dict(self.cards):
            states = select(Proposal.id, Proposal.state).where(Proposal.conversation_id == ours)
            changed = [
                card_id
                for card_id, state in session.exec(states)
                if card_id not in known or known[card_id].state != state
            ]
            cards = cards.where(col(Proposal.id).in_(changed))
        bodies = (
            select(ConversationEntry.body)
            .where(ConversationEntry.conversation_id == ours)
            .where(ConversationEntry.position >= self.stored)
            .order_by(col(ConversationEntry.position))
        )
        rows = session.connection().execute(cards.order_by(col(Proposal.proposed_at)))
        return Unseen(
            session.get(Conversation, ours) or self.record,  # it was cleared away while empty
            [Card(**row) for row in rows.mappings()],
            [ENTRY.validate_json(body) for body in session.exec(bodies)],
        )

    def take_in(self, entries: list[Entry]) -> None:
        """Shows the entries that another server stored."""
        for entry in entries:
            self.hold(entry)
            for frame in entry_frames(entry, self.stored, self.cards):
                self.emit(frame)
            self.stored += 1

    def drop_unstored(self) -> bool:
        """Makes way for what another server will store there. Says whether there was any."""
        if not self.streamed and self.stored == len(self.entries):
            return False
        again = OpenConversation(self.catalog, self.record, listeners=self.listeners)
        for card in self.cards.values():
            again.note(card)
        for entry in self.entries[: self.stored]:
            again.hold(entry)
        vars(self).update(vars(again), stored=self.stored)
        return True

    def emit(self, frame: Json) -> None:
        for listener in tuple(self.listeners):
            listener(frame)

    def stream(self, text: str) -> None:
        if text:
            self.streamed += text
            self.emit(text_frame(text, len(self.entries)))

    def frames_so_far(self) -> Iterator[Json]:
        for position, entry in enumerate(self.entries):
            yield from entry_frames(entry, position, self.cards)
        if self.streamed:
            yield text_frame(self.streamed, len(self.entries))

    def card(self, proposal_id: str) -> Card:
        if proposal_id not in self.cards:
            raise ProposalNotFound
        return self.cards[proposal_id]

    def note(self, card: Card) -> bool:
        """Takes in a card as it has been stored: new, or settled. Says whether that is news."""
        if card.id in self.cards and (
            card.id not in self.pending or card.state == ProposalState.PENDING
        ):
            return False
        self.cards[card.id] = card
        if card.state == ProposalState.PENDING:
            self.pending[card.id] = card
        else:
            self.pending.pop(card.id, None)
            self._untold[card.id] = card
        return True

    def hold(self, entry: Entry) -> None:
        """Adds an entry that shows nobody anything. It is stored with the next, or by `flush`."""
        self.entries.append(entry)
        self.tokens += weight([entry])
        match entry:
            case Reply(usage=Usage() as used):
                self.usage += used
                self.turn_usage += used
            case Compacted():
                self.tokens, self.focus = weight(as_sent(self.entries)), None
            case Said():
                self.overview = entry.workspace or self.overview
                self.focus = entry.focus or self.focus
            case Decided():
                self._untold.pop(entry.proposal_id, None)
            case RunOutcome():
                self.reported.add((entry.proposal_id, entry.run.id))
        if isinstance(entry, Said | Command | Decided | RunOutcome):
            self.turn_usage = Usage()

    async def append(self, entry: Entry, card: Card | None = None) -> None:
        """Stores the entry, with the card that it announces, and only then shows it."""
        await self.append_from(lambda _: entry, card)

    async def append_from(
        self, make: Callable[[Session], Entry | None], card: Card | None = None
    ) -> None:
        """For an entry that is made from the catalog, in the transaction that stores it."""
        if not (entry := await asyncio.to_thread(self._store, make, card)):
            return
        self.hold(entry)
        self.streamed = ""
        if card:
            self.note(card)
        if not isinstance(entry, Reply):
            for frame in entry_frames(entry, len(self.entries) - 1, self.cards):
                self.emit(frame)

    async def flush(self) -> None:
        if self.stored < len(self.entries):
            await self.append_from(lambda _: None)

    def untold_decisions(self) -> list[Decided]:
        """Decisions wait on their cards, so that none lands between a call and its result."""
        return [
            Decided(
                proposal_id=card.id,
                summary=card.preview["summary"],
                state=card.state,
                result=without_values(card.result)
                if card.result and card.preview.get("restricted")
                else card.result,
                error=Problem(**card.error) if card.error else None,
                reason=card.reason,
                change_id=card.audit_id,
                waiting=list(self.pending),
            )
            for card in self._untold.values()
        ]

    def _store(self, make: Callable[[Session], Entry | None], card: Card | None) -> Entry | None:
        """One commit for all that is held, and with no ORM objects, which take twice as long."""
        with self.catalog.write() as transaction:
            connection, moment, new = transaction.connection(), now(), make(transaction)
            if self.lease_id:
                holder = connection.execute(_HOLDER, {"conversation": self.record.id}).scalar()
                if holder != self.lease_id:
                    raise TurnLost
                announce_move(transaction, self.record.id)
            entries = [*self.entries[self.stored :], *filter(None, [new])]
            if isinstance(new, Said | Command) or not self.stored:
                self._touch(connection, moment, new)
            ours = {"conversation_id": self.record.id, "at": moment}
            rows = [
                {**ours, "position": position, "body": entry.model_dump_json()}
                for position, entry in enumerate(entries, self.stored)
            ]
            connection.execute(_ADD_ENTRY, rows)
            if card:
                add_card(transaction, card)
        self.stored += len(entries)
        return new

    def _touch(self, connection: Connection, moment: datetime, new: Entry | None) -> None:
        record = self.record
        if not record.title and isinstance(new, Said | Command):
            record.title = " ".join(new.text.split())[:_TITLE_CHARACTERS]
        touched = {"conversation": record.id, "moment": moment, "heading": record.title}
        if not connection.execute(_TOUCH, touched).rowcount:  # it was cleared away while empty
            connection.execute(insert(Conversation), record.model_dump() | {"updated_at": moment})
