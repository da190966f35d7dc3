"""Decoded JSON values, and their text."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from core.errors import LimitExceeded
from core.sql.columns import MAX_NESTING

_CODE = re.compile(r"[eE]|\d{19}")
_WORDS = {None: "", True: "true", False: "false"}


class Number(str):
    """A number as the file spells it, since a float would round it."""

    __slots__ = ()


def too_deep() -> LimitExceeded:
    return LimitExceeded(f"Lists and objects may nest {MAX_NESTING} deep.")


def by_key(
    objects: Sequence[Any], rows: Sequence[int]
) -> Mapping[str, tuple[Sequence[Any], Sequence[int]]]:
    """Each key's values in some objects, or nulls, and the row of each."""
    if None not in objects and len(set(map(tuple, objects))) == 1:  # the usual case, done faster
        columns = zip(*map(dict.values, objects), strict=True)
        return {key: (values, rows) for key, values in zip(objects[0], columns, strict=True)}
    found: dict[str, tuple[list[Any], list[int]]] = defaultdict(lambda: ([], []))
    for members, row in zip(objects, rows, strict=True):
        for key, value in members.items() if members else ():
            values, places = found[key]
            values.append(value)
            places.append(row)
    return found


def as_text(value: Any, depth: int = 0) -> str:
    """A string as it is, and any other value as JSON, with each number's own digits."""
    if depth > MAX_NESTING:
        raise too_deep()
    if type(value) is dict:
        members = (f"{as_text(key, 1)}:{as_text(each, depth + 1)}" for key, each in value.items())
        return f"{{{','.join(members)}}}"
    if type(value) is list:
        return f"[{','.join(as_text(each, depth + 1) for each in value)}]"
    if type(value) is Number or (type(value) is str and not depth):
        return value
    return json.dumps(value, ensure_ascii=False)


def as_cells(values: Sequence[Any], mark: str) -> list[str]:
    """Plain values as a CSV file with this decimal mark would hold them."""
    if mark == "." and set(map(type, values)) == {Number} and not _CODE.search(" ".join(values)):
        return list(values)
    return [
        each
        if type(each) is str
        else _as_cell(each, mark)
        if type(each) is Number
        else _WORDS[each]
        for each in values
    ]


def _as_cell(number: str, mark: str) -> str:
    """In CSV, 12E3 and a 20-digit number are codes. An exponent's sign makes them numbers."""
    if "e" in number or "E" in number:
        digits, _, exponent = number.lower().partition("e")
        number = f"{digits}e{'+' * exponent.isdigit()}{exponent}"
    elif len(number) > 18 and "." not in number:
        number += "e+0"
    return number if mark == "." else number.replace(".", mark)
