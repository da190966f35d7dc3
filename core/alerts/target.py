"""Looking at, and trying, the URL that alerts are sent to."""

from pydantic import BaseModel, Field, HttpUrl

from core.alerts.delivery import AlertTarget, message, post
from core.catalog.tables import Role
from core.errors import Refusal
from core.names import Nothing
from core.operations.definition import Context, read
from core.operations.plan import Done


class AlertNotSent(Refusal):
    """No alert URL is set, or it did not take the message."""

    status = 409


class AlertHost(BaseModel):
    host: str | None = Field(description="The rest of the URL is a secret.")


def _url(context: Context) -> HttpUrl | None:
    with context.workspace.catalog.read() as session:
        target = context.workspace.vault.load(session, AlertTarget)
    return target.url if target else None


@read(chat=False, agents=False, role=Role.ADMIN)
def get_alert_url(context: Context, arguments: Nothing) -> AlertHost:
    """The host that alerts are sent to, if any."""
    url = _url(context)
    return AlertHost(host=url.host if url else None)


@read(chat=False, agents=False, role=Role.ADMIN)
def test_alert_url(context: Context, arguments: Nothing) -> Done:
    """Send a test message to the alert URL. It raises no alert."""
    if not (url := _url(context)):
        raise AlertNotSent("No alert URL is set.", hint="Set one under Settings → Notifications.")
    text = f"A test from Sluicegate, sent by {context.caller.name}. Alerts will arrive here."
    if error := post(str(url), message([text])):
        raise AlertNotSent(error)
    return Done()
