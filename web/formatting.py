"""How values read on a page. Everything here gives plain text, which the templates escape."""

import json
import math
import zlib
from datetime import datetime
from decimal import Decimal
from typing import Any

from core.sql.columns import INTEGERS

_NUMBERS = INTEGERS | {"HUGEINT", "UHUGEINT", "BIGNUM", "FLOAT", "DOUBLE", "DECIMAL"}
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def is_numeric(column_type: str) -> bool:
    return column_type.partition("(")[0] in _NUMBERS and not column_type.endswith("]")


def cell_text(value: object) -> str:
    return str(value) if type(value) in (str, int) else _as_json(value)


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


def grouped(number: str | float | None) -> str:
    """Every digit of a number that the engine gave, with commas between the thousands."""
    if number is None:
        return "NULL"
    exact = Decimal(str(number))
    return f"{exact:,f}" if -20 < exact.adjusted() < 40 else str(number)


def percentage(percent: float) -> str:
    """It reads as 0% or 100% only where it is just that."""
    for places in range(1, 7):
        if percent in (0, 100) or round(percent, places) not in (0, 100):
            return f"{percent:,.{places}f}%"
    return "<0.000001%" if percent < 1 else "≈100%"


def total_change(total: dict[str, Any]) -> str:
    """Empty where the total stays the same."""
    before, after = total["before"], total["after"]
    if before == after or (before and after and Decimal(before) == Decimal(after)):
        return ""
    if percent := total["percent"]:
        return ("+" if percent > 0 else "\N{MINUS SIGN}") + percentage(abs(percent))
    if before is None or after is None:
        return "new" if before is None else "gone"
    return f"from {grouped(before)}"


def changed_totals(totals: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The largest change first."""
    return sorted(filter(total_change, totals), key=lambda each: -abs(each["percent"] or 0))


def fingerprint(value: object) -> int:
    return zlib.crc32(json.dumps(value).encode())


def clock(moment: str) -> str:
    return f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M:%S}"


def day_and_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment):%a %Y-%m-%d %H:%M}"


def duration(start: str, end: str) -> str:
    return time_span((datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds())


def time_span(seconds: float) -> str:
    if seconds >= 3600:
        days, hours = divmod(int(seconds // 3600), 24)
        return f"{days} d {hours} h" if days else f"{hours} h {seconds % 3600 // 60:.0f} min"
    if seconds < 1:
        return f"{math.ceil(seconds * 1000)} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds // 60:.0f} min {seconds % 60 // 1:.0f} s"
