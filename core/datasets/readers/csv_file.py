"""A CSV file as a grid of text."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from core.datasets.readers.cells import MAX_ROW_CHARACTERS, Row
from core.datasets.readers.dialect import find_dialect
from core.datasets.readers.errors import MalformedCsv, UnreadableFile
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.text_file import SET_ENCODING, TextFile
from core.errors import LimitExceeded
from core.sql.sandbox import stop_if_cancelled

_BATCH_CHARACTERS = 50_000
_SMALL_BYTES = 500_000
_EDGE_CHARACTERS = 64_000
_BLOCK_CHARACTERS = 1_000_000


class LastRow(NamedTuple):
    line: int
    offset: int  # of its first byte
    cells: list[str]


class CsvFile:
    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        self._text = text
        self.path = text.path
        self.quote = "" if options.ignore_quotes else '"'
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
        with text.open(errors="replace") as file:
            _skip_to(file, options.header_line or 1)
            top = file.read(_EDGE_CHARACTERS)
        if "\0" in top.partition("\n")[0]:
            raise UnreadableFile("The file is binary, or is UTF-16 text.", hint=SET_ENCODING)
        self.dialect = find_dialect(top, options)
        self.notes = ([self.dialect.note] if self.dialect.note else []) + text.notes

    def batches(self) -> Iterator[list[Row]]:
        """The rows from the top. A small file is parsed once, however often it is read."""
        if self.is_small:
            return iter(self._all_batches)
        return self._read()

    @cached_property
    def is_small(self) -> bool:
        return self.path.stat().st_size <= _SMALL_BYTES

    @cached_property
    def suits_duckdb(self) -> bool:
        """Whether DuckDB, unless it raises, finds the same rows as `batches` does."""
        is_utf8 = self._text.encoding == "utf-8"
        return is_utf8 and not (self.dialect.is_spaced or self.has_break_in_row(1))

    def has_break_in_row(self, line: int) -> bool:
        """DuckDB takes the first line break for a file's line end, even inside quotes."""
        rows = (cells for at, cells in chain.from_iterable(self.batches()) if at >= line and cells)
        return bool(re.search(r"[\r\n]", "".join(next(rows, []))))

    def copy_lines(self, first: int, to: Path) -> int:
        """Copies the file as UTF-8, from one line on. Gives the number of the last line."""
        ends, block = first - 1, ""
        with self._text.open() as file, to.open("w", encoding="utf-8", newline="") as copy:
            _skip_to(file, first)
            while more := file.read(_BLOCK_CHARACTERS) + file.readline(MAX_ROW_CHARACTERS):
                stop_if_cancelled()
                block = more
                copy.write(block)
                ends += block.count("\n")
                if "\r" in block:
                    ends += block.count("\r") - block.count("\r\n")
        return ends + (not block.endswith(("\r", "\n")))

    def last_rows(self, path: Path, last_line: int) -> list[LastRow]:
        """The last rows of this file or its copy, in UTF-8. None, if its end does not show them."""
        with path.open("rb") as file:
            start = file.seek(max(0, path.stat().st_size - _EDGE_CHARACTERS))
            lines = file.read().splitlines(keepends=True)
        offsets = list(accumulate(map(len, lines), initial=start))
        quotes = accumulate(line.count(b'"') if self.quote else 0 for line in reversed(lines[1:]))
        # A line starts a row if an even number of quotes follow.
        count = max((at for at, seen in enumerate(quotes, 1) if seen % 2 == 0), default=0)
        skipped = len(lines) - count
        try:
            rows = list(chain.from_iterable(self._parse(map(bytes.decode, lines[skipped:]))))
        except (MalformedCsv, UnreadableFile):
            return []
        return [
            LastRow(last_line - count + at, offsets[skipped + at - 1], cells) for at, cells in rows
        ]

    @cached_property
    def _all_batches(self) -> list[list[Row]]:
        return list(self._read())

    def _read(self) -> Iterator[list[Row]]:
        with self._text.open() as file:
            yield from self._parse(_lines(file))

    def _parse(self, lines: Iterable[str]) -> Iterator[list[Row]]:
        start, row_size, batch_size = 1, 0, 0

        def checked_lines() -> Iterator[str]:
            nonlocal row_size
            for line in lines:
                is_continued = row_size > 0
                row_size += len(line)
                if row_size > MAX_ROW_CHARACTERS:
                    raise LimitExceeded(
                        f"The row on line {start} is over {MAX_ROW_CHARACTERS:,} characters long.",
                        hint="It may open a quote that is never closed." if is_continued else None,
                    )
                if '"' in line and (' "' in line or '" ' in line) and self.quote:
                    line = self._without_padding(line, is_continued)
                yield line

        reader = csv.reader(
            checked_lines(),
            delimiter=self.dialect.delimiter,
            skipinitialspace=self.dialect.is_spaced,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            strict=True,
        )
        batch: list[Row] = []
        try:
            for cells in reader:
                batch.append((start, cells))
                batch_size += row_size
                start, row_size = reader.line_num + 1, 0
                if batch_size > _BATCH_CHARACTERS:
                    stop_if_cancelled()
                    yield batch
                    batch, batch_size = [], 0
        except csv.Error as error:
            is_unclosed = "end of data" in str(error) or reader.line_num > start
            fault = "a quote that is never closed" if is_unclosed else "text after a closing quote"
            raise MalformedCsv(
                f"The row on line {start} has {fault}.",
                hint='Write a quote inside a quoted value as "", or set `ignore_quotes`.',
            ) from error
        except UnicodeDecodeError as error:
            line = reader.line_num + 1 + error.object[: error.start].count(b"\n")
            raise UnreadableFile(
                f"Line {line} is not valid {self._text.encoding} text.", hint=SET_ENCODING
            ) from error
        if batch:
            yield batch

    def _without_padding(self, line: str, is_continued: bool) -> str:
        """Drop the spaces around quoted fields, as DuckDB does when it reads the file itself."""
        if self.dialect.delimiter == " ":
            return line
        delimiter = re.escape(self.dialect.delimiter)
        quoted = rf'(?:^|(?<={delimiter})) ?("(?:[^"]++|"")*+"?)(?: +(?={delimiter}|[\r\n]|$))?'
        return re.sub(quoted, r"\1", '"' * is_continued + line)[is_continued:]


def _lines(file: TextIO) -> Iterator[str]:
    return iter(partial(file.readline, MAX_ROW_CHARACTERS + 1), "")


def _skip_to(file: TextIO, line: int) -> None:
    for _ in islice(_lines(file), line - 1):
        pass
