"""LangGraph storing only at the pause and at the end. A crash loses what came between."""

from benchmarks.cycle import langgraph


class Cycle(langgraph.Cycle):
    durability = "exit"
