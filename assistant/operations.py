"""Starting and listing conversations."""

import secrets
from datetime import datetime

from pydantic import BaseModel, Field
from sqlmodel import col, select

from assistant.tour.guide import free_pipeline_name
from assistant.tour.shop import has_shop
from core.catalog.database import Transaction
from core.catalog.tables import Conversation
from core.errors import Refusal
from core.names import Strict
from core.operations.definition import Context, change, read
from core.operations.plan import Effect, Plan, Preview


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
        transaction.add(conversation)
        return Opened(id=conversation.id)


@change(chat=False, agents=False)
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
