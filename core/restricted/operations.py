"""Restricting a dataset, naming its readers, and lifting that."""

from pydantic import BaseModel, Field
from sqlmodel import Session, col, delete, select

from core.accounts.lookup import UserName, require_user
from core.catalog.database import Transaction
from core.catalog.tables import Dataset, DatasetReader, Role, User
from core.datasets.lookup import find_dataset, require_dataset
from core.errors import Refusal, listed
from core.names import Named
from core.operations.definition import Context, change, read
from core.operations.plan import Done, Effect, Plan, Preview
from core.pipelines.graph import edges
from core.restricted.access import hidden_ids, inherit_restriction
from core.restricted.lineage import built_from


class RestrictionInherited(Refusal):
    """The dataset is built from a restricted one, so it stays restricted."""

    status = 409


class NotRestricted(Refusal):
    """The dataset is not restricted, so everyone can read it."""

    status = 409


class Restriction(Named):
    restricted: bool


class Restricted(BaseModel):
    restricted_downstream: list[str] = Field(description="Each is lifted on its own.")


class Restrict(Effect, frozen=True):
    wanted: Restriction

    def apply(self, transaction: Transaction) -> Restricted:
        dataset = require_dataset(transaction, self.wanted.name)
        graph = built_from(transaction, dataset.name)
        names = {edge.destination for edge in graph} - {dataset.name}
        # The deleted ones too, which can be restored.
        built = transaction.exec(select(Dataset).where(col(Dataset.name).in_(names))).all()
        if self.wanted.restricted:
            dataset.restricted = True
            _pass_down([dataset, *built], {(edge.source, edge.destination) for edge in graph})
        else:
            _lift(transaction, dataset)
        shown = (each.name for each in built if each.restricted and not each.deleted_at)
        return Restricted(restricted_downstream=sorted(shown))


def _pass_down(datasets: list[Dataset], flows: set[tuple[str, str]]) -> None:
    """From the first of them to the rest. The edges come in no order, hence the repetition."""
    sources = [
        (built, [each for each in datasets if (each.name, built.name) in flows])
        for built in datasets[1:]
    ]
    settled = None
    while settled != (settled := [(each.restricted, each.restricted_by) for each in datasets]):
        for built, its_sources in sources:
            inherit_restriction(built, its_sources)


def _lift(transaction: Transaction, dataset: Dataset) -> None:
    """What was restricted only through this dataset takes over its readers."""
    _require_open_sources(transaction, dataset.name)
    readers = _named_readers(transaction, dataset)
    for built in transaction.exec(select(Dataset).where(col(Dataset.restricted))).all():
        if dataset.id in (sources := built.restricted_by or []):
            built.restricted_by = [each for each in sources if each != dataset.id] or None
            for user_id in () if built.restricted_by else readers:
                transaction.merge(DatasetReader(user_id=user_id, dataset_id=built.id))
    transaction.exec(delete(DatasetReader).where(col(DatasetReader.dataset_id) == dataset.id))
    dataset.restricted, dataset.restricted_by = False, None


@change(chat=False, agents=False, role=Role.ADMIN)
def set_dataset_restricted(context: Context, arguments: Restriction) -> Plan[Restrict]:
    """Keep the values of a dataset, and of everything built from it, for admins and named readers.
    Other people, the model and agents' keys still get its schema."""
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


def _named_readers(session: Session, dataset: Dataset) -> set[int]:
    named = select(DatasetReader.user_id).where(DatasetReader.dataset_id == dataset.id)
    return set(session.exec(named))


class Naming(Named):
    user: UserName
    reader: bool = Field(True, description="False takes the name off.")


class NameReader(Effect, frozen=True):
    wanted: Naming

    def apply(self, transaction: Transaction) -> Done:
        dataset = require_dataset(transaction, self.wanted.name)
        user = require_user(transaction, self.wanted.user)
        if not dataset.restricted:
            raise NotRestricted(hint="Restrict it first, on its Sharing page.")
        if self.wanted.reader:
            transaction.merge(DatasetReader(user_id=user.id, dataset_id=dataset.id))
        elif named := transaction.get(DatasetReader, (user.id, dataset.id)):
            transaction.delete(named)
        return Done()


@change(chat=False, agents=False, role=Role.ADMIN)
def set_dataset_reader(context: Context, arguments: Naming) -> Plan[NameReader]:
    """Let a user read a restricted dataset and what is built from it, or end that."""
    verb = "Name" if arguments.reader else "Remove"
    summary = f"{verb} `{arguments.user}` as a reader of `{arguments.name}`"
    return Plan[NameReader](preview=Preview(summary=summary), effect=NameReader(wanted=arguments))


class Readers(BaseModel):
    may_read: bool = Field(description="Whether you may.")
    restricted_by: list[str] = Field(description="The restricted datasets it was built from.")
    named: list[str]
    inherited: list[str] = Field(description="Those who may read all of `restricted_by`.")


@read(chat=False, agents=False)
def get_dataset_readers(context: Context, arguments: Named) -> Readers:
    """Who may read a restricted dataset, besides the admins."""
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
        named = _named_readers(session, dataset)
        users = session.exec(select(User).order_by(User.name)).all()
        others = (each for each in users if each.id not in named and each.role != Role.ADMIN)
        sources = select(Dataset.name).where(col(Dataset.id).in_(dataset.restricted_by or []))
        return Readers(
            may_read=dataset.id not in hidden_ids(session, context.caller.user_id),
            restricted_by=sorted(session.exec(sources)),
            named=[each.name for each in users if each.id in named],
            inherited=[
                each.name
                for each in others
                if dataset.restricted_by and dataset.id not in hidden_ids(session, each.id)
            ],
        )
