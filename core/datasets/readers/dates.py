"""A column of dates or timestamps, however they are spelled."""

import re
from datetime import date
from typing import NamedTuple

from core.datasets.readers.errors import shown
from core.datasets.readers.reading import Reading
from core.errors import listed
from core.sql.quoting import string

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_ZONED = "TIMESTAMP WITH TIME ZONE"
FRACTION_DIGITS = {
    "DATE": 0,
    "TIMESTAMP_S": 0,
    "TIMESTAMP_MS": 3,
    "TIMESTAMP": 6,
    _ZONED: 6,
    "TIMESTAMP_NS": 9,
}
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, 9)
}
_SPELLING = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]|\. )(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"(?:\2|,? )(\d{1,4})"
    r"(?:(?:T|,? +)(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,9}))?)?(?:[ \u202f]?([ap])m)?"
    r" ?(Z|UTC|GMT|[-+](?:0\d|1[0-5])(?::?[0-5]\d)?)?)?",
    re.IGNORECASE | re.ASCII,
)
_ISO_DAY = (
    "(?:[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    "|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    "|(?:[1-9][0-9](?:0[48]|[2468][048]|[13579][26])|2000)-02-29)"
)
_ISO_TIME = "[ T](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
_ISO_OFFSET = "(?:Z|[-+](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)"
_ISO = re.compile(rf"\d{{4}}-\d\d-\d\d(?:{_ISO_TIME}(?:\.\d+)?{_ISO_OFFSET}?)?")
_IN_DIGITS = re.compile(r"\d\d?([-/.])\d\d?\1\d{4}( \d\d?:\d\d(:\d\d)?)?")


class _Spelling(NamedTuple):
    format: str
    pattern: str


class Moment(NamedTuple):
    day: date
    time: str
    offset: str
    needs_order: bool
    has_short_year: bool


def parse_moment(text: str, order: str) -> Moment | None:
    """Read text in `order`, unless a leading year or a month's name shows its own."""
    if not (match := _SPELLING.fullmatch(text)):
        return None
    first, separator, second, third, hour, minute, seconds, fraction, half, zone = match.groups("")
    named = first.isalpha() or second.isalpha()
    leads_with_year = first.isdigit() and len(first) == 4
    if leads_with_year:
        order = "ymd"
    elif named:
        order = "mdy" if first.isalpha() else "dmy"
    year, month, day = ((first, second, third)[order.index(part)] for part in "ymd")
    # 1.2.10 is a version number, and 10 11 12 is a list.
    is_lookalike = separator == " " or (separator == "." and len(first + second + year) < 6)
    if len(year) not in (2, 4) or len(day) > 2 or (is_lookalike and not named):
        return None
    try:
        century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
        found = date(century + int(year), _MONTHS.get(month.lower()) or int(month), int(day))
    except ValueError:
        return None
    time = ""
    if hour:
        if int(hour) > (12 if half else 23):
            return None
        hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
        time = f"{hours:02}:{minute}:{seconds or '00'}.{fraction}".rstrip("0").rstrip(".")
    offset = "Z" if zone.isalpha() else zone
    return Moment(found, time, offset, not (named or leads_with_year), len(year) == 2)


class Dates(Reading):
    noun = "a date"

    def __init__(self, order: str | None, declared: str | None) -> None:
        self._declared = declared
        self._orders = [order] if order else list(ORDERS)
        self._ordered = ""  # the first value whose meaning depends on the order
        self._timed = self._zoned = self._unzoned = self._short_years = False

    @property
    def type(self) -> str:
        return self._declared or (_ZONED if self._zoned else "TIMESTAMP" if self._timed else "DATE")

    def take(self, value: str) -> bool:
        moments = {order: found for order in self._orders if (found := parse_moment(value, order))}
        if not moments:
            if self._ordered and len(self._orders) == 1:
                self.noun = f"a date with the {ORDERS[self._orders[0]]}"
            return False
        moment = next(iter(moments.values()))
        if not self._holds(moment):
            self.noun = f"a value that {self._declared or 'TIMESTAMP'} can hold exactly"
            return False
        self._orders = list(moments)
        self._ordered = self._ordered or (value if moment.needs_order else "")
        self._timed |= bool(moment.time)
        self._zoned |= bool(moment.offset)
        self._unzoned |= not moment.offset
        self._short_years |= moment.has_short_year
        self.plain &= bool(_ISO.fullmatch(value))
        return True

    def _holds(self, moment: Moment) -> bool:
        if self._declared == "DATE" and moment.time not in ("", "00:00:00"):
            return False
        if moment.offset and self._declared not in (None, _ZONED):
            return False
        return len(moment.time.partition(".")[2]) <= FRACTION_DIGITS[self._declared or _ZONED]

    def familiar(self) -> str:
        digits = FRACTION_DIGITS[self.type]
        time = _ISO_TIME + (rf"(?:\.[0-9]{{1,{digits}}})?" if digits else "")
        if self._zoned:
            return _ISO_DAY + time + _ISO_OFFSET
        if not self._unzoned:
            return ""
        return _ISO_DAY if self.type == "DATE" else f"{_ISO_DAY}(?:{time})?"

    def cast(self, field: str) -> str:
        if spelling := self._spelling():
            return f"try_strptime({field}, {string(spelling.format)})::{self.type}"
        return super().cast(field)

    def guard(self, field: str, cast: str) -> str | None:
        if spelling := self._spelling():
            return f"{cast} IS NOT NULL AND regexp_full_match({field}, {string(spelling.pattern)})"
        if not self.plain:
            return None
        matches = super().guard(field, cast)
        if not (length := {"DATE": 10, "TIMESTAMP": 19}.get(self.type)):
            return matches
        # Printing a value again costs less than the pattern does.
        reprints = f"strlen({field}) = {length} AND {cast}::VARCHAR = {field}"
        return f"CASE WHEN {reprints} THEN true ELSE {matches} END"

    def _spelling(self) -> _Spelling | None:
        """For DuckDB, if the dates are written like 25/04/2026 or 4/25/2026 9:30."""
        match = _IN_DIGITS.fullmatch(self._ordered)
        if not match or len(self._orders) > 1 or self.type not in ("DATE", "TIMESTAMP"):
            return None
        separator, time, seconds = match.groups("")
        if time and self.type == "DATE":
            return None
        first, second = self._orders[0][0], self._orders[0][1]
        return _Spelling(
            separator.join([f"%{first}", f"%{second}", "%Y"])
            + (time and " %H:%M")
            + (seconds and ":%S"),
            f"[{separator}]".join(["[0-9]{1,2}", "[0-9]{1,2}", "[1-9][0-9]{3}"])
            + (time and " (?:[01]?[0-9]|2[0-3]):[0-5][0-9]")
            + (seconds and ":[0-5][0-9]"),
        )

    def canonical(self, value: str) -> str:
        moment = parse_moment(value, self._orders[0])
        assert moment
        return f"{moment.day} {moment.time}{moment.offset}".rstrip()

    def doubt(self) -> str | None:
        if not self._ordered or len(self._orders) == 1:
            return None
        return (
            f"{shown(self._ordered)} could be {' or '.join(map(ORDERS.__getitem__, self._orders))}."
            f" Set `date_order` to {listed(self._orders, 'or')}."
        )

    def notes(self) -> list[str]:
        applies = {
            f"dates were read {ORDERS[self._orders[0]]}.": self._ordered,
            "two-digit years were read as 1969 to 2068.": self._short_years,
            "times without an offset were read as UTC.": self.type == _ZONED and self._unzoned,
        }
        return [note for note, applied in applies.items() if applied]
