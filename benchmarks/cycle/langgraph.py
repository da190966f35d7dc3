"""LangGraph: a bare graph with `interrupt`, its SQLite checkpointer, and dicts as messages."""

import operator
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypedDict
from uuid import uuid4

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from benchmarks.cycle.trial import DATASET, REPLY, Peer


class State(TypedDict):
    messages: Annotated[list[dict[str, Any]], operator.add]


class Cycle(Peer):
    packages = ("langgraph", "langgraph-checkpoint-sqlite")
    durability = "sync"  # the only mode that has stored a message by the time the model is asked

    def set_up(self) -> None:
        super().set_up()
        graph = StateGraph(State).add_node("model", self._model).add_node("tool", self._tool)
        graph.add_edge(START, "model").add_edge("tool", "model")
        graph.add_conditional_edges(
            "model", lambda state: "tool" if "call" in state["messages"][-1] else END
        )
        # It writes from other threads, so it cannot share the tool's connection.
        self.graph = graph.compile(checkpointer=SqliteSaver(self.connect("checkpoints.db")))

    def _model(self, state: State) -> State:
        self.messages_seen = len(state["messages"])
        if state["messages"][-1]["role"] == "tool":
            return {"messages": [{"role": "assistant", "content": REPLY}]}
        return {"messages": [{"role": "assistant", "call": [DATASET, self.asked]}]}

    def _tool(self, state: State) -> State:
        call = state["messages"][-1]["call"]
        result = self.describe(*call) if interrupt(call) else "declined"
        return {"messages": [{"role": "tool", "content": result}]}

    @asynccontextmanager
    async def conversation(self, earlier: list[tuple[str, str]]) -> AsyncIterator[Any]:
        thread = {"configurable": {"thread_id": uuid4().hex}}
        if messages := [{"role": role, "content": text} for role, text in earlier]:
            self.graph.update_state(thread, {"messages": messages}, as_node="model")
        yield thread

    async def propose(self, conversation: Any) -> Any:
        message = {"messages": [{"role": "user", "content": self.asked}]}
        return self.graph.invoke(message, conversation, durability=self.durability)["__interrupt__"]

    async def confirm(self, conversation: Any, waiting: Any) -> None:
        self.graph.invoke(Command(resume=True), conversation, durability=self.durability)

    def stored_reply(self, conversation: Any) -> str:
        return str(self.graph.get_state(conversation).values["messages"][-1]["content"])
