"""Finds the operations that feature modules define."""

from types import ModuleType

from core.accounts import operations as accounts
from core.alerts import operations as alerts
from core.datasets import compaction, upload
from core.datasets import operations as datasets
from core.errors import Refusal, did_you_mean
from core.operations.definition import Operation
from core.pipelines import deploy, details, lineage
from core.pipelines import operations as pipelines
from core.runs import backfill
from core.runs import operations as runs


class UnknownOperation(Refusal):
    """No operation has that name."""

    status = 404


def operations_in(*modules: ModuleType) -> dict[str, Operation]:
    found = (value for module in modules for value in vars(module).values())
    return {each.name: each for each in found if isinstance(each, Operation)}


def find_operation(operations: dict[str, Operation], name: str) -> Operation:
    if name not in operations:
        raise UnknownOperation(
            f"There is no operation `{name}`.", hint=did_you_mean(name, operations)
        )
    return operations[name]


ENGINE_OPERATIONS = operations_in(
    upload,
    datasets,
    compaction,
    pipelines,
    details,
    deploy,
    lineage,
    runs,
    backfill,
    alerts,
    accounts,
)
