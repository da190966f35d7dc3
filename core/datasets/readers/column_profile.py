"""What one column's text turns out to be."""

import re
from collections import Counter
from collections.abc import Sequence

from core.datasets.readers.cells import kind_of
from core.datasets.readers.dates import FRACTION_DIGITS, Dates
from core.datasets.readers.errors import ValueDoesNotFit, shown
from core.datasets.readers.numbers import Numbers, is_number_type
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.reading import SPACE, SURPRISE, Booleans, Casts, Reading
from core.sql.quoting import string
from core.sql.sandbox import Connection

_PROBED_VALUES = 10
_DATE_NAME = re.compile(r"(?i)(?:^|[\W_])(?:date|day|datum|dt)(?:$|[\W_])")
_SERIAL = re.compile(r"(?:[345]\d{4})?")  # Excel's numbers for the days from 1982 to 2064


class ColumnProfile:
    def __init__(
        self,
        connection: Connection,
        name: str,
        declared: str | None,
        options: ReadOptions,
        mark: str | None = None,
        place: str = "line",
    ) -> None:
        """`mark` is the decimal mark, if it is known. `place` is what messages call a row."""
        self.name = name
        self._mark = mark or options.decimal_separator
        self._place = place
        self._has_empty_cells = self._may_be_serials = False
        self.is_empty = True
        self.reading: Reading | None = None
        self.likely_kind: str | None = None
        self._declared = declared
        self._options = options
        self._is_text = declared == "VARCHAR"
        self._is_in_doubt = False
        self._why_text: str | None = None
        self._gaps: dict[str, int] = {}  # spellings of "no value", and the first line of each
        self._waiting: dict[str, int] = {}  # values seen before any that shows a type
        if declared and not self._is_text:
            self.reading = self._reading_for(declared) or Casts(connection, declared)

    @property
    def type(self) -> str:
        return self.reading.type if self.reading else "VARCHAR"

    @property
    def plain(self) -> bool:
        return not self.reading or (self.reading.plain and not self._gaps)

    def add(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        self.is_empty = self.is_empty and not any(cell.strip(SPACE) for cell in cells)
        if self._is_text:
            return
        if self._waiting:
            cells, lines = [*self._waiting, *cells], [*self._waiting.values(), *lines]
        values = dict.fromkeys(cells)
        self._has_empty_cells |= "" in values
        values.pop("", None)
        self.reading = self.reading or self._likely_reading(cells)
        if not self.reading:
            if not self._is_text:
                self._waiting = {value: lines[cells.index(value)] for value in values}
            return
        self._waiting = {}
        while (misfit := self.reading.first_misfit(values)) is not None:
            line = lines[cells.index(misfit)]
            if kind_of(misfit) not in ("empty", "missing"):
                is_stray = self._are_misfits_stray(cells)
                self._give_up(
                    f"{self._place} {line} has {shown(misfit)}, which is not {self.reading.noun}."
                )
                self._why_text = self._why_text if is_stray else None
                return
            self._gaps.setdefault(misfit, line)
            del values[misfit]

    def settle(self, proven_marks: set[str], delimiter: str | None) -> None:
        """Decide what the values left open, once there are no more of them."""
        if isinstance(self.reading, Numbers):
            self.reading.settle(proven_marks, delimiter)
        if self.reading and (doubt := self.reading.doubt()):
            self._give_up(doubt)
            self._is_in_doubt = True

    def cast(self, field: str) -> str:
        """SQL for the value of a field's text, before it is checked."""
        if not self.reading:
            return f"nullif({field}, '')"
        if not (self._gaps or self._has_empty_cells):
            return self.reading.cast(field)
        return f"CASE WHEN NOT {self._is_gap(field)} THEN {self.reading.cast(field)} END"

    def checked(self, field: str, cast: str) -> str | None:
        """SQL for the value, which raises on any that would not leave this profile as it is."""
        if not self.reading and self._is_text:
            return None if self._is_in_doubt else cast
        guard = self.reading.guard(field, cast) if self.reading else "false"
        return guard and (
            f"CASE WHEN {guard} THEN {cast} WHEN NOT {self._is_gap(field)} THEN {SURPRISE} END"
        )

    def canonical(self, cells: Sequence[str]) -> Sequence[str]:
        if self.plain or not self.reading:
            return cells
        spelled = dict.fromkeys(["", *self._gaps], "")
        for cell in set(cells).difference(spelled):
            spelled[cell] = self.reading.canonical(cell.strip(SPACE))
        return [spelled[cell] for cell in cells]

    def from_canonical(self, field: str) -> str:
        """SQL for the value of a field that is plain, or that `canonical` spelled."""
        return f"{field}::{self.type}"

    def notes(self) -> list[str]:
        if not self.reading:
            return [f"kept as text, because {self._why_text}"] if self._why_text else []
        if self._may_be_serials and self.type == "BIGINT" and not self._gaps:
            return [
                "kept as numbers, which may be Excel's serial numbers of days. If they are, save"
                " them as dates, or add them to `DATE '1899-12-30'` in SQL."
            ]
        markers = dict.fromkeys(shown(gap) for gap in self._gaps if gap.strip(SPACE))
        if not markers:
            return self.reading.notes()
        line = min(line for gap, line in self._gaps.items() if gap.strip(SPACE))
        nulls = (
            f"{', '.join(list(markers)[:5])} became NULL, first on {self._place} {line}."
            f"{'' if self._declared else ' Set `text_columns` to keep values as typed.'}"
        )
        return [*self.reading.notes(), nulls]

    def _is_gap(self, field: str) -> str:
        return f"({field} IN ({', '.join(map(string, ['', *self._gaps]))}))"

    def _reading_for(self, declared: str) -> Reading | None:
        if is_number_type(declared):
            return Numbers(self._mark, self._declared)
        if declared in FRACTION_DIGITS:
            return Dates(self._options.date_order, self._declared)
        return Booleans(declared=bool(self._declared)) if declared == "BOOLEAN" else None

    def _likely_reading(self, cells: Sequence[str]) -> Reading | None:
        """The only reading that could fit, going by the first values."""
        kinds: Counter[str] = Counter()
        for value in filter(None, cells):
            kind = kind_of(value)
            # On their own, Nan and INF are words.
            if kind not in ("empty", "missing") and not (kind == "number" and value.isalpha()):
                kinds[kind] += 1
            if kinds.total() == _PROBED_VALUES:
                break
        if not kinds:
            return None
        [(likely, count)] = kinds.most_common(1)
        types = {"number": "BIGINT", "date": "DATE", "boolean": "BOOLEAN"}
        self.likely_kind = likely
        self._may_be_serials = bool(_DATE_NAME.search(self.name)) and all(
            map(_SERIAL.fullmatch, cells)
        )
        self._is_text = likely not in types or 2 * count <= kinds.total()
        return None if self._is_text else self._reading_for(types[likely])

    def _give_up(self, reason: str) -> None:
        if self._declared:
            raise ValueDoesNotFit(f"Column `{self.name}` is {self._declared}, but {reason}")
        self.reading, self._is_text, self._why_text = None, True, reason

    def _are_misfits_stray(self, cells: Sequence[str]) -> bool:
        """A slip among values deserves a note. Postal codes or part numbers do not."""
        kinds = Counter(map(kind_of, filter(None, cells)))
        if kinds["code"] and isinstance(self.reading, Numbers):
            return False
        return kinds["text"] <= max(2, kinds.total() / 10)
