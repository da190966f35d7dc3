"""What applying workspace files would change."""

from pydantic import BaseModel, Field

from core.errors import Problem
from core.operations.definition import Context, read
from core.pipelines.definition import difference, yaml_lines
from core.resources.comparison import Checkout, Compared, Comparison, Status
from core.resources.kind import kind_named


class ResourceDifference(BaseModel):
    kind: str
    name: str
    status: Status
    path: str
    diff: str = Field(description="Unified, from the server's definition to the file's.")
    changed_secrets: list[str]
    conflict: Problem | None = Field(description="Why `apply` would refuse it without `force`.")


class Differences(BaseModel):
    resources: list[ResourceDifference]
    without_files: list[str] = Field(description="What only the server has, as `kind/name`.")


@read(chat=False, agents=True)
def diff_workspace(context: Context, arguments: Checkout) -> Differences:
    """How workspace files differ from what the server has."""
    comparison = Comparison(context, arguments)
    comparison.report.require_no_faults(outcome="")
    given = {each.key for each in comparison.resources}
    return Differences(
        resources=[_difference(comparison, each) for each in comparison.compared],
        without_files=[str(key) for key in comparison.worth_a_file() if key not in given],
    )


def _difference(comparison: Comparison, compared: Compared) -> ResourceDifference:
    resource, kind, lines = compared.resource, kind_named(compared.resource.key.kind), []
    if compared.status != Status.UNCHANGED and comparison.may_see(resource.key):
        after = kind.canonical(resource.definition)
        lines = [f"+{line}" for line in yaml_lines(after)]
        if compared.current:
            lines = difference(kind.canonical(compared.current), after)
    objection = comparison.objection(compared)
    return ResourceDifference(
        **resource.key._asdict(),
        status=compared.status,
        path=resource.document.file.path,
        diff="\n".join(lines),
        changed_secrets=compared.changed_secrets,
        conflict=objection.problem if objection else None,
    )
