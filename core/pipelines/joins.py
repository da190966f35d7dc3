"""Warns of a join that multiplies rows, going by the data that it really meets."""

import re

from core.datasets.store import Store
from core.errors import Problem
from core.pipelines.program import Program
from core.sql.sandbox import Connection

_MAY_JOIN = re.compile(r"(?is)\bjoin\b|\bfrom\b.*,")


def join_warnings(connection: Connection, store: Store, program: Program) -> dict[str, Problem]:
    """Keyed by what is warned of. Call it after `program.open` or `bind` on this connection."""
    if not any(_MAY_JOIN.search(query.text) for query in program.stages.values()):
        return {}
    from core.pipelines.join_review import Review  # sqlglot is slow to import

    return {
        f"join {stage} {fault.subject}": Problem(
            code="JOIN_MULTIPLIES_ROWS",
            message=f"In stage `{stage}`, {fault.message}",
            hint=fault.hint,
        )
        for stage, fault in Review(connection, store, program).faults()
    }
