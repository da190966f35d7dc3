"""A stored conversation, held in memory while it is open, and whoever is watching it."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Self

from sqlalchemy import bindparam, insert, update
from sqlmodel import col, select

from assistant.entries import ENTRY, Command, Decided, Entry, Json, Reply, Said
from assistant.frames import entry_frames, text_frame
from core.catalog.database import Catalog
from core.catalog.tables import Conversation, ConversationEntry, Proposal, ProposalState, now
from core.errors import Refusal

Listener = Callable[[Json], None]

_TITLE_CHARACTERS = 80
_ADD_ENTRY = insert(ConversationEntry)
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
    catalog: Catalog
    record: Conversation
    entries: list[Entry]
    cards: dict[str, Proposal]
    listeners: list[Listener] = field(default_factory=list)
    streamed: str = ""  # the reply so far, which is stored once it is whole

    @classmethod
    def load(cls, catalog: Catalog, conversation_id: str) -> Self:
        with catalog.read() as session:
            if not (record := session.get(Conversation, conversation_id)):
                raise ConversationNotFound
            bodies = session.exec(
                select(ConversationEntry.body)
                .where(ConversationEntry.conversation_id == record.id)
                .order_by(col(ConversationEntry.position))
            )
            entries = [ENTRY.validate_json(body) for body in bodies]
            cards = session.exec(select(Proposal).where(Proposal.conversation_id == record.id))
            return cls(catalog, record, entries, {card.id: card for card in cards})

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

    async def append(self, entry: Entry, card: Proposal | None = None) -> None:
        """Stores the entry, with the card that it announces, and only then shows it."""
        if not self.record.title and isinstance(entry, Said | Command):
            self.record.title = " ".join(entry.text.split())[:_TITLE_CHARACTERS]
        await asyncio.to_thread(self._store, entry, card)
        self.entries.append(entry)
        self.streamed = ""
        if card:
            self.cards[card.id] = card
        if not isinstance(entry, Reply):
            for frame in entry_frames(entry, len(self.entries) - 1, self.cards):
                self.emit(frame)

    def untold_decisions(self) -> list[Decided]:
        """Decisions wait on their cards, so that none lands between a call and its result."""
        told = {entry.proposal_id for entry in self.entries if isinstance(entry, Decided)}
        return [
            Decided(
                proposal_id=card.id,
                summary=card.preview["summary"],
                **card.model_dump(include={"state", "result", "error", "reason"}),
            )
            for card in self.cards.values()
            if card.state != ProposalState.PENDING and card.id not in told
        ]

    def _store(self, entry: Entry, card: Proposal | None) -> None:
        moment, ours = now(), self.record.id
        row = {"conversation_id": ours, "position": len(self.entries), "at": moment}
        with self.catalog.write() as transaction:
            connection = transaction.connection()
            connection.execute(_ADD_ENTRY, {**row, "body": entry.model_dump_json()})
            if isinstance(entry, Said | Command):
                touched = {"conversation": ours, "moment": moment, "heading": self.record.title}
                connection.execute(_TOUCH, touched)
            if card:
                transaction.add(card)
