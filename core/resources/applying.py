"""Applying workspace files: one batch, all or nothing."""

from collections.abc import Iterator

from pydantic import BaseModel, Field, SerializeAsAny
from sqlmodel import Session

from core.catalog.database import Transaction
from core.catalog.tables import now
from core.datasets.lookup import DatasetNotFound
from core.errors import Refusal, counted
from core.operations.basis import Stale
from core.operations.definition import Context, change
from core.operations.plan import Effect, Plan, Preview, Touched
from core.resources.comparison import Checkout, Compared, Comparison, Status, stored_definitions
from core.resources.faults import Fault, Report, in_order
from core.resources.formats import Key
from core.resources.kind import kind_named
from core.resources.lineage import Version
from core.resources.references import check_together, unknown_names
from core.resources.tables import AppliedResource
from core.resources.variables import VariableNotSet
from core.sources.connections.lookup import ConnectionNotFound

_NAMED_IN_SUMMARY = 20


class Outcome(BaseModel):
    kind: str
    name: str
    status: Status
    path: str
    version: str = Field(description="For the file's `seen`, the next time.")
    remark: str | None = None


class Applied(BaseModel):
    resources: list[Outcome]
    warnings: list[Fault]


class Step(BaseModel, frozen=True):
    outcome: Outcome
    line: int
    relied_on: str  # the digest that the server had, if it had the resource
    effects: list[SerializeAsAny[Effect]]
    record: AppliedResource
    gives_secrets: bool

    @property
    def key(self) -> Key:
        return Key(self.outcome.kind, self.outcome.name)


class ApplyFiles(Effect, frozen=True):
    steps: list[Step]
    warnings: list[Fault]

    @property
    def changes(self) -> list[Step]:
        return [step for step in self.steps if step.effects]

    def apply(self, transaction: Transaction) -> Applied:
        self._require_unmoved(transaction)
        report = Report()
        for step in self.changes:
            try:
                for effect in step.effects:
                    effect.apply(transaction)
            except Refusal as refusal:
                report.add(refusal, step.outcome.path, step.line)
        report.require_no_faults()
        for step in self.steps:
            record = transaction.merge(step.record)
            if step.gives_secrets:
                record.secrets_agreed_at = now()
        outcomes = [step.outcome for step in self.steps]
        return Applied(resources=outcomes, warnings=self.warnings)

    def changes_anything(self) -> bool:
        return bool(self.changes)

    def touches(self) -> Touched | None:
        """An undo brings back only pipelines, and half an undo would be worse than none."""
        if any(step.key.kind != "pipeline" for step in self.changes):
            return None
        return Touched(pipelines=[step.key.name for step in self.changes])

    def alters(self) -> list[tuple[str, str]]:
        return [step.key for step in self.changes]

    def _require_unmoved(self, session: Session) -> None:
        """Not every kind has a revision that a plan's basis could name, but each has a digest."""
        stored = stored_definitions(session, tuple({step.key.kind for step in self.steps}))
        for step in self.steps:
            current = stored.get(step.key)
            if (kind_named(step.key.kind).digest(current) if current else "") != step.relied_on:
                said = f"The {step.key.title} changed in the meantime. Nothing was changed."
                raise Stale(said, hint="Apply again.")


class Application(Checkout):
    force: bool = Field(False, description="Overwrite edits that the files do not know about.")


@change(chat=False, agents=True)
def apply(context: Context, arguments: Application) -> Plan[ApplyFiles]:
    """Store workspace files, all or none. Nothing is deployed, deleted or restarted. Each resource
    that changes needs what its own operation needs."""
    comparison = Comparison(context, arguments)
    changed = [each.resource for each in comparison.compared if each.status != Status.UNCHANGED]
    for resource in changed:
        resource.format.check(resource.definition, resource.document)
    check_together(comparison.resources, {each.key for each in changed})
    named = {each.key: None for each in comparison.resources} | dict(comparison.batch.definitions)
    for resource, key, hint in unknown_names(changed, named):
        missing = DatasetNotFound if key.kind == "dataset" else ConnectionNotFound
        said = f"There is no {key.title}, and no file makes one."
        resource.document.refuse(missing(said, hint=hint))
    steps = list(_steps(comparison, arguments.force))
    comparison.report.require_no_faults()
    warnings = (each for each in comparison.report.warnings if each.code != VariableNotSet.code())
    effect = ApplyFiles(steps=steps, warnings=in_order(warnings))
    return Plan[ApplyFiles](preview=Preview(summary=_summary(effect, arguments)), effect=effect)


def _steps(comparison: Comparison, force: bool) -> Iterator[Step]:
    documents = {each.key: each.document for each in comparison.resources}
    for compared in comparison.compared:
        resource, document = compared.resource, compared.resource.document
        if not force and (objection := comparison.objection(compared)):
            document.refuse(objection, "name")
        with document.checking():
            if compared.status != Status.UNCHANGED:
                kind, batch = kind_named(resource.key.kind), comparison.batch
                for operation in kind.needs(resource.definition, compared.current):
                    operation.admit(batch.context.caller)
                # So no host is contacted through a connection that is itself refused.
                used = (documents[key] for key in resource.used if key in documents)
                if document.faults or any(each.faults for each in used):
                    continue
                batch.planned[resource.key] = kind.plan(
                    resource.definition, compared.current, batch
                )
            yield _step(comparison, compared)


def _step(comparison: Comparison, compared: Compared) -> Step:
    resource, lineage, batch = compared.resource, compared.lineage, comparison.batch
    record = lineage.after_apply(batch.context.caller.name)
    remark = kind_named(resource.key.kind).remark(resource.definition, compared.current, batch)
    if lineage.record and not compared.current:
        remark = f"It had been deleted on the server. {remark or ''}".strip()
    outcome = Outcome(
        **resource.key._asdict(),
        status=compared.status,
        path=resource.document.file.path,
        version=Version(record.generation, record.digest).text(comparison.server),
        remark=remark,
    )
    return Step(
        outcome=outcome,
        line=resource.document.tree.line_of(()),
        relied_on=lineage.current,
        effects=list(batch.planned.get(resource.key, ())),
        record=record,
        gives_secrets=compared.secrets is not None,
    )


def _summary(effect: ApplyFiles, arguments: Application) -> str:
    said = [f"{step.outcome.status.lower()} {step.key.title}" for step in effect.changes]
    if others := len(said[_NAMED_IN_SUMMARY:]):
        said[_NAMED_IN_SUMMARY:] = [f"and {counted(others, 'other')}"]
    return f"Apply files{' by force' if arguments.force else ''}: {', '.join(said)}"
