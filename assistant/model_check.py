"""Trying the chosen model."""

import asyncio
import time

from pydantic import BaseModel

from assistant.entries import Said
from assistant.model import NoModel
from assistant.provider import chosen_provider, load_litellm
from assistant.settings import AssistantSettings
from core.catalog.tables import Role
from core.names import Nothing
from core.operations.definition import Context, read
from prompts import render


class ModelAnswered(BaseModel):
    model: str
    seconds: float


@read(chat=False, agents=False, role=Role.ADMIN)
async def test_model(context: Context, arguments: Nothing) -> ModelAnswered:
    """Send the chosen model one short message, with the assistant's instructions and tools and
    nothing of the workspace. It fails as a chat would."""
    provider = await asyncio.to_thread(chosen_provider, context.workspace, AssistantSettings())
    if not provider:
        raise NoModel
    await asyncio.to_thread(load_litellm)
    started = time.monotonic()
    await provider.reply([Said(text=render("model_check"))], lambda _: None)
    return ModelAnswered(model=provider.choice.model, seconds=round(time.monotonic() - started, 1))
