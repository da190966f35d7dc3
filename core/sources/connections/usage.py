"""What reads or writes through a connection."""

from pydantic import BaseModel
from sqlmodel import Session, col, select

from core.catalog.tables import Dataset, DatasetKind
from core.errors import Refusal, listed
from core.sources.syncs.tables import syncs_using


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


def require_unused(session: Session, name: str) -> None:
    users = users_of(session, name)
    if names := [*users.syncs, *users.datasets]:
        raise ConnectionInUse(
            f"The connection `{name}` is used by {listed(names)}.",
            hint="Delete its syncs and external datasets first.",
        )
