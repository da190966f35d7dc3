"""Starting and listing conversations."""

import secrets
from datetime import datetime, timedelta

from pydantic import BaseModel, Field
from sqlmodel import col, delete, or_, select

from assistant.tour.guide import free_pipeline_name
from assistant.tour.shop import has_shop
from core.catalog.database import Transaction
from core.catalog.tables import Conversation, ConversationEntry, Role, now
from core.errors import Refusal
from core.names import Strict
from core.operations.definition import Context, change, read
from core.operations.plan import Effect, Plan, Preview

EMPTY_LIFETIME = timedelta(days=1)
MAX_EMPTY = 100


class TourUnavailable(Refusal):
    """The tour needs the sample shop, which `sluicegate demo` loads."""

    status = 409


class Opening(Strict):
    tour: bool = Field(False, description="Replay the guided tour in this conversation.")


class Opened(BaseModel):
    id: str


class Open(Effect, frozen=True):
    owner_id: int
    tour: bool

    def apply(self, transaction: Transaction) -> Opened:
        conversation = Conversation(id=secrets.token_hex(12), owner_id=self.owner_id)
        if self.tour:
            if not has_shop(transaction):
                raise TourUnavailable
            conversation.title = "Guided tour"
            conversation.tour_pipeline = free_pipeline_name(transaction)
        self._drop_unused(transaction)
        transaction.add(conversation)
        return Opened(id=conversation.id)

    def _drop_unused(self, transaction: Transaction) -> None:
        """Each visit to the page starts one. The recent stay: someone may be about to talk."""
        said = select(ConversationEntry).where(ConversationEntry.conversation_id == Conversation.id)
        empty = (col(Conversation.owner_id) == self.owner_id, ~said.exists())
        started = col(Conversation.updated_at)
        newest = select(Conversation.id).where(*empty).order_by(started.desc()).limit(MAX_EMPTY - 1)
        unused = or_(
            started < now() - EMPTY_LIFETIME, col(Conversation.id).not_in(newest.correlate(None))
        )
        at_rest = col(Conversation.turn_lease).is_(None)
        transaction.exec(delete(Conversation).where(*empty, unused, at_rest))


@change(chat=False, agents=False, role=Role.VIEWER)
def create_conversation(context: Context, arguments: Opening) -> Plan[Open]:
    """Start a conversation, to talk in at `/ws/chat/<id>`."""
    effect = Open(owner_id=context.caller.user_id, tour=arguments.tour)
    return Plan[Open](preview=Preview(summary="Start a conversation"), effect=effect)


class Latest(Strict):
    limit: int = Field(50, ge=1, le=1000)


class ConversationSummary(BaseModel):
    id: str
    title: str
    updated_at: datetime


class ConversationList(BaseModel):
    conversations: list[ConversationSummary]
    tour_available: bool


@read(chat=False, agents=False)
def list_conversations(context: Context, arguments: Latest) -> ConversationList:
    """Your conversations in which something was said, most recent first."""
    ours = (Conversation.owner_id == context.caller.user_id, Conversation.title != "")
    newest = select(Conversation).where(*ours).order_by(col(Conversation.updated_at).desc())
    with context.workspace.catalog.read() as session:
        found = session.exec(newest.limit(arguments.limit))
        return ConversationList(
            conversations=[ConversationSummary(**vars(each)) for each in found],
            tour_available=has_shop(session),
        )
