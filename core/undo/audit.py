"""The audit log: who proposed and who applied each change, what it did, and through which door."""

import re
from datetime import datetime

from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from core.catalog.tables import AuditEntry
from core.errors import counted
from core.names import Strict
from core.operations.definition import Context, read
from core.runs.operations import Id
from core.undo.standing import DatasetStanding, PipelineStanding, Reversal


class AuditQuery(Strict):
    contains: str = Field("", description="Only summaries that hold this text, such as a name.")
    before_id: Id | None = Field(None, description="For the next page.")
    limit: int = Field(20, ge=1, le=1000)


class AuditedChange(BaseModel):
    change_id: int
    at: datetime
    operation: str
    summary: str
    proposed_by: str | None = Field(description="Null where there was no card.")
    applied_by: str
    door: str
    changed: list[str]
    undoable: bool
    undone_by: int | None = Field(description="The undo that took it back, while that stands.")


class AuditLog(BaseModel):
    changes: list[AuditedChange]


@read(chat=True, agents=False)
def list_audit_log(context: Context, arguments: AuditQuery) -> AuditLog:
    """Who changed what, newest first. `undo` takes a change's id."""
    newest = (
        select(AuditEntry)
        .where(AuditEntry.operation != "create_conversation")
        .where(col(AuditEntry.summary).icontains(arguments.contains, autoescape=True))
        .where(AuditEntry.id < (arguments.before_id or 2**63 - 1))
        .order_by(col(AuditEntry.id).desc())
        .limit(arguments.limit)
    )
    with context.workspace.catalog.read() as session:
        entries = session.exec(newest).all()
        undone = _undone(session, after=entries[-1].id) if entries else {}
        return AuditLog(
            changes=[
                AuditedChange(
                    **vars(entry),
                    change_id=entry.id,
                    applied_by=entry.actor,
                    changed=_changed(Reversal(**entry.reversal)) if entry.reversal else [],
                    undoable=bool(entry.reversal) and entry.id not in undone,
                    undone_by=undone.get(entry.id),
                )
                for entry in entries
            ]
        )


def undo_summary(entry: AuditEntry) -> str:
    return f"Undo change {entry.id}: {entry.summary}"


def _undone(session: Session, after: int) -> dict[int, int]:
    """Each undone change's id, and its undo's. An undo that is itself undone does not count."""
    undos = (
        select(AuditEntry.id, AuditEntry.summary)
        .where(AuditEntry.operation == "undo", AuditEntry.id > after)
        .order_by(col(AuditEntry.id).desc())
    )
    undone: dict[int, int] = {}
    for undo_id, summary in session.exec(undos):
        if undo_id not in undone and (named := re.match(r"Undo change (\d+):", summary)):
            undone.setdefault(int(named[1]), undo_id)
    return undone


def _changed(reversal: Reversal) -> list[str]:
    before, after = reversal.before, reversal.after
    steps = [
        *(
            (f"Pipeline `{name}`", before.pipelines[name], now)
            for name, now in after.pipelines.items()
        ),
        *(
            (f"Dataset `{name}`", before.datasets[name], now)
            for name, now in after.datasets.items()
        ),
    ]
    return [
        f"{subject}: {_words(old)} → {_words(new)}"
        for subject, old, new in steps
        if _words(old) != _words(new)
    ]


def _words(state: PipelineStanding | DatasetStanding | None) -> str:
    if state is None:
        return "none"
    if isinstance(state, DatasetStanding):
        return f"version {state.version}, {counted(state.rows, 'row')}"
    deployed = f", Deployed {state.deployed_version}" if state.deployed_version else ""
    return f"Working {state.working_version}{deployed}{'' if state.enabled else ', disabled'}"
