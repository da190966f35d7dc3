"""Restricting a dataset, and lifting that."""

from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from core.catalog.database import Transaction
from core.catalog.tables import Dataset, Role
from core.datasets.lookup import find_dataset, require_dataset
from core.errors import Refusal, listed
from core.names import Named
from core.operations.definition import Context, change
from core.operations.plan import Effect, Plan, Preview
from core.pipelines.graph import edges
from core.restricted.lineage import built_from


class RestrictionInherited(Refusal):
    """The dataset is built from a restricted one, so it stays restricted."""

    status = 409


class Restriction(Named):
    restricted: bool


class Restricted(BaseModel):
    restricted_downstream: list[str] = Field(description="Each is lifted on its own.")


class Restrict(Effect, frozen=True):
    wanted: Restriction

    def apply(self, transaction: Transaction) -> Restricted:
        name = self.wanted.name
        if not self.wanted.restricted:
            _require_open_sources(transaction, name)
        require_dataset(transaction, name).restricted = self.wanted.restricted
        names = {edge.destination for edge in built_from(transaction, name)} - {name}
        built = transaction.exec(select(Dataset).where(col(Dataset.name).in_(names))).all()
        for dataset in built:  # the deleted ones too, which can be restored
            dataset.restricted |= self.wanted.restricted
        shown = (each.name for each in built if each.restricted and not each.deleted_at)
        return Restricted(restricted_downstream=sorted(shown))


@change(chat=False, agents=False, role=Role.ADMIN)
def set_dataset_restricted(context: Context, arguments: Restriction) -> Plan[Restrict]:
    """Keep the values of a dataset, and of everything built from it, from the model and from
    agents' keys. They still get its schema."""
    verb = "Restrict" if arguments.restricted else "Lift the restriction on"
    preview = Preview(summary=f"{verb} `{arguments.name}`")
    return Plan[Restrict](preview=preview, effect=Restrict(wanted=arguments))


def _require_open_sources(session: Session, name: str) -> None:
    sources = (
        find_dataset(session, each.source) for each in edges(session) if each.destination == name
    )
    if restricted := [each.name for each in sources if each and each.restricted]:
        raise RestrictionInherited(
            f"`{name}` is built from {listed(restricted)}.",
            hint="Lift the restriction there first.",
        )
