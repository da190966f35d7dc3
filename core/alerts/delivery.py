"""Sending alerts to the URL that the admin chose."""

import html
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from pydantic import HttpUrl
from sqlmodel import col, func, select

from core.catalog.tables import Alert
from core.names import Strict
from core.workspace import Workspace

RETRY_SECONDS = (5, 30, 120, 600, 3600)
QUIET_SECONDS = 5  # between messages, so that a backfill that fails does not flood a channel
_HEADLINES_PER_MESSAGE = 10


class AlertTarget(Strict):
    url: HttpUrl | None


class Courier:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._quiet_until: datetime | None = None

    def send_due(self, moment: datetime) -> datetime | None:
        """Sends all waiting alerts as one message, and gives the time to try again."""
        catalog = self._workspace.catalog
        if self._quiet_until and moment < self._quiet_until:
            return self._quiet_until
        with catalog.read() as session:
            target = self._workspace.vault.load(session, AlertTarget)
            due = session.exec(select(Alert).where(col(Alert.send_at) <= moment)).all()
        error = None
        if due and target and target.url:
            error = post(str(target.url), message([alert.headline for alert in due]))
            self._quiet_until = moment + timedelta(seconds=QUIET_SECONDS)
        with catalog.write() as transaction:
            for alert in (transaction.get_one(Alert, each.id) for each in due):
                pauses = RETRY_SECONDS[alert.send_attempts :] if error else ()
                alert.send_at = moment + timedelta(seconds=pauses[0]) if pauses else None
                alert.send_attempts, alert.send_error = alert.send_attempts + 1, error
            return transaction.exec(select(func.min(Alert.send_at))).one()


def message(headlines: Sequence[str]) -> dict[str, Any]:
    """Slack reads `text` and Teams reads the Adaptive Card. Neither gets markup from the data."""
    lines = list(headlines[:_HEADLINES_PER_MESSAGE])
    if more := len(headlines) - len(lines):
        lines.append(f"And {more:,} more.")
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [
            {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]}
            for line in lines
        ],
    }
    return {
        "type": "message",
        "text": html.escape("\n".join(lines), quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "attachments": [
            {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        ],
    }


def post(url: str, body: dict[str, Any]) -> str | None:
    """What went wrong, in words that leave out the URL, which is a secret."""
    import httpx  # slow to load, and most servers never need it

    try:
        response = httpx.post(url, json=body, timeout=10)
    except httpx.HTTPError as error:
        return f"The URL could not be reached ({type(error).__name__})."
    return None if response.is_success else f"The URL answered {response.status_code}."
