"""`/healthz` for a load balancer, and `/metrics` for Prometheus."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Gauge, generate_latest
from prometheus_client.core import Metric
from sqlalchemy.exc import SQLAlchemyError
from sqlmodel import select

from core.background import Work
from core.catalog.database import Catalog, CatalogUnavailable
from core.monitoring.gauges import gauge, workspace_gauges
from core.monitoring.metrics import REGISTRY
from core.resources.tables import CatalogIdentity
from core.sources.syncs.operations import list_syncs

CHAT_SOCKETS = Gauge("sluicegate_chat_sockets", "Open chat sockets.", registry=REGISTRY)
_PATIENCE_SECONDS = 3


class Health:
    """Callers share one look, so a catalog that hangs holds one thread however many ask."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._look: asyncio.Task[bool] | None = None

    async def answer(self) -> dict[str, str]:
        if not self._look or self._look.done():
            self._look = asyncio.create_task(asyncio.to_thread(self._reaches_catalog))
        look = self._look
        await asyncio.wait([look], timeout=_PATIENCE_SECONDS)
        if not (look.done() and look.result()):
            raise CatalogUnavailable("The catalog cannot be reached.")
        return {"status": "ok"}

    def _reaches_catalog(self) -> bool:
        try:
            with self._catalog.read() as session:
                return session.exec(select(CatalogIdentity.id)).first() is not None
        except SQLAlchemyError:
            return False


@dataclass(frozen=True)
class Metrics:
    catalog: Catalog
    work: Work

    def answer(self, request: Request) -> Response:
        list_syncs.admit(request.state.caller)  # their names are all that it tells of the data
        return Response(generate_latest(self), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def collect(self) -> Iterator[Metric]:
        yield from REGISTRY.collect()
        yield gauge("lease_held", "1 if this server may execute runs.", self.work.has_lease)
        yield gauge("leader", "1 if this server runs syncs and schedules.", self.work.leads)
        try:
            with self.catalog.read() as session:
                gauges = list(workspace_gauges(session))
        except SQLAlchemyError:
            gauges = []
        yield gauge("catalog_up", "1 if the catalog answered.", bool(gauges))
        yield from gauges
