"""A column of numbers: its decimal mark, and the type that holds every value exactly."""

import re
from dataclasses import dataclass
from decimal import Decimal

from core.datasets.readers.errors import shown
from core.datasets.readers.number_spellings import MARKS, Number, parse_number
from core.datasets.readers.reading import Reading
from core.sql.quoting import string

_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64, "HUGEINT": 128}
INTEGER_RANGES = {
    name: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for name, bits in _BITS.items()
} | {f"U{name}": (0, 2**bits - 1) for name, bits in _BITS.items()}
_FLOAT_DIGITS = {"FLOAT": 6, "DOUBLE": 15}  # significant digits that always survive
_NOISY_SCALE = 10
DECIMAL_COMMA = "the comma was read as the decimal mark."


def is_number_type(name: str) -> bool:
    return (
        name in INTEGER_RANGES
        or name in _FLOAT_DIGITS
        or bool(re.fullmatch(r"DECIMAL\(.*\)", name))
    )


def room_of(exact_type: str) -> tuple[int, int]:
    """The digits before and after the mark."""
    if exact_type in INTEGER_RANGES:
        return len(str(INTEGER_RANGES[exact_type][1])), 0
    width, scale = map(int, re.findall(r"\d+", exact_type))
    return width - scale, scale


def _decimal(digits: int, scale: int) -> str | None:
    if digits + scale > 38:
        return None
    return f"DECIMAL({18 if digits + scale <= 18 else 38},{scale})"


def _pattern(digits: int, scale: int, *, sign: str = "-?", mark: str = ".", group: str = "") -> str:
    grouped = ""
    if group and digits >= 6:
        grouped = f"|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}}){{1,{digits // 3 - 1}}}"
    whole = f"(?:[1-9][0-9]{{0,{digits - 1}}}|0{grouped})" if digits > 0 else "0"
    return sign + whole + (f"(?:[{mark}][0-9]{{1,{scale}}})?" if scale else "")


@dataclass
class _Extent:
    """What a type must hold, if the column is read with one particular decimal mark."""

    low: Decimal = Decimal(0)
    high: Decimal = Decimal(0)
    digits: int = 0
    written_scale: int = 0
    needed_scale: int = 0
    significant: int = 0
    finite: bool = True
    noisy: bool = False  # printed from a double, like 0.30000000000000004
    beyond_double: bool = False
    currency: str = ""
    group: str = ""  # the first mark seen between thousands
    has_fraction: bool = False
    has_exponent: bool = False
    in_ledger_style: bool = False

    def add(self, number: Number) -> None:
        self.currency = self.currency or number.currency
        self.group = self.group or number.group
        self.has_fraction |= number.has_fraction
        self.has_exponent |= number.has_exponent
        self.in_ledger_style |= number.in_ledger_style
        value = number.value
        if not value.is_finite():
            self.finite = False
            return
        whole, _, fraction = f"{value:f}".lstrip("-0").partition(".")
        scale, significant = len(fraction.rstrip("0")), len((whole + fraction).strip("0"))
        self.low, self.high = min(self.low, value), max(self.high, value)
        self.digits = max(self.digits, len(whole))
        self.needed_scale = max(self.needed_scale, scale)
        self.written_scale = max(
            self.written_scale, scale if number.has_exponent else len(fraction)
        )
        self.significant = max(self.significant, significant)
        if significant > 15 or number.has_exponent:
            double = float(value)
            survives = value in (Decimal(repr(double)), Decimal(f"{double:.17g}"))
            self.beyond_double |= not survives
            self.noisy |= survives and significant > 15 and scale >= _NOISY_SCALE

    def inferred_type(self) -> str | None:
        if not self.finite or (self.noisy and not self.beyond_double):
            return "DOUBLE"
        fractional = self.written_scale or self.currency
        if not fractional and self._within("BIGINT"):
            return "BIGINT"
        if exact := _decimal(self.digits, max(2, self.written_scale) if fractional else 0):
            return exact
        return "DOUBLE" if self.digits <= 308 else None

    def widened_type(self, declared: str) -> str | None:
        """`declared` if it holds these values, or else a type that holds its values too."""
        if declared in _FLOAT_DIGITS:
            fits_float = self.significant <= 6 and max(self.digits, self.needed_scale) < 38
            return None if self.beyond_double else declared if fits_float else "DOUBLE"
        if not self.finite:
            return None
        digits, scale = room_of(declared)
        if declared in INTEGER_RANGES and not self.needed_scale:
            if self._within(declared):
                return declared
            if digits < 19 and self._within("BIGINT"):
                return "BIGINT"
        elif self.digits <= digits and self.needed_scale <= scale:
            return declared
        if self.needed_scale > scale:
            scale = max(2, self.needed_scale)
        return _decimal(max(digits, self.digits), scale)

    def _within(self, integer_type: str) -> bool:
        low, high = INTEGER_RANGES[integer_type]
        return low <= self.low and self.high <= high


class Numbers(Reading):
    noun = "a number"

    def __init__(self, mark: str | None, declared: str | None) -> None:
        self._declared = declared
        self._extents = {each: _Extent() for each in MARKS if mark in (None, each)}
        self._marked = ""  # the first value that holds a point or a comma

    @property
    def type(self) -> str:
        return self._type_for(self._extent) or "VARCHAR"

    @property
    def proven_mark(self) -> str | None:
        return self._mark if self._marked and len(self._extents) == 1 else None

    @property
    def rounds(self) -> bool:
        return self.type == "DOUBLE" and self._extent.beyond_double

    def take(self, value: str) -> bool:
        fitting = {}
        for mark, extent in self._extents.items():
            number = parse_number(value, mark)
            if not number or (number.could_be_code and not self._declared):
                continue
            if extent.currency and number.currency not in ("", extent.currency):
                self.noun = f"an amount in {extent.currency}"
                continue
            extent.add(number)
            if self._type_for(extent):
                fitting[mark] = extent
            else:
                self.noun = f"a number that {self._declared or 'DOUBLE'} can hold exactly"
        if not fitting:
            return False
        self._extents = fitting
        if not self._marked and re.search(r"[.,]\d", value):
            self._marked = value
        self.plain &= bool(re.fullmatch(r"-?[0-9.]+(e[-+]\d+)?|-?inf|nan|NaN", value))
        return True

    def settle(self, proven_marks: set[str], delimiter: str | None) -> None:
        """Choose a mark for values like 1,234, from the other columns and the delimiter."""
        votes = set(proven_marks)
        if ("." in self._marked and delimiter != ";") or (delimiter == "," and not votes):
            votes.add(".")
        if self.doubt() and len(votes) == 1:
            self._extents = {mark: self._extents[mark] for mark in votes}
        extent = self._extent
        self.plain &= not (extent.group or (extent.has_exponent and self.type != "DOUBLE"))

    def doubt(self) -> str | None:
        if not self._marked or len(self._extents) == 1:
            return None
        return (
            f"the mark in {shown(self._marked)} could set off thousands or decimals."
            " Set `decimal_separator` to `.` or `,`."
        )

    def familiar(self) -> str:
        extent = self._extent
        scale = extent.needed_scale if self._declared else extent.written_scale
        scale = min(scale, 15) if self.proven_mark else 0
        digits = min(each.digits for each in self._extents.values())
        digits = min(digits, _FLOAT_DIGITS.get(self.type, 15) - scale)
        if self._declared in INTEGER_RANGES:
            digits = min(digits, room_of(self._declared)[0] - 1)
        if digits < 0:
            return ""
        return _pattern(digits, scale, sign="-?" if extent.low < 0 else "", mark=self._mark)

    def cast(self, field: str) -> str:
        for noise in filter(None, (self._extent.currency, self._extent.group)):
            field = f"replace({field}, {string(noise)}, '')"
        return super().cast(f"replace({field}, ',', '.')" if self.proven_mark == "," else field)

    def guard(self, field: str, cast: str) -> str | None:
        extent = self._extent
        reprints = f"{cast}::VARCHAR = {field}"
        if self.type in INTEGER_RANGES and not (extent.group or extent.currency):
            return reprints
        if self.type == "DOUBLE" and self.proven_mark == "." and self.plain:
            return f"({reprints} OR regexp_full_match({field}, {string(_pattern(9, 6))}))"
        if self.type in _FLOAT_DIGITS or room_of(self.type)[1] >= _NOISY_SCALE:
            return None
        digits, scale = room_of(self.type)
        digits = min(digits - (self.type in INTEGER_RANGES), 18)
        is_fractional = self.proven_mark and (self._mark == "." or extent.has_fraction)
        pattern = _pattern(
            digits, scale if is_fractional else 0, sign="", mark=self._mark, group=extent.group
        )
        if currency := re.escape(extent.currency):
            pattern = f"(?:{currency} ?{pattern}|{pattern}(?: ?{currency})?)"
        matches = f"regexp_full_match({field}, {string('-?' + pattern)})"
        if not self.plain or self.type in INTEGER_RANGES:
            return f"{cast} IS NOT NULL AND {matches}"
        # Printing a value again costs less than the pattern does, if all have as many decimals.
        is_padded = scale and len(self._marked.partition(".")[2]) == scale
        return f"CASE WHEN {reprints} THEN true ELSE {matches} END" if is_padded else matches

    def canonical(self, value: str) -> str:
        number = parse_number(value, self._mark)
        assert number
        return f"{number.value:f}"

    def notes(self) -> list[str]:
        extent = self._extent
        thousands = f"thousands marks were removed, with `decimal_separator` as `{self._mark}`."
        applies = {
            DECIMAL_COMMA: self._mark == "," and extent.has_fraction,
            thousands: extent.group,
            f"the currency sign {extent.currency} was removed.": extent.currency,
            "brackets or a trailing minus were read as negative.": extent.in_ledger_style,
            "DOUBLE keeps about 16 digits. List it in `text_columns` to keep them all.": (
                self.rounds
            ),
            f"{self._declared} was widened to {self.type}, so that no value is rounded.": (
                self._declared not in (None, self.type)
            ),
        }
        return [note for note, applied in applies.items() if applied]

    @property
    def _mark(self) -> str:
        return next(iter(self._extents))

    @property
    def _extent(self) -> _Extent:
        return self._extents[self._mark]

    def _type_for(self, extent: _Extent) -> str | None:
        return extent.widened_type(self._declared) if self._declared else extent.inferred_type()
