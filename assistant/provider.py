"""A model behind litellm."""

import asyncio
import codecs
import os
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from uuid import uuid4

from assistant import model as errors
from assistant.choice import ModelChoice
from assistant.entries import Entry, Json, Reply, ToolCall
from assistant.messages import to_messages, tool_schemas
from core.errors import Refusal

_REPLY_EXTRAS = (
    "thinking_blocks",
    "reasoning_content",
    "reasoning_items",
    "provider_specific_fields",
)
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
    return litellm


@dataclass(frozen=True)
class Provider:
    choice: ModelChoice
    seconds: float

    async def reply(self, history: Sequence[Entry], on_text: Callable[[str], None]) -> Reply:
        litellm = await asyncio.to_thread(load_litellm)
        messages, draft = to_messages(history, self.choice.model), _Draft()
        try:
            async with asyncio.timeout(self.seconds) as silence:
                stream = await litellm.acompletion(
                    model=self.choice.model,
                    api_base=self.choice.api_base,
                    api_key=self.choice.api_key,
                    messages=messages,
                    tools=tool_schemas(),
                    stream=True,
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
            raise self._explain(litellm, error, started=bool(draft.chunks)) from error
        # For some providers litellm reports "stop" when the connection merely closed.
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise errors.ModelStreamCut(hint=_AGAIN)
        return draft.finish(litellm, self.choice.model)

    def _explain(self, litellm: Any, error: Exception, started: bool) -> Refusal:
        cause = getattr(error, "original_exception", None) or error
        status = getattr(cause, "status_code", None)
        if isinstance(cause, TimeoutError | litellm.Timeout):
            return errors.ModelTimedOut(
                f"The model was silent for {self.seconds:g} seconds.",
                hint=f"{_AGAIN} For a slow model, raise SLUICEGATE_MODEL_SECONDS.",
            )
        if isinstance(cause, litellm.ContextWindowExceededError):
            return errors.ConversationTooLong(hint="Start a new conversation.")
        # litellm reports a missing OpenAI or Gemini key as a fault of the provider's.
        if status in (401, 403) or re.search(r"Missing (credentials|\w+ API key)", str(cause)):
            return errors.ModelKeyRefused(
                hint="Enter a valid key under Model, or set the provider's variable and restart."
            )
        if status == 429:
            return errors.ModelRateLimited(hint=f"Wait a moment. {_AGAIN}")
        if started:
            return errors.ModelStreamCut(hint=_AGAIN)
        detail = self._without_secrets(str(cause).partition("\nTraceback")[0])[:500]
        if status and 400 <= status < 500:
            return errors.ModelRequestRefused(
                f"The provider refused the request: {detail}",
                hint=f"Check the model's name, `{self.choice.model}`, and that it can call tools.",
            )
        return errors.ModelUnavailable(
            f"The model could not be reached: {detail}",
            hint=f"Check the endpoint and the provider's status. {_AGAIN}",
        )

    def _without_secrets(self, text: str) -> str:
        keys = [value for name, value in os.environ.items() if name.endswith("_KEY")]
        for key in filter(None, (self.choice.api_key, *keys)):
            text = text.replace(key, "[key]") if len(key) > 7 else text
        return re.sub(r"\bkey=[^&\s]+", "key=[key]", text)


def _utf16_decoder() -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder("utf-16-le")("replace")


@dataclass
class _DraftCall:
    id: str
    name: str = ""
    arguments: str = ""
    extras: Json = field(default_factory=dict)


@dataclass
class _Draft:
    """A reply as it streams in."""

    chunks: list[Any] = field(default_factory=list)
    text: str = ""
    calls: list[_DraftCall] = field(default_factory=list)
    open_calls: dict[int, _DraftCall] = field(default_factory=dict)
    # JSON lets a provider split an emoji's two halves between chunks.
    decoder: codecs.IncrementalDecoder = field(default_factory=_utf16_decoder)
    has_extras: bool = False
    cut_off: bool = False

    def add(self, chunk: Any) -> str:
        self.chunks.append(chunk)
        if not chunk.choices:
            return ""
        delta = chunk.choices[0].delta
        self.cut_off |= chunk.choices[0].finish_reason in ("length", "content_filter")
        self.has_extras |= any(getattr(delta, name, None) for name in _REPLY_EXTRAS)
        for part in delta.tool_calls or ():
            call = self.open_calls.get(part.index)
            # Some providers give every call the index 0, so it is a new id that starts a new call.
            if call is None or (part.id and part.id != call.id):
                call = self.open_calls[part.index] = _DraftCall(part.id or "")
                self.calls.append(call)
            call.name = part.function.name or call.name
            call.arguments += part.function.arguments or ""
            if signed := getattr(part, "provider_specific_fields", None):
                call.extras["provider_specific_fields"] = signed
        text = self.decoder.decode((delta.content or "").encode("utf-16-le", "surrogatepass"))
        self.text += text
        return text

    def finish(self, litellm: Any, model: str) -> Reply:
        extras = {}
        if self.has_extras:
            whole = litellm.stream_chunk_builder(self.chunks).choices[0].message.model_dump()
            extras = {name: whole[name] for name in _REPLY_EXTRAS if whole.get(name)}
        calls: dict[str, ToolCall] = {}
        for call in self.calls:
            call_id = call.id if call.id and call.id not in calls else f"call_{uuid4().hex[:24]}"
            arguments = _utf16_decoder().decode(
                (call.arguments or "{}").encode("utf-16-le", "surrogatepass"), final=True
            )
            calls[call_id] = ToolCall(
                id=call_id, name=call.name, arguments=arguments, extras=call.extras
            )
        return Reply(
            text=self.text,
            calls=list(calls.values()),
            cut_off=self.cut_off,
            model=model,
            extras=extras,
        )
