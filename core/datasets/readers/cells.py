"""Rows of text, and what a single cell looks like."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Literal

from core.datasets.readers.dates import ORDERS, parse_moment
from core.datasets.readers.number_spellings import MARKS, parse_number
from core.datasets.readers.reading import SPACE, Booleans

MAX_ROW_CHARACTERS = 2_000_000
Row = tuple[int, list[str]]  # the line on which it starts, and its cells
Grid = Callable[[], Iterator[list[Row]]]  # each call reads from the top, in batches
Kind = Literal["empty", "missing", "number", "code", "date", "boolean", "text"]
VALUE_KINDS = ("number", "code", "date", "boolean")

_MISSING = re.compile(
    r"n/?a|n\.a\.|null|none|nat|\\N|[-\u2013\u2014?…]|--|\.{1,3}|\*+"
    r"|#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)",
    re.IGNORECASE,
)


def kind_of(cell: str) -> Kind:
    text = cell.strip(SPACE)
    return _kind_of_short(text) if len(text) < 400 else "text"


@lru_cache(maxsize=1024)
def _kind_of_short(text: str) -> Kind:
    if not text:
        return "empty"
    if _MISSING.fullmatch(text):
        return "missing"
    for mark in MARKS:
        if number := parse_number(text, mark):
            return "code" if number.could_be_code else "number"
    if text.isascii() and text.isdigit():
        return "code"
    if text.lower() in Booleans.WORDS:
        return "boolean"
    return "date" if any(parse_moment(text, order) for order in ORDERS) else "text"


def filled(cells: Iterable[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip(SPACE))]


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip(SPACE)


def holds_values(rows: Iterable[list[str]], position: int) -> bool:
    """Whether a column has numbers, dates or booleans, and no words."""
    found = False
    for cells in rows:
        kind = kind_of(cells[position]) if position < len(cells) else "empty"
        if kind == "text":
            return False
        found |= kind in VALUE_KINDS
    return found
