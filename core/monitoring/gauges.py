"""The workspace's state as metrics. It is read when asked for, so it costs nothing in between."""

from collections.abc import Iterable, Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from sqlmodel import Session, col, func, select

from core.catalog.tables import Alert, Run, RunState, now
from core.sources.syncs.tables import Sync, SyncState

_WAITING = (RunState.QUEUED, RunState.PENDING)


def gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"sluicegate_{name}", meaning, value)


def _by(label: str, name: str, meaning: str, values: Iterable[tuple[str, float | None]]) -> Metric:
    family = GaugeMetricFamily(f"sluicegate_{name}", meaning, labels=[label])
    for key, value in values:
        if value is not None:
            family.add_metric([key], value)
    return family


def workspace_gauges(session: Session) -> Iterator[Metric]:
    runs = dict(session.exec(select(Run.state, func.count()).group_by(Run.state)).all())
    yield _by("state", "runs", "Runs by state.", ((each, runs.get(each, 0)) for each in RunState))
    yield gauge("queue_depth", "Runs that wait to start.", sum(runs.get(s, 0) for s in _WAITING))
    oldest = session.exec(select(func.min(Run.queued_at)).where(col(Run.state).in_(_WAITING))).one()
    waited = (now() - oldest).total_seconds() if oldest else 0
    yield gauge("queue_wait_seconds", "How long the oldest of them has waited.", waited)
    alerts = select(func.count()).select_from(Alert).where(col(Alert.closed_at).is_(None))
    yield gauge("open_alerts", "Alerts that are open.", session.exec(alerts).one())

    syncs = session.exec(select(Sync).where(col(Sync.deleted_at).is_(None))).all()
    states = [each.observed_state for each in syncs]
    yield _by("state", "syncs", "Syncs by state.", ((s, states.count(s)) for s in SyncState))
    lags = ((each.name, each.lag_seconds) for each in syncs)
    yield _by("sync", "sync_lag_seconds", "How far a sync is behind its source.", lags)
    retained = ((each.name, each.retained_bytes) for each in syncs)
    yield _by("sync", "sync_retained_bytes", "The log that its source holds for it.", retained)
