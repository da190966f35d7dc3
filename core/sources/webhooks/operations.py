"""Creating, listing and deleting webhooks, and rotating their secrets."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlmodel import Session, select

from core.accounts.credentials import new_token, token_digest
from core.catalog.by_name import ByName
from core.catalog.database import Transaction
from core.datasets.lookup import find_dataset
from core.datasets.schema import SchemaMismatch
from core.datasets.table import Write
from core.datasets.versions import Action, new_dataset, publish
from core.errors import NameTaken, Refusal
from core.names import Named, Nothing
from core.operations.definition import Context, change, read
from core.operations.plan import Done, Effect, Plan, Preview
from core.pipelines.graph import require_writable
from core.sources.webhooks.admission import PATH_PREFIX, announce_change
from core.sources.webhooks.layout import RECEIVED_DATE, first_layout
from core.sources.webhooks.tables import Webhook
from core.sources.webhooks.webhook_format import WebhookRequest


class WebhookNotFound(Refusal):
    """No webhook has that name."""

    status = 404


_WEBHOOKS = ByName("webhook", select(Webhook), WebhookNotFound)


class WebhookSecret(BaseModel):
    path: str = Field(description="POST events here, with the secret as a bearer key.")
    secret: str = Field(description="Shown this once.")
    path_with_secret: str = Field(description="For senders that can set no header.")


def check_webhook(session: Session, request: WebhookRequest) -> None:
    require_writable(session, request.dataset)
    dataset = find_dataset(session, request.dataset)
    if dataset and request.partition_by_day and RECEIVED_DATE not in dataset.partition_by:
        raise SchemaMismatch(
            f"`{dataset.name}` exists, and is not partitioned by `{RECEIVED_DATE}`.",
            hint="Leave out `partition_by_day`, or feed a new dataset.",
        )


def _prepare_dataset(transaction: Transaction, request: WebhookRequest) -> None:
    check_webhook(transaction, request)
    if not find_dataset(transaction, request.dataset):
        dataset = new_dataset(transaction, request.dataset, "Bronze")
        publish(transaction, dataset, Write(first_layout(request.partition_by_day)), Action.APPEND)


class CreateWebhook(Effect, frozen=True):
    request: WebhookRequest

    def apply(self, transaction: Transaction) -> WebhookSecret:
        name, target = self.request.name, self.request.dataset
        if _WEBHOOKS.find(transaction, name):
            raise NameTaken(f"There is already a webhook `{name}`.")
        _prepare_dataset(transaction, self.request)
        webhook = Webhook(name=name, dataset=target, secret_digest="", created_by=transaction.actor)
        return _give_secret(transaction, webhook)


class RedirectWebhook(Effect, frozen=True):
    """Its address and secret stay, so senders need not change."""

    request: WebhookRequest

    def apply(self, transaction: Transaction) -> Done:
        _prepare_dataset(transaction, self.request)
        _WEBHOOKS.require(transaction, self.request.name).dataset = self.request.dataset
        announce_change(transaction)
        return Done()


@change(chat=False, agents=False)
def create_webhook(context: Context, arguments: WebhookRequest) -> Plan[CreateWebhook]:
    """Make a URL, with a secret of its own, that appends JSON events to a dataset."""
    with context.workspace.catalog.read() as session:
        require_writable(session, arguments.dataset)
    summary = f"Create the webhook `{arguments.name}`, which feeds `{arguments.dataset}`"
    return Plan[CreateWebhook](
        preview=Preview(summary=summary), effect=CreateWebhook(request=arguments)
    )


class RotateSecret(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> WebhookSecret:
        return _give_secret(transaction, _WEBHOOKS.require(transaction, self.name))


@change(chat=False, agents=False)
def rotate_webhook_secret(context: Context, arguments: Named) -> Plan[RotateSecret]:
    """Give a webhook a new secret. The old one stops working at once."""
    preview = Preview(summary=f"Rotate the secret of the webhook `{arguments.name}`")
    return Plan[RotateSecret](preview=preview, effect=RotateSecret(name=arguments.name))


class DeleteWebhook(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        transaction.delete(_WEBHOOKS.require(transaction, self.name))
        announce_change(transaction)
        return Done()


@change(chat=False, agents=False)
def delete_webhook(context: Context, arguments: Named) -> Plan[DeleteWebhook]:
    """Delete a webhook. Its dataset stays."""
    preview = Preview(summary=f"Delete the webhook `{arguments.name}`")
    return Plan[DeleteWebhook](preview=preview, effect=DeleteWebhook(name=arguments.name))


class WebhookSummary(BaseModel):
    name: str
    dataset: str
    path: str
    created_at: datetime
    created_by: str


class WebhookList(BaseModel):
    webhooks: list[WebhookSummary]


@read(chat=False, agents=False)
def list_webhooks(context: Context, arguments: Nothing) -> WebhookList:
    """The webhooks, without their secrets."""
    with context.workspace.catalog.read() as session:
        found = session.exec(select(Webhook).order_by(Webhook.name))
        return WebhookList(
            webhooks=[WebhookSummary(**vars(each), path=PATH_PREFIX + each.name) for each in found]
        )


def _give_secret(transaction: Transaction, webhook: Webhook) -> WebhookSecret:
    secret, path = new_token(), PATH_PREFIX + webhook.name
    webhook.secret_digest = token_digest(secret)
    transaction.add(webhook)
    announce_change(transaction)
    return WebhookSecret(path=path, secret=secret, path_with_secret=f"{path}/{secret}")
