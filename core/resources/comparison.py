"""Workspace files beside what the server has. `apply`, `diff` and `export` all start here."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from pydantic import Field
from sqlmodel import Session, select

from core.names import Strict
from core.operations.basis import Stale
from core.operations.definition import Context
from core.resources.documents import MAX_FILES, File
from core.resources.faults import Report
from core.resources.formats import KINDS, Key
from core.resources.kind import Batch, Secrets, kind_named
from core.resources.lineage import Lineage, version_on
from core.resources.reading import Resource, read_resources
from core.resources.tables import AppliedResource, CatalogIdentity
from core.resources.yaml_reading import Budget


class Status(StrEnum):
    CREATED = "CREATED"
    UPDATED = "UPDATED"
    UNCHANGED = "UNCHANGED"


class Checkout(Strict):
    files: list[File] = Field(
        [], max_length=MAX_FILES, description="YAML files, and the `.sql` files that they name."
    )
    variables: dict[str, str] = Field({}, description="What `${NAME}` stands for in a connection.")
    earlier: list[list[File]] = Field(
        [],
        max_length=MAX_FILES,
        description="Files as earlier commits had them, newest first.",
    )


@dataclass(frozen=True)
class Compared:
    resource: Resource
    current: Any
    status: Status
    secrets: Secrets | None
    lineage: Lineage

    @property
    def changed_secrets(self) -> list[str]:
        return self.secrets.changed if self.secrets else []


def stored_definitions(session: Session, kinds: tuple[str, ...] = KINDS) -> dict[Key, Any]:
    found = {
        Key(kind, each.name): each for kind in kinds for each in kind_named(kind).stored(session)
    }
    return dict(sorted(found.items()))


class Comparison:
    def __init__(self, context: Context, checkout: Checkout) -> None:
        self._checkout, self._budget, self.report = checkout, Budget(), Report()
        self.resources = self._read(checkout.files, self.report)
        with context.workspace.catalog.read() as session:
            self.server = session.exec(select(CatalogIdentity.id)).one()
            self.stored = stored_definitions(session)
            records = session.exec(select(AppliedResource))
            self._records = {Key(each.kind, each.name): each for each in records}
        given = {each.key: each.definition for each in self.resources if each.definition}
        self.batch = Batch(context, self.stored | given)
        self.compared = self._compare(self.resources)

    def lineage(self, key: Key, resource: Resource | None = None) -> Lineage:
        kind, current = kind_named(key.kind), self.stored.get(key)
        based_on = resource.document.based_on if resource else []
        seen = resource.document.file.seen.get(str(key), []) if resource else []
        return Lineage(
            self.server,
            key,
            self._records.get(key),
            current=kind.digest(current) if current else "",
            wanted=kind.digest(resource.definition) if resource and resource.definition else "",
            based_on=version_on(self.server, *based_on),
            seen=version_on(self.server, *seen),
            is_in_git=bool(resource and resource.document.file.is_in_git),
        )

    def objection(self, compared: Compared) -> Stale | None:
        """Why applying the file would lose an edit, if it would."""
        resource, lineage = compared.resource, compared.lineage
        if compared.current and (objection := lineage.objection_to(compared.secrets)):
            return objection
        if not compared.current or lineage.wanted == lineage.current:
            return None
        if not lineage.record and kind_named(resource.key.kind).is_blank(
            compared.current, self.batch
        ):
            return None
        return lineage.objection(self._commits[resource.key])

    def may_see(self, key: Key) -> bool:
        return kind_named(key.kind).listed_by.admits(self.batch.context.caller)

    def worth_a_file(self) -> list[Key]:
        """A dataset that nobody has described gets one only if another server would miss it."""
        read = {
            name
            for key, each in self.stored.items()
            for name in kind_named(key.kind).uses(each).reads
        } - self.batch.writers.keys()
        return [
            key
            for key, each in self.stored.items()
            if self.may_see(key)
            and (key.name in read or not kind_named(key.kind).is_blank(each, self.batch))
        ]

    @cached_property
    def _commits(self) -> dict[Key, list[str]]:
        digests = defaultdict(list)
        for files in self._checkout.earlier:
            for each in self._compare(self._read(files, Report())):
                digests[each.resource.key].append(each.lineage.wanted)
        return digests

    def _read(self, files: list[File], report: Report) -> list[Resource]:
        return read_resources(files, self._checkout.variables, report, self._budget)

    def _compare(self, resources: list[Resource]) -> list[Compared]:
        compared = []
        for resource in resources:
            if resource.definition and not resource.document.faults:
                with resource.document.checking():
                    compared.append(self._compare_one(resource))
        return compared

    def _compare_one(self, resource: Resource) -> Compared:
        kind, current = kind_named(resource.key.kind), self.stored.get(resource.key)
        wanted = resource.definition = kind.settled(resource.definition, current, self.batch)
        lineage, secrets = self.lineage(resource.key, resource), kind.secrets(wanted, self.batch)
        status = Status.UNCHANGED
        if lineage.wanted != lineage.current or (secrets and secrets.changed):
            status = Status.UPDATED if current else Status.CREATED
        return Compared(resource, current, status, secrets, lineage)
