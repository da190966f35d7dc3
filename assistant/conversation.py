"""A stored conversation, held in memory while it is open, and whoever is watching it."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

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
from assistant.gate import ProposalNotFound
from assistant.messages import as_sent
from assistant.usage import Usage
from core.catalog.database import Catalog
from core.catalog.tables import Conversation, ConversationEntry, Proposal, ProposalState, now
from core.errors import Problem, Refusal
from core.events import Topic
from core.restricted.withholding import without_values

Listener = Callable[[Json], None]

_TITLE_CHARACTERS = 80
_ADD_ENTRY = insert(ConversationEntry)
_ADD_CARD = insert(Proposal)
_TOUCH = (
    update(Conversation)
    .where(col(Conversation.id) == bindparam("conversation"))
    .values(updated_at=bindparam("moment"), title=bindparam("heading"))
)


class ConversationNotFound(Refusal):
    """You have no conversation with that id."""

    status = 404


@dataclass
class OpenConversation:
    """What a turn needs to know of the history is kept up as it grows, so no turn rereads it."""

    catalog: Catalog
    record: Conversation
    entries: list[Entry] = field(default_factory=list)
    cards: dict[str, Proposal] = field(default_factory=dict)
    pending: dict[str, Proposal] = field(default_factory=dict)
    listeners: list[Listener] = field(default_factory=list)
    streamed: str = ""  # the reply so far, which is stored once it is whole
    usage: Usage = field(default_factory=Usage)
    turn_usage: Usage = field(default_factory=Usage)
    tokens: int = 0  # about how much of the history the model is sent
    overview: str | None = None  # the latest that the model was shown
    focus: str | None = None
    _untold: dict[str, Proposal] = field(default_factory=dict)
    _stored: int = 0

    @classmethod
    def load(cls, catalog: Catalog, conversation_id: str) -> Self:
        with catalog.read() as session:
            if not (record := session.get(Conversation, conversation_id)):
                raise ConversationNotFound
            conversation = cls(catalog, record)
            cards = select(Proposal).where(Proposal.conversation_id == record.id)
            for card in session.exec(cards.order_by(col(Proposal.proposed_at))):
                conversation.note(card)
            for body in session.exec(
                select(ConversationEntry.body)
                .where(ConversationEntry.conversation_id == record.id)
                .order_by(col(ConversationEntry.position))
            ):
                conversation.hold(ENTRY.validate_json(body))
        conversation._stored = len(conversation.entries)
        return conversation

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

    def card(self, proposal_id: str) -> Proposal:
        if proposal_id not in self.cards:
            raise ProposalNotFound
        return self.cards[proposal_id]

    def note(self, card: Proposal) -> None:
        """Takes in a card as it has been stored: new, or settled."""
        self.cards[card.id] = card
        if card.state == ProposalState.PENDING:
            self.pending[card.id] = card
        else:
            self.pending.pop(card.id, None)
            self._untold[card.id] = card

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
        if isinstance(entry, Said | Command | Decided | RunOutcome):
            self.turn_usage = Usage()

    async def append(self, entry: Entry, card: Proposal | None = None) -> None:
        """Stores the entry, with the card that it announces, and only then shows it."""
        await self.append_from(lambda _: entry, card)

    async def append_from(
        self, make: Callable[[Session], Entry | None], card: Proposal | None = None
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
        if self._stored < len(self.entries):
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

    def _store(
        self, make: Callable[[Session], Entry | None], card: Proposal | None
    ) -> Entry | None:
        """One commit for all that is held, and with no ORM objects, which take twice as long."""
        with self.catalog.write() as transaction:
            connection, moment, new = transaction.connection(), now(), make(transaction)
            entries = [*self.entries[self._stored :], *filter(None, [new])]
            if isinstance(new, Said | Command) or not self._stored:
                self._touch(connection, moment, new)
            ours = {"conversation_id": self.record.id, "at": moment}
            rows = [
                {**ours, "position": position, "body": entry.model_dump_json()}
                for position, entry in enumerate(entries, self._stored)
            ]
            connection.execute(_ADD_ENTRY, rows)
            if card:
                connection.execute(_ADD_CARD, card.model_dump())
                transaction.announce(Topic.WORKSPACE_CHANGED)  # the canvas draws waiting cards
        self._stored += len(entries)
        return new

    def _touch(self, connection: Connection, moment: datetime, new: Entry | None) -> None:
        record = self.record
        if not record.title and isinstance(new, Said | Command):
            record.title = " ".join(new.text.split())[:_TITLE_CHARACTERS]
        touched = {"conversation": record.id, "moment": moment, "heading": record.title}
        if not connection.execute(_TOUCH, touched).rowcount:  # it was cleared away while empty
            connection.execute(insert(Conversation), record.model_dump() | {"updated_at": moment})
