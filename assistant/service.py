"""The assistant of one workspace: its open chats, and the model that they use."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from assistant import choice, model_check, operations
from assistant.chat import Chat
from assistant.choice import chosen_model
from assistant.conversation import ConversationNotFound, Listener, OpenConversation
from assistant.export import operations as export
from assistant.gate import Gate, require_person
from assistant.model import Model
from assistant.provider import chosen_provider, load_litellm
from assistant.settings import AssistantSettings
from assistant.shared_turns import ChatLease
from core.catalog.tables import now
from core.operations.definition import Caller, Context
from core.operations.registry import ENGINE_OPERATIONS, operations_in
from core.workspace import Workspace

OPERATIONS = ENGINE_OPERATIONS | operations_in(operations, choice, model_check, export)


class Assistant:
    def __init__(self, workspace: Workspace, model: Model | None = None) -> None:
        """`model` takes the place of the one that the settings or the page chose."""
        self._workspace = workspace
        self._settings = AssistantSettings()
        self._model = model
        self._chats: dict[str, Chat] = {}
        self._opening = asyncio.Lock()
        self._lease = ChatLease(workspace.catalog)

    def warm_up(self) -> None:
        if chosen_model(self._workspace, self._settings):
            threading.Thread(target=load_litellm, name="litellm import", daemon=True).start()

    @asynccontextmanager
    async def join(
        self, caller: Caller, conversation_id: str, listener: Listener
    ) -> AsyncIterator[Chat]:
        """The listener gets the conversation so far, then `ready`, then frames as they happen."""
        require_person(caller)
        async with self._opening:
            chat = self._chats.get(conversation_id) or await self._open(caller, conversation_id)
        _require_owner(chat.conversation, caller)
        try:
            await chat.admit(listener)
            try:
                yield chat
            finally:
                chat.leave(listener)
        finally:
            self._forget_if_idle(conversation_id)

    async def close(self) -> None:
        await asyncio.gather(*(chat.close() for chat in list(self._chats.values())))
        await asyncio.to_thread(self._lease.close)

    async def _open(self, caller: Caller, conversation_id: str) -> Chat:
        conversation = await asyncio.to_thread(self._load, caller, conversation_id)
        chat = self._chats[conversation_id] = Chat(
            conversation,
            Context(self._workspace, caller),
            self._find_model,
            self._settings,
            self._lease,
            on_idle=lambda: self._forget_if_idle(conversation_id),
        )
        return chat

    def _load(self, caller: Caller, conversation_id: str) -> OpenConversation:
        conversation = OpenConversation.load(self._workspace.catalog, conversation_id)
        _require_owner(conversation, caller)
        gate = Gate(Context(self._workspace, caller), conversation_id)
        for card in [each for each in conversation.pending.values() if each.expires_at <= now()]:
            expired, settled_now = gate.expire(card.id)
            if settled_now:  # or else another server decided it, and this one will follow
                conversation.note(expired)
        return conversation

    def _forget_if_idle(self, conversation_id: str) -> None:
        if (chat := self._chats.get(conversation_id)) and chat.idle:
            self._chats.pop(conversation_id).retire()

    async def _find_model(self) -> Model | None:
        return self._model or await asyncio.to_thread(
            chosen_provider, self._workspace, self._settings
        )


def _require_owner(conversation: OpenConversation, caller: Caller) -> None:
    if conversation.record.owner_id != caller.user_id:
        raise ConversationNotFound
