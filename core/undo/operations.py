"""Planning an undo. It never discards later work: the data then stays, and can be rebuilt."""

from pydantic import Field

from core.names import Strict
from core.operations.definition import Context, change
from core.operations.plan import Plan
from core.runs.operations import Id
from core.undo.effect import Undo
from core.undo.plans import DefinitionsOnly, WithData
from core.undo.way_back import find_way_back


class UndoRequest(Strict):
    change_id: Id = Field(description="From the card's decision, or from list_audit_log.")
    rebuild: bool = Field(False, description="If the data cannot go back, compute it again.")


@change(chat=True, agents=False)
def undo(context: Context, arguments: UndoRequest) -> Plan[Undo]:
    """Bring back the definitions and the data from before a change. If the data was written
    since, only the definitions go back."""
    kind: WithData | DefinitionsOnly
    with context.workspace.catalog.read() as session:
        way = find_way_back(session, arguments.change_id)
        if way.obstacle:
            kind = DefinitionsOnly(session, way, rebuild=arguments.rebuild)
        else:
            kind = WithData(session, way)
    return kind.plan(context)
