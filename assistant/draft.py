"""A reply as it streams in from litellm."""

import codecs
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from assistant.entries import Json, Reply, ToolCall
from assistant.usage import Usage

_REPLY_EXTRAS = (
    "thinking_blocks",
    "reasoning_content",
    "reasoning_items",
    "provider_specific_fields",
)


def _utf16_decoder() -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder("utf-16-le")("replace")


@dataclass
class _DraftCall:
    id: str
    name: str = ""
    arguments: str = ""
    extras: Json = field(default_factory=dict)


@dataclass
class Draft:
    chunks: list[Any] = field(default_factory=list)
    text: str = ""
    calls: list[_DraftCall] = field(default_factory=list)
    open_calls: dict[int, _DraftCall] = field(default_factory=dict)
    # JSON lets a provider split an emoji's two halves between chunks.
    decoder: codecs.IncrementalDecoder = field(default_factory=_utf16_decoder)
    has_extras: bool = False
    cut_off: bool = False
    usage: Usage | None = None

    def add(self, chunk: Any) -> str:
        self.chunks.append(chunk)
        if used := getattr(chunk, "usage", None):
            self.usage = Usage(
                input_tokens=used.prompt_tokens,
                cached_tokens=getattr(used.prompt_tokens_details, "cached_tokens", 0) or 0,
                output_tokens=used.completion_tokens,
                cost=getattr(used, "cost", None),  # litellm prices it, where its table can
            )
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
            usage=self.usage,
        )
