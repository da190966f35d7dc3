"""What an undo does to one pipeline. It takes back what the change altered, and nothing else."""

from dataclasses import dataclass

from sqlmodel import Session

from core.catalog.tables import Pipeline
from core.errors import Refusal
from core.operations.plan import Preview
from core.pipelines.changes import require_free_name
from core.pipelines.definition import Definition
from core.pipelines.lookup import definition_at, find_pipeline
from core.undo.effect import PipelineUndo
from core.undo.standing import PipelineStanding


class CannotUndo(Refusal):
    """The change has no undo, or undoing it would discard later work."""

    status = 409


@dataclass(frozen=True)
class _Content:
    working: Definition | None = None
    deployed: Definition | None = None
    enabled: bool | None = None


@dataclass(frozen=True)
class Reverting:
    pipeline: Pipeline
    undo: PipelineUndo
    now: _Content
    then: _Content  # as it will be afterwards

    @property
    def changes_anything(self) -> bool:
        return self.now != self.then

    @property
    def returning(self) -> Definition | None:
        """The definition that is deployed again."""
        return self.then.deployed if self.undo.redeploy else None

    @property
    def card(self) -> Preview:
        undo, said = self.undo, []
        if undo.delete:
            said.append(f"The pipeline `{undo.name}` is deleted.")
        elif undo.revive:
            said.append(f"`{undo.name}` comes back. Updates that it missed are not replayed.")
        elif undo.redeploy and self.then.deployed:
            said.append(f"The earlier definition of `{undo.name}` is deployed again.")
        elif undo.redeploy:
            said.append(f"`{undo.name}` is no longer deployed.")
        if undo.working:
            said.append(f"The earlier Working version of `{undo.name}` is saved again.")
        if undo.enabled is not None:
            said.append(f"`{undo.name}` is {'enabled' if undo.enabled else 'disabled'} again.")
        old, new = self.now.deployed, self.then.deployed
        if not undo.redeploy:
            old, new = self.now.working, self.then.working
        return Preview(
            summary=f"Pipeline `{undo.name}`",
            consequences=said,
            definition=new.plain() if new and new != old else None,
            previous_definition=old.plain() if old and new and new != old else None,
        )


def reverting(
    session: Session, name: str, before: PipelineStanding | None, after: PipelineStanding | None
) -> Reverting:
    pipeline = find_pipeline(session, name)
    if after is None:
        assert before is not None
        require_free_name(pipeline)
        deleted = session.get_one(Pipeline, before.id)
        undo = PipelineUndo(
            name=name,
            id=deleted.id,
            revive=True,
            redeploy=True,
            deployed_version=deleted.deployed_version,
        )
        return Reverting(deleted, undo, _Content(), _content(session, deleted, deleted))
    if pipeline is None or pipeline.id != after.id:
        raise CannotUndo(f"The pipeline `{name}` has been deleted since.")
    old, new, now = (_content(session, pipeline, each) for each in (before, after, pipeline))
    redeploy, switch = old.deployed != new.deployed, old.enabled != new.enabled
    resave = old.working != new.working
    if (
        (redeploy and now.deployed != new.deployed)
        or (resave and now.working != new.working and not (before and redeploy))
        or (before is None and now.deployed != new.deployed)
    ):
        raise CannotUndo(
            f"The pipeline `{name}` has changed since: {pipeline.last_change}.",
            hint="Undo the later change first, or roll back to a version.",
        )
    if before is None:
        return Reverting(pipeline, PipelineUndo(name=name, id=pipeline.id, delete=True), now, old)
    resave &= now.working == new.working  # somebody's later draft stays
    then = _Content(
        old.working if resave else now.working,
        old.deployed if redeploy else now.deployed,
        old.enabled if switch else now.enabled,
    )
    is_working = then.deployed == then.working
    undo = PipelineUndo(
        name=name,
        id=pipeline.id,
        working=old.working if resave else None,
        redeploy=redeploy,
        deployed_version=pipeline.working_version + resave
        if is_working
        else before.deployed_version,
        enabled=old.enabled if switch and now.enabled != old.enabled else None,
    )
    return Reverting(pipeline, undo, now, then)


def _content(
    session: Session, pipeline: Pipeline, state: Pipeline | PipelineStanding | None
) -> _Content:
    if state is None:
        return _Content()
    number = state.deployed_version
    return _Content(
        definition_at(session, pipeline, state.working_version),
        definition_at(session, pipeline, number) if number else None,
        state.enabled,
    )
