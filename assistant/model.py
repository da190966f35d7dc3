"""What the loop needs from a model, and the ways in which one fails."""

from collections.abc import Callable, Sequence
from typing import Protocol

from assistant.entries import Entry, Reply
from core.errors import Refusal


class Model(Protocol):
    async def reply(self, history: Sequence[Entry], on_text: Callable[[str], None]) -> Reply:
        """The next reply. Its text is passed to `on_text` piece by piece as it arrives."""


class NoModel(Refusal):
    """No model is chosen, so nothing was sent anywhere."""


class ModelKeyRefused(Refusal):
    """The model's provider refused the API key, or there is none."""


class ModelRateLimited(Refusal):
    """The model's provider is limiting requests, or the account is out of credit."""


class ModelTimedOut(Refusal):
    """The model did not answer in time."""


class ModelStreamCut(Refusal):
    """The model's reply broke off. No tool call in it was run."""


class ModelUnavailable(Refusal):
    """The model's provider could not be reached, or had a fault."""


class ModelRequestRefused(Refusal):
    """The model's provider refused the request."""


class ConversationTooLong(Refusal):
    """The conversation no longer fits the model's context window."""
