"""A CSV file as a grid of text."""

import codecs
import csv
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import charset_normalizer

from core.datasets.readers.cells import Row
from core.datasets.readers.dialect import find_dialect
from core.datasets.readers.errors import MalformedCsv, UnreadableFile
from core.datasets.readers.options import ReadOptions
from core.errors import LimitExceeded

MAX_ROW_CHARACTERS = 2_000_000
_BATCH_CHARACTERS = 50_000
_SMALL_BYTES = 500_000
_ENCODING_SAMPLE_BYTES = 4_000_000
_EDGE_CHARACTERS = 64_000
# Candidates and their head starts. A few accents are too little evidence for a fair race.
_ENCODINGS = {"utf_8": math.inf, "utf_16": 1, "utf_32": 1, "cp1252": 0.5, "cp1251": 0}
_OTHER_FORMATS = {
    rb"PK\x03\x04": "an Excel workbook or a zip archive",
    rb"\xd0\xcf\x11\xe0": "an old Excel workbook",
    rb"PAR1\x15": "a Parquet file",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY": "compressed (gzip or similar)",
    rb"%PDF-": "a PDF document",
    rb'\s*(?:\[\s*)?\{\s*"': "JSON",
    rb"(?i)\s*<(?:\?xml|!doctype|html)": "HTML or XML",
}
_SET_ENCODING = "Set `encoding`, or save the file as CSV in UTF-8."


class CsvFile:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.quote = "" if options.ignore_quotes else '"'
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
        sample = self._sample()
        self.encoding = codecs.lookup(options.encoding or _encoding_of(sample)).name
        with self._open(errors="replace") as file:
            for _ in islice(_lines(file), max(0, (options.header_line or 0) - 1)):
                pass
            top = file.read(_EDGE_CHARACTERS)
        if "\0" in top.partition("\n")[0]:
            raise UnreadableFile("The file is binary, or is UTF-16 text.", hint=_SET_ENCODING)
        self.dialect = find_dialect(top, options)
        self.notes = [self.dialect.note] if self.dialect.note else []
        if not (options.encoding or self.encoding.startswith("utf")):
            self.notes.append(f"Read as {self.encoding}. Set `encoding` if letters look wrong.")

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
        _, first_row = next(self.batches())[0]
        # It takes the first line break for the file's line end, even inside quotes.
        has_break = re.search(r"[\r\n]", "".join(first_row))
        return self.encoding == "utf-8" and not (self.dialect.is_spaced or has_break)

    def last_row(self) -> list[str]:
        """The last row of a UTF-8 file, or no cells if its end alone does not show it."""
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - _EDGE_CHARACTERS))
            lines = file.read().splitlines(keepends=True)[1:]
        quotes = 0
        for count, line in enumerate(reversed(lines), 1):
            quotes += line.count(b'"') if self.quote else 0
            if quotes % 2 == 0:
                try:
                    [[(_, cells)]] = self._parse(map(bytes.decode, lines[-count:]))
                except (MalformedCsv, UnreadableFile, ValueError):
                    break
                return cells
        return []

    def _sample(self) -> bytes:
        with self.path.open("rb") as file:
            sample = file.read(_ENCODING_SAMPLE_BYTES)
        for signature, what in _OTHER_FORMATS.items():
            if re.match(signature, sample):
                raise UnreadableFile(f"The file is {what}, not CSV.", hint="Save it as CSV.")
        end = len(sample)
        if end == _ENCODING_SAMPLE_BYTES:  # so it may end in the middle of a character
            end = next((at for at in range(end, 0, -4) if sample[at - 1] < 0x80), end)
        return sample[:end]

    @contextmanager
    def _open(self, errors: str = "strict") -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with self.path.open(encoding=encoding, errors=errors, newline="") as file:
                yield file
        except UnicodeError as error:
            raise UnreadableFile(f"The file is not {self.encoding}.", hint=_SET_ENCODING) from error

    @cached_property
    def _all_batches(self) -> list[list[Row]]:
        return list(self._read())

    def _read(self) -> Iterator[list[Row]]:
        with self._open() as file:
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
                f"Line {line} is not valid {self.encoding} text.", hint=_SET_ENCODING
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


def _encoding_of(sample: bytes) -> str:
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise UnreadableFile(hint=_SET_ENCODING)
    return min(matches, key=lambda match: match.chaos - _ENCODINGS[match.encoding]).encoding
