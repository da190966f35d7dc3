"""A webhook's definition. Its secret is made by the server, and is in no file."""

from pydantic import Field

from core.names import Name, Named
from core.resources.formats import Format, Uses
from core.sources.webhooks.layout import RECEIVED_DATE


class WebhookRequest(Named):
    dataset: Name = Field(description="It is created if it is missing.")
    partition_by_day: bool = Field(
        False, description=f"Partition the new dataset by `{RECEIVED_DATE}`, the day in UTC."
    )


class WebhookFormat(Format[WebhookRequest]):
    model = WebhookRequest
    rank = 30

    def uses(self, definition: WebhookRequest) -> Uses:
        return Uses(loads=[definition.dataset])


FORMAT = WebhookFormat()
