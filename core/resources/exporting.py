"""Writing what the server has into workspace files, without losing what only the files have."""

from typing import Literal

from pydantic import BaseModel, Field

from core.errors import Refusal, did_you_mean
from core.operations.definition import Context, read
from core.resources.comparison import Checkout, Compared, Comparison
from core.resources.documents import Json
from core.resources.faults import Report
from core.resources.formats import Key
from core.resources.kind import kind_named
from core.resources.lineage import version_on
from core.resources.reading import Resource
from core.resources.rewriting import Rewriter
from core.resources.schema import SCHEMA_FILE, schema_text

FileStatus = Literal["CREATED", "UPDATED", "UNCHANGED", "KEPT"]


class LocalEdits(Refusal):
    """An export would overwrite an edit that only the file has."""

    status = 409


class ResourceNotFound(Refusal):
    """The server has no resource of that name."""

    status = 404


class Export(Checkout):
    names: list[str] = Field([], description="Each a name, or `kind/name`. By default, all.")
    force: bool = Field(False, description="Overwrite edits that only `files` have.")


class ExportedResource(BaseModel):
    kind: str
    name: str
    status: FileStatus = Field(description="KEPT is a file with an edit that is yet to be applied.")
    path: str
    version: str


class ExportedFile(BaseModel):
    path: str
    text: str


class Exported(BaseModel):
    resources: list[ExportedResource]
    files: list[ExportedFile] = Field(description="Those to write.")


@read(chat=False, agents=True)
def export_workspace(context: Context, arguments: Export) -> Exported:
    """Definitions as workspace files, without secrets. Given the `files` that there are, it keeps
    their layout, comments and unapplied edits."""
    comparison = Comparison(context, arguments)
    _require_every_document_named(comparison)
    local = {each.key: each for each in comparison.resources}
    compared = {each.resource.key: each for each in comparison.compared}
    rewriter, report, exported = Rewriter(arguments.files, comparison.resources), Report(), []
    for key in _chosen(comparison, arguments.names):
        resource, status = local.get(key), "CREATED"
        if resource:
            status = _status(comparison, resource, compared.get(key), arguments.force, report)
        version = comparison.lineage(key).version.text(comparison.server)
        path = resource.document.file.path if resource else f"{key.kind}s/{key.name}.yml"
        if status in ("CREATED", "UPDATED"):
            rewriter.write(path, _document(comparison, key, version, resource), resource)
        exported.append(
            ExportedResource(**key._asdict(), status=status, path=path, version=version)
        )
    report.require_no_faults()
    texts = rewriter.texts() | {SCHEMA_FILE: schema_text()}
    files = [ExportedFile(path=path, text=text) for path, text in texts.items()]
    return Exported(resources=exported, files=files)


def _document(comparison: Comparison, key: Key, version: str, resource: Resource | None) -> Json:
    replaced = resource.document if resource else None
    plain = kind_named(key.kind).exported(comparison.stored[key], replaced, comparison.batch)
    earlier = replaced.based_on if replaced else []
    others = (each for each in earlier if not version_on(comparison.server, each))
    return {"kind": key.kind, **plain, "based_on": " ".join([*others, version])}


def _require_every_document_named(comparison: Comparison) -> None:
    """One that cannot be told apart might be any resource's, which would then get a second file."""
    named = {fault for each in comparison.resources for fault in each.document.faults}
    report = Report()
    report.faults = [fault for fault in comparison.report.faults if fault not in named]
    report.require_no_faults()


def _chosen(comparison: Comparison, names: list[str]) -> list[Key]:
    visible = [key for key in comparison.stored if comparison.may_see(key)]
    if not names:
        wanted = {*comparison.worth_a_file(), *(each.key for each in comparison.resources)}
        return [key for key in visible if key in wanted]
    asked, known = set(map(str.lower, names)), {*map(str, visible), *(key.name for key in visible)}
    if unknown := min(asked - known, default=None):
        raise ResourceNotFound(f"There is no `{unknown}`.", hint=did_you_mean(unknown, known))
    return [key for key in visible if asked & {key.name, str(key)}]


def _status(
    comparison: Comparison,
    resource: Resource,
    compared: Compared | None,
    force: bool,
    report: Report,
) -> FileStatus:
    lineage = comparison.lineage(resource.key, resource)
    if compared and lineage.wanted == lineage.current:
        # Without a newer `based_on`, the file's next edit would be refused.
        return "UPDATED" if lineage.misses_an_edit else "UNCHANGED"
    if force:
        return "UPDATED"
    if not (comparison.objection(compared) if compared else lineage.objection()):
        return "KEPT"
    if not (compared and lineage.is_an_old_copy):
        refusal = LocalEdits(
            f"The {resource.key.title} was edited both in this file and on the server.",
            hint="Compare them with `sluicegate diff`. Keep the server's with `sluicegate export "
            f"--force --only {resource.key}`, or the file's with `sluicegate apply --force`.",
        )
        report.add(refusal, resource.document.file.path, resource.document.tree.line_of(("name",)))
    return "UPDATED"
