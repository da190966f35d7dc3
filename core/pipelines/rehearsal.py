"""Dry-running pipelines in dependency order, each on what those before it would write."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from sqlmodel import Session

from core.catalog.tables import Dataset, Pipeline
from core.datasets.lookup import find_dataset, require_dataset
from core.datasets.table import Write
from core.errors import Refusal
from core.operations.basis import Reliance, on_data, on_pipeline, on_schema
from core.operations.definition import Context
from core.pipelines.changes import Save
from core.pipelines.definition import Definition
from core.pipelines.dry_run import Findings, dry_run
from core.pipelines.graph import Edge, edges, reachable, upstream_first
from core.pipelines.rules import (
    check_places_in_graph,
    check_triggers,
    moves_in_graph,
    require_destination,
)
from core.pipelines.triggers import triggering, values_for_partitions
from core.runs.job import Job
from core.runs.lifecycle import ReadyWrite
from core.runs.pinning import Foreseen, Pinned, versions_under
from core.sql.placeholders import Values


@dataclass(frozen=True)
class Draft:
    """A definition to deploy, and its pipeline as it stands (None if it is new)."""

    definition: Definition
    values: Values
    pipeline: Pipeline | None = None
    deployed: Definition | None = None
    save: Save | None = None
    rebuild: bool = False

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def target(self) -> str:
        return require_destination(self.definition).dataset

    @property
    def enabled(self) -> bool:
        return self.pipeline is None or self.pipeline.enabled

    @property
    def keeps_target(self) -> bool:
        return self.pipeline is not None and self.pipeline.produces == self.target

    @cached_property
    def is_deployed(self) -> bool:
        return self.deployed is not None and self.deployed.stored() == self.definition.stored()

    @property
    def replaces_working(self) -> int | None:
        """A Working version that the save pushes aside, if it was never deployed."""
        pipeline = self.pipeline
        if self.save and pipeline and pipeline.working_version != pipeline.deployed_version:
            return pipeline.working_version
        return None

    @property
    def reliance(self) -> Reliance:
        if self.pipeline is None:
            return Reliance(on="pipeline", name=self.name)
        return on_pipeline(self.pipeline)


@dataclass(frozen=True)
class Rehearsed:
    draft: Draft
    pinned: Pinned
    job: Job
    findings: Findings
    awaits: list[str]
    ready: ReadyWrite | None
    rewritten: list[str]  # triggering sources that runs outside the rehearsal may then write

    @property
    def later_values(self) -> set[str]:
        """Those of the runs that the others' first runs trigger, besides its own first run."""
        definition, foreseen = self.draft.definition, self.pinned.foreseen
        return {
            values
            for source in triggering(definition, self.pinned.sources)
            if self.draft.enabled and source.dataset in foreseen
            for values in values_for_partitions(
                definition, source, foreseen[source.dataset].write.partitions
            )
        } - {self.job.origin.run_values}

    @property
    def writes(self) -> bool:
        return self.draft.enabled and not self.findings.failure

    @property
    def write(self) -> Write | None:
        return self.findings.write if self.writes else None

    @property
    def reshapes(self) -> bool:
        before = self.job.current
        return bool(self.write and before and self.write.added.columns != before.columns)

    @property
    def basis(self) -> list[Reliance]:
        stored = self.pinned.sources.keys() - self.pinned.foreseen.keys()
        existing = self.pinned.destination
        if existing is None:
            destination = Reliance(on="schema", name=self.draft.target)
        elif self.draft.keeps_target:
            destination = on_schema(existing)
        else:  # rows that somebody else writes would be lost without the card having counted them
            destination = on_data(existing)
        return [*(on_schema(self.pinned.sources[name]) for name in sorted(stored)), destination]


class Rehearsal:
    """With `may_reshape`, a full overwrite may change its destination's columns. With
    `must_write`, a first run that would fail refuses the deploy."""

    def __init__(
        self,
        session: Session,
        drafts: Sequence[Draft],
        *,
        may_reshape: bool = False,
        must_write: bool = False,
    ) -> None:
        self._may_reshape, self._must_write = may_reshape, must_write
        changed = {each.name: each.definition for each in drafts}
        if any(moves_in_graph(each.deployed, each.definition) for each in drafts):
            check_places_in_graph(session, changed)
        self._graph: list[Edge] = []
        if len(drafts) > 1:
            self._graph = edges(session, changed)
            named = {each.name: each for each in drafts}
            targets = {each.target: each.name for each in drafts}
            drafts = [named[name] for name in upstream_first(self._graph, targets)]
        self.drafts = drafts
        coming = {each.target for each in drafts if each.enabled and not each.is_deployed}
        self._datasets = {
            name: (find_dataset if name in coming or name == each.target else require_dataset)(
                session, name
            )
            for each in drafts
            for name in (*each.definition.datasets, each.target)
        }

    @contextmanager
    def run(self, context: Context) -> Iterator[dict[str, Rehearsed]]:
        """Those that get a first run. After the block, only the files that they keep remain."""
        done: dict[str, Rehearsed] = {}
        try:
            for draft in self.drafts:
                upstream = {
                    each.draft.target: each
                    for each in done.values()
                    if each.writes and each.draft.target in draft.definition.datasets
                }
                sources = (each for each in draft.definition.sources if each.trigger_on_update)
                if not draft.is_deployed or any(each.dataset in upstream for each in sources):
                    with self._naming(draft):
                        rehearsed = self._rehearse(context, draft, upstream, self._rewritten(done))
                        done[draft.name] = rehearsed
                        if self._must_write and rehearsed.findings.failure:
                            raise rehearsed.findings.failure
            yield done
        except BaseException:
            for each in done.values():
                context.workspace.store.discard(each.findings.files)
            raise
        for each in done.values():
            context.workspace.store.discard(each.findings.spare_files)

    def _rewritten(self, done: Mapping[str, Rehearsed]) -> set[str]:
        """The datasets that these first runs may reach through runs that are not rehearsed."""
        written = {each.draft.target for each in done.values() if each.writes}
        ours = {each.target for each in self.drafts}
        reached = {edge.destination for edge in self._graph if edge.source in written} - ours
        reached |= {each.draft.target for each in done.values() if each.later_values}
        return reached | {edge.destination for edge in reachable(self._graph, *reached)}

    def _rehearse(
        self, context: Context, draft: Draft, upstream: Mapping[str, Rehearsed], rewritten: set[str]
    ) -> Rehearsed:
        workspace, pinned = context.workspace, self._pin(draft, upstream)
        check_triggers(draft.definition, pinned.sources)
        job, cursors = pinned.job(workspace, pinned.run_values(draft.values), draft.rebuild)
        with workspace.heavy.connection() as connection:
            findings = dry_run(
                connection,
                workspace.store,
                job,
                for_card=context.makes_card,
                merge=context.makes_card or self._must_write,
                keep=draft.enabled and all(each.findings.is_ready for each in upstream.values()),
            )
        ready = None
        if findings.write and findings.is_ready and not cursors:
            versions = versions_under(draft.definition, self._datasets.get)
            ready = ReadyWrite(write=findings.write, versions=versions)
        awaits = [each.draft.name for each in upstream.values()]
        sources = (each.dataset for each in triggering(draft.definition, pinned.sources))
        again = sorted(rewritten.intersection(sources)) if draft.enabled else []
        return Rehearsed(draft, pinned, job, findings, awaits, ready, again)

    def _pin(self, draft: Draft, upstream: Mapping[str, Rehearsed]) -> Pinned:
        foreseen = {
            name: Foreseen(write.applied_to(each.job.current), write)
            for name, each in upstream.items()
            if (write := each.write)
        }
        sources = {
            name: self._source(name, foreseen.get(name)) for name in draft.definition.datasets
        }
        cursors_of = draft.pipeline.id if draft.pipeline and draft.keeps_target else 0
        pinned = Pinned(cursors_of, draft.definition, sources, self._datasets[draft.target])
        return replace(pinned, may_reshape=self._may_reshape, foreseen=foreseen)

    def _source(self, name: str, foreseen: Foreseen | None) -> Dataset:
        stored = self._datasets[name]
        if foreseen is None:
            assert stored is not None
            return stored
        return Dataset(
            id=stored.id if stored else 0,
            name=name,
            tier="",
            updated_by="",
            version=stored.version if stored else 0,
            columns=list(map(asdict, foreseen.table.columns)),
            partition_by=list(foreseen.table.partition_by),
        )

    @contextmanager
    def _naming(self, draft: Draft) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            if len(self.drafts) == 1:
                raise
            message = f"Pipeline `{draft.name}`: {refusal.message}"
            raise type(refusal)(message, hint=refusal.hint) from refusal
