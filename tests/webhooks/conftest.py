import json
from datetime import UTC, datetime
from itertools import count

import pytest
from sqlmodel import select

from core.errors import Refusal
from core.sources.webhooks.admission import Hook
from core.sources.webhooks.batch import Delivery, store_batch
from core.sources.webhooks.tables import Webhook
from tests.harness import Engine

RECEIVED = datetime(2026, 10, 3, 12, 30, tzinfo=UTC)
_numbers = count()


class Feed:
    """A webhook without HTTP, so that a test decides which requests share a batch."""

    def __init__(self, engine, dataset=None, **options):
        name = f"hook_{next(_numbers)}"
        self.engine, self.dataset = engine, dataset or name
        engine.call("create_webhook", name=name, dataset=self.dataset, **options)
        with engine.workspace.catalog.read() as session:
            found = session.exec(select(Webhook).where(Webhook.name == name)).one()
        self.hook = Hook(found.id, name, self.dataset, found.secret_digest)

    def batch(self, *bodies, key=None, received=RECEIVED, streak=None):
        """Each request's answer, or its refusal's problem."""
        key = key and (self.hook.id, key)
        deliveries = [Delivery(self.hook, body.encode(), key, received) for body in bodies]
        return [
            each.problem if isinstance(each, Refusal) else json.loads(each)
            for each in store_batch(self.engine.workspace, deliveries, streak)
        ]

    def send(self, *bodies):
        """One after another. Gives the last answer."""
        answers = [answer for body in bodies for answer in self.batch(body)]
        assert all(isinstance(answer, dict) for answer in answers), answers
        return answers[-1]

    def table(self):
        """Each column's type and values."""
        found = self.engine.call(
            "query", sql=f"SELECT * EXCLUDE (_received_at) FROM {self.dataset}", limit=10_000
        )
        return {
            column["name"]: (column["type"], [row[at] for row in found["rows"]])
            for at, column in enumerate(found["columns"])
        }

    @property
    def version(self):
        return self.engine.call("get_dataset", name=self.dataset)["version"]


@pytest.fixture(scope="module")
def shared_engine(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("data")) as opened:
        yield opened


@pytest.fixture
def feed(shared_engine):
    return Feed(shared_engine)
