"""How the resources in a set of files refer to each other.

The features' refusals are imported where they are raised, so that sound files load no catalog.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from core.errors import did_you_mean
from core.resources.formats import Key, writers_in
from core.resources.reading import Resource

_Link = tuple[str, Key, str]  # a dataset, its reader, and what that writes

_ANOTHER = "Write to another dataset."
_CYCLES_REPORTED = 20
_SUGGESTIONS = 50  # each compares a name with all others


def check_together(resources: Sequence[Resource], judged: Collection[Key]) -> None:
    """Only the `judged` are refused, since a server may hold drafts that could not both run."""
    usable = [each for each in resources if each.definition]
    _check_writers(usable, judged)
    _check_cycles(usable, judged)


def _check_writers(resources: Sequence[Resource], judged: Collection[Key]) -> None:
    first: dict[str, tuple[Resource, bool]] = {}
    for resource in sorted(resources, key=lambda each: each.key in judged):
        uses = resource.format.uses(resource.definition)
        for dataset in (*uses.writes, *uses.loads):
            is_shared = dataset in uses.loads
            other, other_shares = first.setdefault(dataset, (resource, is_shared))
            if other is resource or (is_shared and other_shares) or resource.key not in judged:
                continue
            from core.pipelines.graph import DatasetHasProducer

            said = f"`{dataset}` also comes from the {other.key.title}, at {other.document.where}."
            resource.document.refuse(DatasetHasProducer(said, hint=_ANOTHER))


def _check_cycles(resources: Sequence[Resource], judged: Collection[Key]) -> None:
    graph = {
        (source, each.key, written): each
        for each in resources
        for uses in [each.format.uses(each.definition)]
        for source in uses.reads
        for written in uses.writes
    }
    for _ in range(_CYCLES_REPORTED):
        if not (cycle := _a_cycle(graph)):
            return
        from core.pipelines.graph import Edge, PipelineCycle, cycle_through

        links = sorted(cycle, key=lambda link: link[1] not in judged)
        edges = [Edge(source, key.name, to, key.kind == "app") for source, key, to in links]
        if (resource := graph.pop(links[0])).key in judged:
            refusal = PipelineCycle(cycle_through(edges, edges[0]), hint=_ANOTHER)
            resource.document.refuse(refusal, "name")


def _a_cycle(graph: Collection[_Link]) -> list[_Link]:
    order: TopologicalSorter[_Link | str] = TopologicalSorter()
    for link in graph:
        order.add(link, link[0])
        order.add(link[2], link)
    try:
        order.prepare()
    except CycleError as error:
        return [node for node in error.args[1][1:] if isinstance(node, tuple)]
    return []


def unknown_names(
    resources: Sequence[Resource], definitions: Mapping[Key, Any]
) -> Iterator[tuple[Resource, Key, str]]:
    """What the resources use that none of the definitions is or will write, with a hint."""
    if not all(definitions.values()):  # the one that cannot be read may be what writes it
        return
    known = {*definitions, *(Key("dataset", name) for name in writers_in(definitions))}
    suggestions = iter(range(_SUGGESTIONS))
    for resource in (each for each in resources if each.definition):
        for key in (key for key in resource.used if key not in known):
            near = (each.name for each in known if each.kind == key.kind)
            hint = next(suggestions, None) is not None and did_you_mean(key.name, near)
            make = "Upload" if key.kind == "dataset" else "Create"
            yield resource, key, hint or f"{make} it, or give it a file with `kind: {key.kind}`."
