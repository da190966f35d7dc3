"""`${NAME}` in a file's values. `$${` stands for a plain `${`."""

import re
from collections.abc import Mapping
from typing import Any

from core.errors import Refusal
from core.resources.documents import texts_in

_VARIABLE = re.compile(r"\$\$\{|\$\{(\w+)\}")


class VariableNotSet(Refusal):
    """A workspace file names an environment variable that is not set, or is empty."""

    @classmethod
    def named(cls, name: str) -> "VariableNotSet":
        return cls(
            f"The environment variable `{name}` is not set, or is empty.",
            hint="Set it where `sluicegate` runs. The server's own environment is not read.",
        )


def variables_in(value: Any) -> list[str]:
    return [name for _, text in texts_in(value) for name in _VARIABLE.findall(text) if name]


def filled(value: Any, variables: Mapping[str, str]) -> Any:
    """What a variable holds is never read as YAML, nor searched for more variables."""
    if isinstance(value, str):
        return _VARIABLE.sub(lambda found: variables[found[1]] if found[1] else "${", value)
    if isinstance(value, list):
        return [filled(each, variables) for each in value]
    if isinstance(value, dict):
        return {key: filled(each, variables) for key, each in value.items()}
    return value


def escaped(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(escaped, value))
    if isinstance(value, dict):
        return {key: escaped(each) for key, each in value.items()}
    return value.replace("${", "$${") if isinstance(value, str) else value
