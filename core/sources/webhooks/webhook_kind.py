"""Storing a webhook's file."""

from sqlmodel import Session, select

from core.datasets.lookup import find_dataset
from core.operations.definition import Operation
from core.operations.plan import Effect
from core.resources.kind import Batch, Kind
from core.sources.webhooks.layout import RECEIVED_DATE
from core.sources.webhooks.operations import (
    CreateWebhook,
    RedirectWebhook,
    check_webhook,
    create_webhook,
    list_webhooks,
)
from core.sources.webhooks.tables import Webhook
from core.sources.webhooks.webhook_format import WebhookFormat, WebhookRequest


class Webhooks(WebhookFormat, Kind[WebhookRequest]):
    listed_by = list_webhooks

    def stored(self, session: Session) -> list[WebhookRequest]:
        return [
            _as_its_dataset_is(session, WebhookRequest(name=each.name, dataset=each.dataset))
            for each in session.exec(select(Webhook)).all()
        ]

    def settled(
        self, wanted: WebhookRequest, current: WebhookRequest | None, batch: Batch
    ) -> WebhookRequest:
        with batch.context.workspace.catalog.read() as session:
            return _as_its_dataset_is(session, wanted)

    def needs(self, wanted: WebhookRequest, current: WebhookRequest | None) -> list[Operation]:
        return [create_webhook]

    def plan(
        self, wanted: WebhookRequest, current: WebhookRequest | None, batch: Batch
    ) -> list[Effect]:
        with batch.context.workspace.catalog.read() as session:
            check_webhook(session, wanted)
        return [RedirectWebhook(request=wanted) if current else CreateWebhook(request=wanted)]

    def remark(
        self, wanted: WebhookRequest, current: WebhookRequest | None, batch: Batch
    ) -> str | None:
        command = f"sluicegate call rotate_webhook_secret name={wanted.name}"
        return None if current else f"To get its secret, run `{command}`."


def _as_its_dataset_is(session: Session, request: WebhookRequest) -> WebhookRequest:
    dataset = find_dataset(session, request.dataset)
    by_day = dataset is not None and RECEIVED_DATE in dataset.partition_by
    return request.model_copy(update={"partition_by_day": by_day or request.partition_by_day})


KIND = Webhooks()
