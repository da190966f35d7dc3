"""What reads or writes through a connection."""

from pydantic import BaseModel
from sqlmodel import Session, col, select

from core.catalog.tables import Dataset, DatasetKind
from core.errors import Refusal, listed
from core.sources.connectors.connector import SourceUnavailable
from core.sources.syncs.tables import syncs_using, syncs_with_position


class ConnectionInUse(Refusal):
    """A sync or an external dataset uses the connection."""

    status = 409


class Users(BaseModel):
    syncs: list[str]
    datasets: list[str]


def users_of(session: Session, name: str) -> Users:
    external = select(Dataset.name, Dataset.location).where(
        Dataset.kind == DatasetKind.EXTERNAL, col(Dataset.deleted_at).is_(None)
    )
    datasets = [
        each for each, place in session.exec(external) if place and place["connection"] == name
    ]
    return Users(syncs=syncs_using(session, name), datasets=sorted(datasets))


class Move(BaseModel, frozen=True):
    """An edit that points a connection elsewhere."""

    away_from: str
    only_address: bool

    def require_safe(self, session: Session, name: str) -> None:
        """A replication slot that is left behind holds its server's log until the disk is full.

        An address that has stopped answering can be corrected, and the slot is then looked for.
        """
        excused = SourceUnavailable.code() if self.only_address else None
        syncs = syncs_with_position(session, name)
        if names := [s.name for s in syncs if not (s.error and s.error["code"] == excused)]:
            raise ConnectionInUse(
                f"`{name}` cannot be pointed elsewhere while `{self.away_from}` has the position "
                f"of {listed(names)}.",
                hint="First stop each of those syncs without keeping its state, or delete it. If "
                "the database has only moved, say so on the connection's page, or with "
                "`same_database` of `update_connection`.",
            )


def require_unused(session: Session, name: str) -> None:
    users = users_of(session, name)
    if names := [*users.syncs, *users.datasets]:
        raise ConnectionInUse(
            f"The connection `{name}` is used by {listed(names)}.",
            hint="Delete its syncs and external datasets first.",
        )
