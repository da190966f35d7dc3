"""The date in a file's name."""

import re
from contextlib import suppress
from datetime import date
from pathlib import PurePath

from core.datasets.readers.errors import shown
from core.errors import Refusal, listed
from core.names import suggest_name

_YEAR = r"(?:19|20)\d\d"
_SPELLINGS = {
    rf"({_YEAR})[-_. ](\d\d?)[-_. ](\d\d?)": ["ymd"],
    rf"({_YEAR})(\d\d)(\d\d)(?:\d{{4}}|\d{{6}})?": ["ymd"],  # a time may follow
    rf"(\d\d?)[-_. ](\d\d?)[-_. ]({_YEAR})": ["dmy", "mdy"],
    rf"(\d\d)(\d\d)({_YEAR})": ["dmy", "mdy"],
}


class NoDateInName(Refusal):
    """The date is to come from the file's name, which holds none."""


class AmbiguousDateInName(Refusal):
    """The file's name holds two dates, or one that can be read in two ways."""


def dates_in(name: str, order: str | None) -> list[date]:
    """Every date that the name could mean."""
    found = set()
    for spelling, orders in _SPELLINGS.items():
        # Looking ahead also finds readings that overlap, as in `12_03_2026_10_04`.
        for parts in re.findall(rf"(?<!\d)(?={spelling}(?!\d))", name, re.ASCII):
            for each in [order] if order in orders else orders:
                with suppress(ValueError):
                    found.add(date(*(int(parts[each.index(part)]) for part in "ymd")))
    return sorted(found)


def date_in(name: str, order: str | None) -> date:
    match dates_in(name, order):
        case [day]:
            return day
        case []:
            raise NoDateInName(
                f"There is no date in the file's name, {shown(name)}.",
                hint="Name it like orders_2026-10-03.csv or orders_20261003.csv.",
            )
        case days:
            raise AmbiguousDateInName(
                f"The date in {shown(name)} could be {listed(map(str, days), 'or')}.",
                hint="Name the file with one date, year first, or set `date_order`.",
            )


def dataset_name_for(file_name: str) -> str:
    """Without the date, so that each day's file is offered to the same dataset."""
    stem = PurePath(re.sub(r"(?i)\.gz$", "", file_name)).stem
    undated = re.sub(rf"(?<!\d)(?:{'|'.join(_SPELLINGS)})(?!\d)", "", stem)
    is_dated = dates_in(stem, None) and re.search("[a-zA-Z]", undated)
    return suggest_name(undated if is_dated else stem)
