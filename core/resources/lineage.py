"""Whether a file knows about the last edit of its resource.

A version is `SERVER-GENERATION-DIGEST`. `export` writes it into the file as `based_on`, where git
carries it, and each checkout remembers the last one that it applied.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from core.errors import listed
from core.operations.basis import Stale
from core.resources.formats import Key
from core.resources.kind import Secrets
from core.resources.tables import AppliedResource

REMEMBERED = 200
_PULL = "Pull that change, or fetch the history if this clone is shallow. "
_WAYS_OUT = (
    "See it with `sluicegate diff`. Take it with `sluicegate export`, or overwrite it with "
    "`sluicegate apply --force`."
)


class Version(NamedTuple):
    generation: int
    digest: str

    def text(self, server: str) -> str:
        return f"{server}-{self.generation}-{self.digest}"


def version_on(server: str, *texts: str) -> Version | None:
    """Another server's version says nothing about this one."""
    matches = (re.fullmatch(rf"{server}-([0-9]{{1,9}})-(\w+)", text) for text in texts)
    return next((Version(int(found[1]), found[2]) for found in matches if found), None)


@dataclass(frozen=True)
class Lineage:
    server: str
    key: Key
    record: AppliedResource | None
    current: str  # the digest of what the server has
    wanted: str  # and of what the file says
    based_on: Version | None
    seen: Version | None
    is_in_git: bool

    @property
    def version(self) -> Version:
        return Version(self.record.generation if self.record else 0, self.current)

    @property
    def was_edited_elsewhere(self) -> bool:
        return self.record is None or self.record.digest != self.current

    @property
    def misses_an_edit(self) -> bool:
        """One made on the server, which only `based_on` can vouch for."""
        if self.based_on == self.version:
            return False
        if not self.record or self.was_edited_elsewhere:
            return True
        since, ours = version_on(self.server, self.record.caught_up), self.based_on
        return bool(since and ours != since and (not ours or ours.generation <= since.generation))

    @property
    def is_an_old_copy(self) -> bool:
        """Whether the file holds nothing that the server has not had."""
        known = [each.digest for each in (self.based_on, self.seen) if each]
        had = [self.record.digest, *self.record.replaced] if self.record else []
        return self.wanted in (*known, *had)

    def objection(self, commits: Sequence[str] = ()) -> Stale | None:
        """`commits` holds the digests of what the file has said before, newest first."""
        record, title = self.record, self.key.title
        if self.based_on == self.version:
            return None
        if record is None and not self.based_on:
            said = f"The {title} was made on the server, and this file is not based on it."
        elif record is None or self.misses_an_edit:
            said = f"The {title} was edited on the server, and this file predates that edit."
        elif self.seen == self.version or self._is_among(commits, record):
            return None
        elif self.seen or self.based_on or self.is_in_git or self.wanted in record.replaced:
            said = f"The {title} is newer on the server: {record.applied_by} applied another file."
            return Stale(said, hint=f"{_PULL * self.is_in_git}{_WAYS_OUT}")
        else:  # with no past at all, it is a new text and no checkout
            return None
        return Stale(said, hint=_WAYS_OUT)

    def _is_among(self, commits: Sequence[str], record: AppliedResource) -> bool:
        if self.current not in commits:
            return False
        # What has come back, as by a revert, is also in commits from before what it undid.
        undone = record.replaced[-1] if self.current in record.replaced else None
        return undone not in commits or undone in commits[commits.index(self.current) :]

    def objection_to(self, secrets: Secrets | None) -> Stale | None:
        """An environment that still has the old password must not put it back."""
        agreed_at = self.record and self.record.secrets_agreed_at
        if not (secrets and secrets.changed and secrets.stored_at and agreed_at):
            return None
        if secrets.stored_at <= agreed_at:
            return None
        return Stale(
            f"The {self.key.title} was edited on the server, and has another "
            f"{listed(secrets.changed)} than this file gives.",
            hint="Correct the variable, or overwrite it with `sluicegate apply --force`.",
        )

    def after_apply(self, actor: str) -> AppliedResource:
        record, changes, is_new = self.record, self.wanted != self.current, not self.current
        if record and not (changes or self.was_edited_elsewhere):
            return AppliedResource(**record.model_dump())
        had = [*record.replaced, record.digest] if record else []
        had += [self.current] if changes and not is_new else []
        caught_up = record.caught_up if record else ""
        if self.was_edited_elsewhere:
            caught_up = self.based_on.text(self.server) if self.based_on and not is_new else ""
        return AppliedResource(
            kind=self.key.kind,
            name=self.key.name,
            digest=self.wanted,
            applied_by=actor,
            generation=self.version.generation + (changes and (bool(record) or not is_new)),
            replaced=list(dict.fromkeys(reversed(had)))[:REMEMBERED][::-1],
            secrets_agreed_at=record.secrets_agreed_at if record else None,
            caught_up=caught_up,
        )
