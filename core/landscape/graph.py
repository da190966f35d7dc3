"""Nodes and edges, as the canvas is given them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field

Tone = Literal["", "good", "warn", "bad", "busy"]


class Kind(StrEnum):
    WEBHOOK = "webhook"
    FILE_PROCESSOR = "file_processor"
    CONNECTION = "connection"
    SYNC = "sync"
    DATASET = "dataset"
    PIPELINE = "pipeline"
    APP = "app"

    def id(self, name: str) -> str:
        return f"{self}:{name}"

    def ids(self, names: Iterable[str | None]) -> list[str]:
        return [self.id(name) for name in names if name]


class Presence(StrEnum):
    REAL = "real"
    DRAFT = "draft"  # a pipeline that was never deployed, and its edges
    ABSENT = "absent"  # named by something else, as a dataset is until its first write
    GHOST = "ghost"  # it would come with a card that waits


class WaitingCard(BaseModel):
    proposal_id: str
    conversation_id: str
    summary: str


# A graph has thousands of these, and dataclasses are made in a fraction of a model's time.
@dataclass(slots=True, kw_only=True)
class Node:
    id: Annotated[str, Field(description="KIND:NAME")]
    kind: Kind
    name: str
    presence: Presence = Presence.REAL
    status: str
    tone: Tone = ""
    at: Annotated[datetime | None, Field(description="When it was last written or run.")] = None
    tier: str | None = None
    enabled: bool | None = None
    run_unavailable: str | None = None
    needs_run_values: bool = False
    commands: Annotated[
        tuple[str, ...], Field(description="Those that a sync's state allows.")
    ] = ()
    card: Annotated[WaitingCard | None, Field(description="The card that would add a ghost.")] = (
        None
    )


@dataclass(slots=True)
class Edge:
    source: str
    target: str
    relation: Literal["Reads", "Produces"]
    presence: Presence


class Flow(NamedTuple):
    """A pipeline, app, sync or source, with the ids of what it reads and produces."""

    id: str
    reads: list[str]
    produces: list[str]

    def edges(self, presence: Presence) -> list[Edge]:
        reads = [Edge(each, self.id, "Reads", presence) for each in self.reads]
        return reads + [Edge(self.id, each, "Produces", presence) for each in self.produces]


class Graph:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: dict[tuple[str, str], Edge] = {}

    def add(self, node_id: str, status: str, tone: Tone = "", **fields: Any) -> None:
        kind, _, name = node_id.partition(":")
        self.nodes[node_id] = Node(
            id=node_id, kind=Kind(kind), name=name, status=status, tone=tone, **fields
        )

    def connect(self, flow: Flow, presence: Presence = Presence.REAL) -> None:
        for end in (*flow.reads, *flow.produces):
            if end not in self.nodes:
                self.add(end, "Not created yet", presence=Presence.ABSENT)
        for edge in flow.edges(presence):
            held = self.edges.get((edge.source, edge.target))
            if held is None or held.presence != Presence.REAL:
                self.edges[edge.source, edge.target] = edge
