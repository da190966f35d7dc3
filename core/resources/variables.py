"""`${NAME}` in a file's values. `$${` stands for a plain `${`."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from core.errors import Refusal
from core.resources.documents import texts_in, with_texts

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

    def held(found: re.Match[str]) -> str:
        return variables[found[1]] if found[1] else "${"

    return with_texts(value, partial(_VARIABLE.sub, held))


def escaped(value: Any) -> Any:
    return with_texts(value, lambda text: text.replace("${", "$${"))
