"""An operation is defined once. Routes, tools, commands and the reference derive from it."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self, get_type_hints

from pydantic import BaseModel, RootModel, ValidationError
from sqlalchemy import bindparam
from sqlmodel import Session, col, insert, select

from core.catalog.database import Transaction, writes_forbidden
from core.catalog.tables import AuditEntry, Role, User, now
from core.errors import Forbidden, InvalidArguments, Refusal
from core.events import Topic
from core.monitoring.metrics import measured
from core.operations.basis import check_basis
from core.operations.plan import Plan
from core.restricted.access import reading_as
from core.restricted.outsiders import blanked, hidden_names, is_about, require_within_reach
from core.restricted.withholding import Watch
from core.sql.sandbox import in_thread
from core.undo.standing import Reversal, standing
from core.workspace import Workspace


class Door(StrEnum):
    PERSON = "person"  # someone signed in, on the page or through the API
    CHAT = "chat"  # the model, or a slash command
    AGENT = "agent"  # a write key
    READ_ONLY_AGENT = "read-only agent"


_ROLE = select(User.role).where(User.id == bindparam("user"), col(User.enabled))


@dataclass(frozen=True)
class Caller:
    user_id: int
    name: str
    door: Door
    through: str = "api"  # for the audit log: api, page or mcp
    role: Role = Role.VIEWER
    session: str | None = field(default=None, repr=False)  # its digest

    def as_of(self, session: Session) -> Self:
        """With the role that the user has by now."""
        role = session.connection().execute(_ROLE, {"user": self.user_id}).scalar()
        if role is None:
            raise Forbidden("Your account has been disabled or deleted.")
        return self if role == self.role else replace(self, role=Role(role))


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    caller: Caller

    @property
    def makes_card(self) -> bool:
        """Whether a person will judge the plan, so that its consequences are worth computing."""
        return self.caller.door == Door.CHAT

    def shown(self, result: dict[str, Any], asked: dict[str, Any]) -> dict[str, Any]:
        """The result without what may quote rows that the caller may not read."""
        with self.workspace.catalog.read() as session:
            hidden = hidden_names(session, self.caller.user_id)
        return dict(blanked(result, hidden, inside=is_about(asked, hidden))) if hidden else result


Function = Callable[[Context, Any], Any]
_AUDIT = insert(AuditEntry).returning(col(AuditEntry.id))
_Told = RootModel[dict[str, Any]]


@dataclass(frozen=True)
class Operation:
    function: Function
    name: str
    description: str
    arguments: type[BaseModel]
    returns: Any
    doors: frozenset[Door]
    role: Role  # the least that may call it

    @classmethod
    def of(cls, function: Function, *doors: Door, role: Role = Role.EDITOR) -> Self:
        _, arguments, returns = get_type_hints(function).values()
        description = " ".join((function.__doc__ or "").split())
        opened = frozenset({Door.PERSON, *doors})
        return cls(function, function.__name__, description, arguments, returns, opened, role)

    @property
    def result(self) -> type[BaseModel]:
        result: type[BaseModel] = self.returns
        return result

    def admits(self, caller: Caller) -> bool:
        return caller.door in self.doors and caller.role.includes(self.role)

    def admit(self, caller: Caller) -> None:
        if caller.door not in self.doors:
            asker = "Chat" if caller.door == Door.CHAT else "This key"
            raise Forbidden(f"{asker} cannot use `{self.name}`.", hint="A signed-in person can.")
        if not self.admits(caller):
            raise Forbidden(
                f"`{self.name}` needs the {self.role} role, and yours is {caller.role}.",
                hint="An admin can change your role.",
            )

    def parse(self, arguments: str | bytes | dict[str, Any]) -> BaseModel:
        try:
            if isinstance(arguments, dict):
                return self.arguments.model_validate(arguments)
            return self.arguments.model_validate_json(arguments.strip() or "{}")
        except ValidationError as error:
            raise InvalidArguments.explaining(error) from error

    async def look(self, context: Context, arguments: BaseModel) -> BaseModel:
        """A read's result, as the caller may see it."""

        def told(result: BaseModel) -> BaseModel:
            return _Told(context.shown(result.model_dump(mode="json"), vars(arguments)))

        def work() -> BaseModel:
            result: BaseModel = self.function(context, arguments)
            return result if sees_all else told(result)

        sees_all = context.caller.role == Role.ADMIN
        with self._admitted(context):
            if not inspect.iscoroutinefunction(self.function):
                return await in_thread(work)
            result: BaseModel = await self.function(context, arguments)
        return result if sees_all else await in_thread(told, result)

    @contextmanager
    def _admitted(self, context: Context) -> Iterator[None]:
        """In here the catalog refuses any write, and datasets open only to their readers."""
        self.admit(context.caller)
        with writes_forbidden(), reading_as(context.workspace.catalog, context.caller.user_id):
            yield

    async def perform(self, context: Context, arguments: BaseModel) -> BaseModel:
        if context.caller.door == Door.PERSON:
            with measured(self.name):
                return await self._perform(context, arguments)
        with measured(self.name), Watch() as watch:
            try:
                result = (await self._perform(context, arguments)).model_dump(mode="json")
            except Refusal as refusal:
                raise watch.refusal(refusal) from None
        return _Told(await watch.result(context.workspace.catalog, result))

    async def _perform(self, context: Context, arguments: BaseModel) -> BaseModel:
        return await self.look(context, arguments)


class Change(Operation):
    """Its function is the first half, which returns a Plan. The plan's effect is the second."""

    @property
    def result(self) -> type[BaseModel]:
        effect = self.returns.model_fields["effect"].annotation
        result: type[BaseModel] = get_type_hints(effect.apply)["return"]
        return result

    def plan(self, context: Context, arguments: BaseModel) -> Plan[Any]:
        with self._admitted(context):
            plan: Plan[Any] = self.function(context, arguments)
        # Any other plan is checked as it is applied, in a moment.
        if context.makes_card and context.caller.role != Role.ADMIN:
            with _discarded_if_refused(context, plan), context.workspace.catalog.read() as session:
                require_within_reach(session, context.caller.user_id, plan)
        return plan

    def admit_to(self, session: Session, caller: Caller, plan: Plan[Any]) -> None:
        """A role or a restriction may have changed since the plan was made."""
        self.admit(caller := caller.as_of(session))
        if caller.role != Role.ADMIN:
            require_within_reach(session, caller.user_id, plan)

    def load_plan(self, stored: str) -> Plan[Any]:
        plan: Plan[Any] = self.returns.model_validate_json(stored)
        return plan

    def apply(
        self, transaction: Transaction, plan: Plan[Any], door: str, proposed_by: str | None = None
    ) -> tuple[BaseModel, int]:
        """Gives the result, and the change's id in the audit log."""
        check_basis(transaction, plan.basis)
        entry: dict[str, Any] = {
            "at": now(),
            "actor": transaction.actor,
            "proposed_by": proposed_by,
            "door": door,
            "operation": self.name,
            "summary": plan.preview.summary,
        }
        touched = plan.effect.touches()
        before = standing(transaction, touched, with_cursors=True) if touched else None
        result: BaseModel = plan.effect.apply(transaction)
        if touched and before:
            reversal = Reversal(before=before, after=standing(transaction, touched))
            entry["reversal"] = reversal.model_dump(exclude_defaults=True)
        transaction.announce(Topic.WORKSPACE_CHANGED)
        change_id = transaction.connection().execute(_AUDIT, entry).scalar_one()
        # Not the summary, which can name a partition's values.
        told = {key: entry[key] for key in ("operation", "actor", "door")}
        transaction.record("change_applied", change_id=change_id, **told)
        return result, change_id

    async def _perform(self, context: Context, arguments: BaseModel) -> BaseModel:
        return await in_thread(self.plan_and_apply, context, arguments)

    def plan_and_apply(self, context: Context, arguments: BaseModel) -> BaseModel:
        caller, catalog = context.caller, context.workspace.catalog
        if caller.door == Door.CHAT:
            raise Forbidden("A change from chat needs a confirmation.")
        plan = self.plan(context, arguments)
        with _discarded_if_refused(context, plan), catalog.write(caller.name) as transaction:
            self.admit_to(transaction, caller, plan)
            if plan.effect.changes_anything():
                return self.apply(transaction, plan, caller.through)[0]
            result: BaseModel = plan.effect.apply(transaction)
            return result


@contextmanager
def _discarded_if_refused(context: Context, plan: Plan[Any]) -> Iterator[None]:
    try:
        yield
    except Refusal:
        context.workspace.store.discard(plan.effect.kept_files())
        raise


def read(*, chat: bool, agents: bool, role: Role = Role.VIEWER) -> Callable[[Function], Operation]:
    doors = [Door.CHAT] * chat + [Door.AGENT, Door.READ_ONLY_AGENT] * agents
    return lambda function: Operation.of(function, *doors, role=role)


def change(
    *, chat: bool, agents: bool, role: Role = Role.EDITOR, kind: type[Change] = Change
) -> Callable[[Function], Change]:
    doors = [Door.CHAT] * chat + [Door.AGENT] * agents
    return lambda function: kind.of(function, *doors, role=role)
