"""Finds the operations that feature modules define."""

import importlib
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import core
from core.errors import Refusal, did_you_mean
from core.operations.definition import Operation

_DECORATOR = re.compile(rb"\n@(read|change)\(")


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


def _defining_modules() -> Iterator[ModuleType]:
    """No other is imported: they would slow the start, and some need an extra."""
    root = Path(core.__file__).parent
    for file in sorted(root.rglob("*.py")):
        if _DECORATOR.search(file.read_bytes()):
            yield importlib.import_module(
                ".".join(file.relative_to(root.parent).with_suffix("").parts)
            )


ENGINE_OPERATIONS = operations_in(*_defining_modules())
