"""What is said about a dataset, all at once, and even before its first write."""

from core.alerts.operations import Expect, Expectation
from core.catalog.database import Transaction
from core.catalog.tables import Dataset
from core.datasets.dataset_format import Facts
from core.datasets.describing import Describe, Wording
from core.datasets.lookup import find_dataset
from core.operations.plan import Done, Effect
from core.resources.tables import AwaitedDataset


class SetFacts(Effect, frozen=True):
    name: str
    facts: Facts

    def apply(self, transaction: Transaction) -> Done:
        facts = self.facts
        if not (dataset := find_dataset(transaction, self.name)):
            transaction.merge(AwaitedDataset(name=self.name, facts=facts.model_dump()))
            return Done()
        columns = dict.fromkeys(dataset.column_descriptions or (), "") | facts.columns
        after = Wording(tier=facts.tier, description=facts.description, columns=columns)
        Describe(name=self.name, before=after.held_by(dataset), after=after).apply(transaction)
        if dataset.update_by != facts.model_dump()["update_by"]:
            Expect(wanted=Expectation(name=self.name, update_by=facts.update_by)).apply(transaction)
        return Done()


def describe_if_awaited(transaction: Transaction, dataset: Dataset) -> None:
    if awaited := transaction.get(AwaitedDataset, dataset.name):
        facts = Facts(**awaited.facts)
        SetFacts(name=dataset.name, facts=facts).apply(transaction)
        dataset.restricted, dataset.published_as_delta = facts.restricted, facts.published_as_delta
        transaction.delete(awaited)
