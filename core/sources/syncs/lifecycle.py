"""Commands, which set a sync's desired state. Its worker then brings the observed one along."""

from operator import not_
from typing import Literal

from pydantic import BaseModel, Field

from core.alerts.log import AlertKind, close_alert
from core.catalog.database import Transaction
from core.catalog.tables import now
from core.errors import Refusal, listed
from core.events import Event, Topic
from core.names import Named
from core.operations.basis import on_sync
from core.operations.definition import Change, Context, change
from core.operations.plan import Effect, Plan, Preview
from core.sources.syncs.card import what_a_start_does
from core.sources.syncs.log import note
from core.sources.syncs.lookup import definition_of, is_releasing, progress_of, require_sync
from core.sources.syncs.progress import Progress
from core.sources.syncs.tables import Sync, SyncState
from core.sources.syncs.uses import record_uses, require_datasets_free

Verb = Literal["start", "pause", "resume", "stop", "delete"]
_AT_REST = (SyncState.NEW, SyncState.STOPPED, SyncState.COMPLETED)
ALLOWED_FROM: dict[Verb, tuple[SyncState, ...]] = {
    "start": _AT_REST,
    "pause": (SyncState.RUNNING,),
    "resume": (SyncState.PAUSED,),
    "stop": (SyncState.RUNNING, SyncState.PAUSED, SyncState.FAILED),
    "delete": (*_AT_REST, SyncState.FAILED),
}
_LEADS_TO: dict[Verb, tuple[SyncState, str]] = {
    "start": (SyncState.RUNNING, "started"),
    "pause": (SyncState.PAUSED, "paused"),
    "resume": (SyncState.RUNNING, "resumed"),
    "stop": (SyncState.STOPPED, "stopped"),
    "delete": (SyncState.STOPPED, "deleted"),
}
_RELEASE_SECONDS = 15


class LifecycleIllegalTransition(Refusal):
    """The sync's state does not allow this command."""

    status = 409


class LifecycleIncompatibleRevision(Refusal):
    """The sync's definition changed while it was paused."""

    status = 409


def verbs_for(sync: Sync) -> list[Verb]:
    return [verb for verb, states in ALLOWED_FROM.items() if sync.state in states]


def _require_legal(sync: Sync, verb: Verb) -> None:
    if verb not in verbs_for(sync):
        raise LifecycleIllegalTransition(
            f"`{sync.name}` is {sync.state}, so it cannot be {_LEADS_TO[verb][1]}.",
            hint=f"From there it takes {listed(verbs_for(sync), 'or')}.",
        )
    if verb == "resume" and sync.definition != sync.started_with:
        raise LifecycleIncompatibleRevision(
            f"The definition of `{sync.name}` has changed since it was started.",
            hint="Stop it, keeping its state, and start it. Tables that did not change go on "
            "from where they were.",
        )


class Commanded(BaseModel):
    name: str
    desired_state: SyncState
    observed_state: SyncState


class Command(Effect, frozen=True):
    name: str
    verb: Verb
    clears: bool = False

    def apply(self, transaction: Transaction) -> Commanded:
        sync = require_sync(transaction, self.name)
        _require_legal(sync, self.verb)
        sync.desired_state, done = _LEADS_TO[self.verb]
        sync.epoch, sync.revision = sync.epoch + 1, sync.revision + 1
        sync.last_change = f"{transaction.actor} {done} it"
        sync.error = sync.lag_seconds = None
        close_alert(transaction, AlertKind.SYNC, sync.name)
        if self.verb == "start":
            require_datasets_free(transaction, definition_of(sync))
            sync.started_with, sync.next_run_at = sync.definition, now()
        if sync.desired_state == SyncState.RUNNING and sync.observed_state != SyncState.PAUSED:
            sync.observed_state = SyncState.NEW  # how it last stood must not pass for this run's
        if self.clears:
            sync.progress = progress_of(sync).cleared().model_dump_json()
            sync.releasing = bool(sync.kept_in_source or sync.kept_in_target)
        if self.verb == "delete":
            sync.deleted_at = now()
        record_uses(transaction, sync)
        cleared = ", and cleared its position" if self.clears else ""
        note(transaction, sync, f"{sync.last_change}{cleared}.")
        transaction.announce(Topic.SYNC_COMMANDED)
        return Commanded(**vars(sync))


def _plan(context: Context, command: Command) -> Plan[Command]:
    with context.workspace.catalog.read() as session:
        sync = require_sync(session, command.name)
        _require_legal(sync, command.verb)
    preview = Preview(
        summary=f"{command.verb.capitalize()} sync `{sync.name}`",
        consequences=_consequences(sync, command),
        destructive=command.clears,
    )
    return Plan[Command](preview=preview, effect=command, basis=[on_sync(sync)])


def _consequences(sync: Sync, command: Command) -> list[str]:
    if command.verb == "start":
        progress = Progress() if command.clears else progress_of(sync)
        return what_a_start_does(definition_of(sync), progress)
    if command.verb == "resume":
        return ["It goes on from where it was."]
    source = sync.kept_in_source
    if not command.clears:
        holding = (
            [f"Meanwhile `{source}` may keep its log, which takes disk there."] if source else []
        )
        return ["It keeps its position, and can go on from there.", *holding]
    again = ["The next start reads its tables afresh."] if command.verb == "stop" else []
    released = f", and `{source}` no longer keeps its log for it" if source else ""
    return [f"Its position is cleared{released}.", *again, "The rows that it has copied stay."]


class Start(Named):
    afresh: bool = Field(False, description="Clear its position first, as a plain stop does.")


@change(chat=True, agents=True)
def start_sync(context: Context, arguments: Start) -> Plan[Command]:
    """Start a NEW, STOPPED or COMPLETED sync."""
    return _plan(context, Command(name=arguments.name, verb="start", clears=arguments.afresh))


@change(chat=True, agents=True)
def pause_sync(context: Context, arguments: Named) -> Plan[Command]:
    """Pause a RUNNING sync."""
    return _plan(context, Command(name=arguments.name, verb="pause"))


@change(chat=True, agents=True)
def resume_sync(context: Context, arguments: Named) -> Plan[Command]:
    """Resume a PAUSED sync."""
    return _plan(context, Command(name=arguments.name, verb="resume"))


class Stop(Named):
    keep_state: bool = Field(False, description="Keep its position, to go on from there later.")


@change(chat=True, agents=True)
def stop_sync(context: Context, arguments: Stop) -> Plan[Command]:
    """Stop a sync. Only keep_state keeps its position."""
    return _plan(
        context, Command(name=arguments.name, verb="stop", clears=not arguments.keep_state)
    )


class _AnsweredOnceReleased(Change):
    """The caller may delete the connection next, which the release needs."""

    async def _perform(self, context: Context, arguments: BaseModel) -> BaseModel:
        assert isinstance(arguments, Named)
        result, catalog = await super()._perform(context, arguments), context.workspace.catalog

        def releasing() -> bool:
            with catalog.read() as session:
                return is_releasing(session, arguments.name)

        moved = Event(Topic.SYNC_MOVED, arguments.name)
        await context.workspace.events.until(moved, releasing, not_, _RELEASE_SECONDS)
        return result


@change(chat=True, agents=False, kind=_AnsweredOnceReleased)
def delete_sync(context: Context, arguments: Named) -> Plan[Command]:
    """Delete an idle one. Its datasets stay."""
    return _plan(context, Command(name=arguments.name, verb="delete", clears=True))
