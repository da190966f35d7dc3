"""Finds the operations that feature modules define."""

import importlib
import pkgutil
from types import ModuleType

import core
from core.errors import Refusal, did_you_mean
from core.operations.definition import Operation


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


_MODULES = (each.name for each in pkgutil.walk_packages(core.__path__, "core."))
# App types define none, and their libraries are for the process that runs them.
ENGINE_OPERATIONS = operations_in(
    *(importlib.import_module(name) for name in _MODULES if not name.startswith("core.apps.types."))
)
