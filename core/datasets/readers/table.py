"""The table inside a grid of text: its header, its rows, and notes on what is left out."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, takewhile
from operator import itemgetter

from core.datasets.readers.cells import Grid, Row, filled, is_blank
from core.datasets.readers.errors import EmptyFile, MalformedCsv, shown
from core.datasets.readers.footer import adds_up, footer_start, total_label
from core.datasets.readers.header import (
    SEARCHED_ROWS,
    find_header,
    is_units,
    looks_like_data,
    stacked,
)
from core.datasets.readers.matching import check_width
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.reading import SPACE
from core.errors import InvalidArguments, counted


class Table:
    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self._grid = grid
        self._last_line = options.last_line
        self._notes: dict[str, str] = {}  # by topic, since the rows may be read more than once
        self.has_header = options.header_line != 0
        self.is_whole_grid = options.last_line is None  # as far as the rows have been read

        start = options.header_line or 1
        rows = dropwhile(lambda row: row[0] < start or is_blank(row[1]), self._rows())
        top = list(islice(rows, SEARCHED_ROWS))
        if options.header_line and (not top or top[0][0] != start):
            raise InvalidArguments(f"header_line: no row with text starts on line {start}.")
        if not top:
            raise EmptyFile
        cells = [cells for _, cells in top]
        check_width(max(map(len, cells)))
        position = find_header(cells) if options.header_line is None else 0
        line, header = top[position]
        if options.last_line and options.last_line < line:
            raise InvalidArguments(f"last_line: the table only starts on line {line}.")
        self.top_row = header
        self.header = header if self.has_header else [""] * len(header)
        self.first_line = line + self.has_header
        below = cells[position + 1 :]
        width = len(header)
        self._has_trailing_separators = 2 * sum(len(row) > width for row in below) > len(below)
        self.is_whole_grid &= line == 1
        self.stacked_header = None  # the names, if the line above completes them
        if options.header_line is None:
            self._explain_header(line, cells, position)
            self.stacked_header = stacked(cells[position - 1], header) if position else None
            if below and is_units(below[0], below[1:]):
                self._leave_out_units(*top[position + 1], header_line=line)

    @property
    def notes(self) -> list[str]:
        return list(self._notes.values())

    def batches(self) -> Iterator[list[Row]]:
        """The rows, each as wide as the header. The notes are complete after the last batch."""
        older: list[Row] = []
        newer: list[Row] = []
        for batch in self._grid():
            if older:
                yield self._squared(older)
            older, newer = newer, batch[bisect_left(batch, self.first_line, key=itemgetter(0)) :]
            if self._last_line and batch[-1][0] >= self._last_line:
                break
        yield self._squared(self.without_footer(older + newer))

    def _explain_header(self, line: int, cells: list[list[str]], position: int) -> None:
        if line > 1:
            title = f", starting with {shown(filled(cells[0])[0])}" if position else ""
            self._notes["above"] = (
                f"Left out {counted(line - 1, 'line')} above the header on line {line}{title}."
                " Set `header_line` if the header is elsewhere."
            )
        if looks_like_data(cells[position], cells[position + 1 :]):
            self._notes["header"] = (
                f"Line {line} was taken as the header, but it looks like data."
                " Set `header_line` to 0 if the file has no header."
            )

    def _leave_out_units(self, line: int, cells: list[str], header_line: int) -> None:
        self.first_line = line + 1
        self._record_change(
            "units",
            f"Left out the units on line {line}: {', '.join(map(shown, filled(cells)[:20]))}."
            f" Set `header_line` to {header_line} to keep them as a row.",
        )

    def _rows(self) -> Iterator[Row]:
        return chain.from_iterable(self._grid())

    def without_footer(self, rows: list[Row]) -> list[Row]:
        if self._last_line:
            return [row for row in rows if row[0] <= self._last_line]
        end = footer_start([cells for _, cells in rows], len(self.header))
        if below := rows[end:]:
            texts = [text for _, cells in below for text in filled(cells)]
            what = f", starting with {shown(texts[0])}" if texts else ", all blank"
            self._record_change(
                "below",
                f"Left out {counted(len(below), 'row')} below the table, from line {below[0][0]}"
                f"{what}.{' Set `last_line` if the table ends elsewhere.' if texts else ''}",
            )
        if end > 1 and self._is_total(*rows[end - 1], previous=rows[end - 2][1]):
            end -= 1
        return rows[:end]

    def _is_total(self, line: int, cells: list[str], previous: list[str]) -> bool:
        if (label := total_label(cells)) is None:
            return False
        if "total" in self._notes:
            return True
        row = f"line {line}, {shown(cells[label])}"
        above = takewhile(lambda each: each[0] < line, self._rows())
        if adds_up(cells, label, (each for at, each in above if at >= self.first_line)):
            self._record_change(
                "total",
                f"Left out {row}, which adds up the rows above."
                f" Set `last_line` to {line} to keep it.",
            )
        elif is_blank(previous) or len(filled(cells)) < len(filled(previous)) - 1:
            self._notes["no total"] = (
                f"Kept {row}, because it does not add up the rows above."
                f" Set `last_line` to {line - 1} to leave it out."
            )
        return "total" in self._notes

    def _squared(self, rows: list[Row]) -> list[Row]:
        width = len(self.header)
        squared = []
        for row in rows:
            line, cells = row
            if len(cells) == width and (cells[0].strip(SPACE) or width == 1 or not is_blank(cells)):
                squared.append(row)
            elif not is_blank(cells) or width == 1:  # a lone column's empty line is a NULL
                squared.append((line, self._resized(line, cells)))
            elif cells:
                self._record_change("blank", f"Left out blank rows, the first on line {line}.")
        return squared

    def _resized(self, line: int, cells: list[str]) -> list[str]:
        width = len(self.header)
        fields = f"Line {line} has {counted(len(cells), 'field')}, but the table has {width}."
        if len(cells) > width:
            # On one row alone, an empty extra field is more likely a sign of shifted values.
            if not (self._has_trailing_separators and is_blank(cells[width:])):
                raise MalformedCsv(
                    fields,
                    hint="Put quotes around values that hold the delimiter,"
                    " or set `delimiter`, `header_line` or `last_line`.",
                )
            self._record_change("long", "Left out the empty fields at the ends of the rows.")
        elif cells:
            self._record_change("short", f"{fields} Short rows were filled with NULL.")
        return cells[:width] + [""] * (width - len(cells))

    def _record_change(self, topic: str, note: str) -> None:
        self.is_whole_grid = False
        self._notes.setdefault(topic, note)
