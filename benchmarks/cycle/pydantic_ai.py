"""Pydantic AI: `requires_approval`. Only new messages are stored, and none is read back."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage

from benchmarks.cycle.trial import DATASET, REPLY, TOOL, Peer


class Cycle(Peer):
    packages = ("pydantic-ai-slim",)

    def set_up(self) -> None:
        super().set_up()
        self.agent = Agent(FunctionModel(self._model), output_type=[str, DeferredToolRequests])

        @self.agent.tool_plain(requires_approval=True)
        async def describe_dataset(name: str, description: str) -> str:
            return self.describe(name, description)

    async def _model(self, messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
        self.messages_seen = len(messages)
        usage = RequestUsage(input_tokens=1, output_tokens=1)  # or it estimates from the history
        if isinstance(messages[-1].parts[-1], ToolReturnPart):
            return ModelResponse([TextPart(REPLY)], usage=usage)
        call = ToolCallPart(TOOL, {"name": DATASET, "description": self.asked})
        return ModelResponse([call], usage=usage)

    @asynccontextmanager
    async def conversation(self, earlier: list[tuple[str, str]]) -> AsyncIterator[Any]:
        yield [
            ModelRequest([UserPromptPart(text)])
            if role == "user"
            else ModelResponse([TextPart(text)])
            for role, text in earlier
        ]

    async def propose(self, conversation: Any) -> Any:
        self.store(self.asked)
        paused = await self.agent.run(self.asked, message_history=conversation)
        self.store(paused.new_messages_json())
        return paused

    async def confirm(self, conversation: Any, waiting: Any) -> None:
        approved = DeferredToolResults(approvals={waiting.output.approvals[0].tool_call_id: True})
        done = await self.agent.run(
            message_history=waiting.all_messages(), deferred_tool_results=approved
        )
        self.store(done.new_messages_json())

    def stored_reply(self, conversation: Any) -> str:
        return str(ModelMessagesTypeAdapter.validate_json(self.last_stored())[-1].parts[-1].content)
