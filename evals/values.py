"""Comparing what was found with what a transcript expects, whatever type spells it."""

import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d{1,3})?", re.ASCII)
_NUMBER_IN_TEXT = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?", re.ASCII)
_FLOAT_ERROR = 1e-9
_HALF_A_CENT = Decimal("0.005")


def matches(found: Any, wanted: Any) -> bool:
    """12.5 equals "12.50", a YAML date equals its ISO text, and an object may have more fields."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(
            matches(found.get(key), each) for key, each in wanted.items()
        )
    if isinstance(wanted, list):
        same_length = isinstance(found, list) and len(found) == len(wanted)
        return same_length and all(map(matches, found, wanted))
    if isinstance(found, float) and (number := _number(wanted)) is not None:
        return math.isclose(found, number, rel_tol=_FLOAT_ERROR)
    return _plain(found) == _plain(wanted)


def matches_in_any_order(found: list[Any], wanted: list[Any]) -> bool:
    unmatched = sorted(found, key=str)  # only so that a row's match is usually the first
    for row in sorted(wanted, key=str):
        at = next((at for at, each in enumerate(unmatched) if matches(each, row)), None)
        if at is None:
            return False
        del unmatched[at]
    return not unmatched


def mentions(texts: Iterable[str], wanted: object) -> bool:
    """A number counts in any spelling, and one with decimals also before it is rounded to cents."""
    if not isinstance(wanted, int | float):
        word = re.compile(rf"(?<!\w){re.escape(str(wanted))}(?!\w)", re.IGNORECASE)
        return any(map(word.search, texts))
    slack = _HALF_A_CENT if isinstance(wanted, float) else 0
    numbers = (each.replace(",", "") for text in texts for each in _NUMBER_IN_TEXT.findall(text))
    return any(abs(Decimal(each) - Decimal(str(wanted))) <= slack for each in numbers)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)
    elif value is not None:
        yield str(value)


def _number(value: object) -> Decimal | None:
    return Decimal(str(value)) if _NUMBER.fullmatch(str(value)) else None


def _plain(value: object) -> tuple[bool, object]:
    if value is None or isinstance(value, bool):
        return True, value
    number = _number(value)
    return False, str(value) if number is None else number
