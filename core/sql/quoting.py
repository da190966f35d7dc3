"""The only way that a name or a value enters SQL text."""

from collections.abc import Iterable


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def identifiers(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
