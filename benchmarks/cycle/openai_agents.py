"""OpenAI Agents: `needs_approval`. The paused run is stored, and resumed from memory."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from agents import Agent, Model, ModelResponse, Runner, Usage, function_tool, set_tracing_disabled
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputMessage,
    ResponseOutputText,
)

from benchmarks.cycle.trial import DATASET, REPLY, TOOL, Peer


class _Instant(Model):
    def __init__(self, trial: Peer) -> None:
        self._trial = trial

    async def get_response(self, *_: Any, **request: Any) -> ModelResponse:
        self._trial.messages_seen = len(request["input"])
        if request["input"][-1].get("type") == "function_call_output":
            text = ResponseOutputText(type="output_text", text=REPLY, annotations=[])
            output = ResponseOutputMessage(
                id="reply", type="message", role="assistant", status="completed", content=[text]
            )
        else:
            arguments = json.dumps({"name": DATASET, "description": self._trial.asked})
            output = ResponseFunctionToolCall(
                type="function_call", call_id="call", name=TOOL, arguments=arguments
            )
        return ModelResponse(output=[output], usage=Usage(), response_id=None)

    def stream_response(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("the cycle does not stream")


class Cycle(Peer):
    packages = ("openai-agents",)

    def set_up(self) -> None:
        super().set_up()
        set_tracing_disabled(True)

        @function_tool(needs_approval=True)
        async def describe_dataset(name: str, description: str) -> str:
            return self.describe(name, description)

        self.agent = Agent(name="assistant", model=_Instant(self), tools=[describe_dataset])

    @asynccontextmanager
    async def conversation(self, earlier: list[tuple[str, str]]) -> AsyncIterator[Any]:
        yield [{"role": role, "content": text} for role, text in earlier]

    async def propose(self, conversation: Any) -> Any:
        message = {"role": "user", "content": self.asked}
        self.store(self.asked)
        state = (await Runner.run(self.agent, [*conversation, message])).to_state()
        self.store(state.to_string())
        return state

    async def confirm(self, conversation: Any, waiting: Any) -> None:
        waiting.approve(waiting.get_interruptions()[0])
        done = await Runner.run(self.agent, waiting)
        self.store(json.dumps(done.to_input_list()[len(conversation) :]))

    def stored_reply(self, conversation: Any) -> str:
        return str(json.loads(self.last_stored())[-1]["content"][0]["text"])
