"""`sluicegate validate`: what the server would refuse, as far as files alone can tell."""

from collections.abc import Mapping, Sequence

from core.errors import Refusal
from core.resources.documents import File
from core.resources.faults import Report
from core.resources.reading import Resource, read_resources
from core.resources.references import check_together, unknown_names


class NotInFiles(Refusal):
    """A warning: a workspace file uses something that only the server can have."""


def validate(files: Sequence[File], variables: Mapping[str, str], report: Report) -> list[Resource]:
    resources = read_resources(files, variables, report)
    for resource in resources:
        if resource.definition and not resource.document.faults:
            resource.format.check(resource.definition, resource.document)
    definitions = {each.key: each.definition for each in resources}
    check_together(resources, definitions)
    for resource, key, hint in unknown_names(resources, definitions):
        said = f"No file defines the {key.title}, so the server must have it already."
        resource.document.warn(NotInFiles(said, hint=hint))
    return resources
