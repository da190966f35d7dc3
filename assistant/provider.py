"""A model behind litellm."""

import asyncio
import os
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from assistant import model as errors
from assistant.choice import ModelChoice, chosen_model, stored_choice
from assistant.draft import Draft
from assistant.entries import Entry, Reply
from assistant.masking import MASK, Masker
from assistant.messages import to_messages
from assistant.settings import AssistantSettings
from assistant.toolbox import tool_schemas
from core.errors import Refusal
from core.workspace import Workspace

_AGAIN = "Send your message again: the conversation is intact."


@cache
def load_litellm() -> Any:
    """The import takes seconds, so it is kept out of start-up and off the event loop."""
    # Without these, the import fetches files from GitHub and loads any .env that it finds.
    os.environ["LITELLM_OFFLINE_MODE"] = "true"
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier")  # about litellm's own types
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True  # it counts tokens where a provider does not
    return litellm


@dataclass(frozen=True)
class Provider:
    choice: ModelChoice
    seconds: float
    other_keys: tuple[str | None, ...] = field(default=(), repr=False)

    async def reply(self, history: Sequence[Entry], on_text: Callable[[str], None]) -> Reply:
        mask, draft = Masker((self.choice.api_key, *self.other_keys)), Draft()
        litellm, messages = await asyncio.to_thread(
            lambda: (load_litellm(), to_messages(history, self.choice.model, mask))
        )
        try:
            async with asyncio.timeout(self.seconds) as silence:
                stream = await litellm.acompletion(
                    model=self.choice.model,
                    api_base=self.choice.api_base,
                    api_key=self.choice.api_key,
                    messages=messages,
                    tools=tool_schemas(),
                    stream=True,
                    stream_options={"include_usage": True},
                    # Marks the instructions and the last message for Claude. Others need no mark.
                    enable_prompt_caching=True,
                    timeout=self.seconds,
                    max_retries=0,
                )
                try:
                    async for chunk in stream:
                        silence.reschedule(asyncio.get_running_loop().time() + self.seconds)
                        on_text(draft.add(chunk))
                finally:
                    await stream.aclose()
        except Exception as error:
            raise self._explain(litellm, error, mask, started=bool(draft.chunks)) from error
        # For some providers litellm reports "stop" when the connection merely closed.
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise errors.ModelStreamCut(hint=_AGAIN)
        return draft.finish(litellm, self.choice.model)

    def _explain(self, litellm: Any, error: Exception, mask: Masker, started: bool) -> Refusal:
        cause = getattr(error, "original_exception", None) or error
        status = getattr(cause, "status_code", None)
        if isinstance(cause, TimeoutError | litellm.Timeout):
            return errors.ModelTimedOut(
                f"The model was silent for {self.seconds:g} seconds.",
                hint=f"{_AGAIN} For a slow model, raise SLUICEGATE_MODEL_SECONDS.",
            )
        if isinstance(cause, litellm.ContextWindowExceededError) or status == 413:
            return errors.ConversationTooLong(
                hint="Send less at once, or start a new conversation."
            )
        # litellm reports a missing OpenAI or Gemini key as a fault of the provider's.
        if status in (401, 403) or re.search(r"Missing (credentials|\w+ API key)", str(cause)):
            return errors.ModelKeyRefused(
                hint="Enter a valid key under Model, or set the provider's variable and restart."
            )
        if status == 429:
            return errors.ModelRateLimited(hint=f"Wait a moment. {_AGAIN}")
        if started:
            return errors.ModelStreamCut(hint=_AGAIN)
        detail = mask(str(cause).partition("\nTraceback")[0])
        detail = re.sub(r"\bkey=[^&\s]+", f"key={MASK}", detail)[:500]
        if status and 400 <= status < 500:
            return errors.ModelRequestRefused(
                f"The provider refused the request: {detail}",
                hint=f"Check the model's name, `{self.choice.model}`, and that it can call tools.",
            )
        return errors.ModelUnavailable(
            f"The model could not be reached: {detail}",
            hint=f"Check the endpoint and the provider's status. {_AGAIN}",
        )


def chosen_provider(workspace: Workspace, settings: AssistantSettings) -> Provider | None:
    if not (chosen := chosen_model(workspace, settings)):
        return None
    stored = stored_choice(workspace)  # its key is still held when the settings override
    return Provider(chosen, settings.model_seconds, (stored.api_key,) if stored else ())
