"""How values read on a page. Everything here gives plain text, which the templates escape."""

import json
import math
from datetime import datetime
from typing import Any

from core.sql.columns import INTEGERS

_NUMBERS = INTEGERS | {"HUGEINT", "UHUGEINT", "BIGNUM", "FLOAT", "DOUBLE", "DECIMAL"}


def is_numeric(column_type: str) -> bool:
    return column_type.partition("(")[0] in _NUMBERS and not column_type.endswith("]")


def cell_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def readable(value: Any) -> str:
    """Any part of an operation's arguments or result, on one line."""
    match value:
        case None | [] | "":
            return "none"
        case bool():
            return "yes" if value else "no"
        case list():
            return ("; " if isinstance(value[0], dict) else ", ").join(map(readable, value))
        case dict():
            return ", ".join(f"{name} = {readable(each)}" for name, each in value.items()) or "none"
    return str(value)


def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def thousands(number: int) -> str:
    return f"{number:,}"


def clock(moment: str) -> str:
    return f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M:%S}"


def duration(start: str, end: str) -> str:
    seconds = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
    if seconds < 1:
        return f"{math.ceil(seconds * 1000)} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds // 60:.0f} min {seconds % 60 // 1:.0f} s"
