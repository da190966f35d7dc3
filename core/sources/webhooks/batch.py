"""Storing the requests of one batch as one version of their dataset."""

import hashlib
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy.exc import OperationalError
from sqlmodel import Session

from core.catalog.database import CatalogUnavailable
from core.catalog.tables import Dataset
from core.datasets.lookup import require_dataset
from core.datasets.readers.errors import ValueDoesNotFit
from core.datasets.table import Table, Write
from core.datasets.versions import Action, publish
from core.errors import InternalError, LimitExceeded, Refusal
from core.operations.basis import Stale, check_basis, on_data, on_schema
from core.pipelines.graph import require_writable
from core.pipelines.triggers import start_triggered_runs
from core.sources.webhooks.admission import ALL_HOOKS, Hook, WebhookUnavailable, unknown_hook
from core.sources.webhooks.events import InvalidEvents, parse_events
from core.sources.webhooks.layout import Layout
from core.sources.webhooks.receipts import (
    IdempotencyKeyReused,
    Key,
    Receipt,
    find_receipts,
    record_receipts,
)
from core.sources.webhooks.staging import Lines, has_values, write_rows
from core.sql.errors import StorageUnavailable
from core.workspace import Workspace

_ATTEMPTS = 5

log = logging.getLogger(__name__)

Outcome = str | Refusal  # the answer as JSON, or why nothing was added


class Delivery(NamedTuple):
    hook: Hook
    body: bytearray
    key: Key | None
    received: datetime


@dataclass
class Streak:
    """Batches that follow each other closely. Each starts from the dataset that the last left."""

    dataset: Dataset | None = None


def store_batch(
    workspace: Workspace, deliveries: Sequence[Delivery], streak: Streak | None = None
) -> list[Outcome]:
    """An outcome for each delivery. A refused batch is halved, until its cause is alone."""
    try:
        for _ in range(_ATTEMPTS):
            with suppress(Stale):
                return _Batch(workspace, deliveries, streak or Streak()).store()
        failure: Refusal = WebhookUnavailable("The dataset kept changing. Send the request again.")
    except (OSError, StorageUnavailable):
        log.exception("A webhook's events could not be stored")
        failure = WebhookUnavailable("The data folder could not be written. Nothing was added.")
    except OperationalError:
        failure = CatalogUnavailable()
    except Refusal as refusal:
        if half := len(deliveries) // 2:
            first, second = deliveries[:half], deliveries[half:]
            return store_batch(workspace, first) + store_batch(workspace, second)
        failure = refusal
    except Exception:  # never tried again, since it may have come after the commit
        log.exception("A webhook's events could not be stored")
        failure = InternalError()
    return [failure] * len(deliveries)


class _Batch:
    def __init__(
        self, workspace: Workspace, deliveries: Sequence[Delivery], streak: Streak
    ) -> None:
        self._workspace, self._deliveries, self._streak = workspace, deliveries, streak
        assumed, streak.dataset = streak.dataset, None  # a second attempt assumes nothing
        self._is_assuming = assumed is not None
        if assumed:  # the commit checks all of it
            self._dataset, self._hooks = assumed, {each.hook for each in deliveries}
        else:
            with workspace.catalog.read() as session:
                self._dataset = require_dataset(session, deliveries[0].hook.dataset)
                require_writable(session, self._dataset.name)
                self._hooks = _hooks(session)
        self._earlier: dict[Key, Receipt] = {}
        if keys := [each.key for each in deliveries if each.key]:
            with workspace.catalog.read() as session:
                self._earlier = find_receipts(session, keys)
        self._stored = workspace.snapshots.table(self._dataset)
        self._layout = Layout(self._stored, partial(has_values, workspace, self._stored))
        self._receipts: dict[Key, Receipt] = {}
        self._senders: set[Hook] = set()

    def store(self) -> list[Outcome]:
        with self._workspace.store.draft() as path:
            lines = Lines(path)
            outcomes = [self._outcome(delivery, lines) for delivery in self._deliveries]
            if self._is_assuming and not lines.longest_request:
                raise Stale  # no commit would check what the answers rest on
            added = self._layout.table
            if lines.longest_request:
                added = write_rows(self._workspace, lines, added)
        if added.files or self._receipts:
            self._commit(added)
        return outcomes

    def _outcome(self, delivery: Delivery, lines: Lines) -> Outcome:
        hook, body, key, _ = delivery
        if hook not in self._hooks:
            return unknown_hook()
        digest = hashlib.sha256(body).hexdigest() if key else ""
        if key and (receipt := self._earlier.get(key) or self._receipts.get(key)):
            return receipt.answer if receipt.body_digest == digest else IdempotencyKeyReused()
        try:
            events = parse_events(body)
            rows, notes = self._layout.take(events, delivery.received)
        except (InvalidEvents, LimitExceeded, ValueDoesNotFit) as refusal:
            return refusal
        lines.add(rows.encode())
        self._senders.add(hook)
        answer = json.dumps({"dataset": hook.dataset, "rows": len(events), "notes": notes})
        if key:
            self._receipts[key] = Receipt(digest, answer)
        return answer

    def _commit(self, added: Table) -> None:
        author = f"webhook {', '.join(sorted(hook.name for hook in self._senders))}"
        try:
            with self._workspace.catalog.write(author) as transaction:
                self._check_unchanged(transaction, added)
                record_receipts(transaction, self._receipts)
                dataset, write = require_dataset(transaction, self._dataset.name), Write(added)
                if added.files:
                    publish(transaction, dataset, write, Action.APPEND)
                    start_triggered_runs(transaction, dataset, write.partitions)
        except Refusal:
            self._workspace.store.discard(added.file_names)
            raise
        self._streak.dataset = dataset

    def _check_unchanged(self, session: Session, added: Table) -> None:
        # A column takes any type while it has no values, so no other write may have come between.
        retyped = not set(self._stored.columns) <= set(added.columns)
        relied_on = on_data if retyped or self._is_assuming else on_schema
        check_basis(session, [relied_on(self._dataset)])
        require_writable(session, self._dataset.name)
        if not self._senders <= _hooks(session):
            raise Stale
        if self._workspace.catalog.is_shared and find_receipts(session, self._receipts):
            raise Stale  # another server has stored the same request meanwhile


def _hooks(session: Session) -> set[Hook]:
    return set(map(Hook._make, session.connection().execute(ALL_HOOKS)))
