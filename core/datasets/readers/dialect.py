"""Which character separates a file's fields."""

import csv
import io
import re
from collections import Counter
from itertools import groupby, islice
from typing import NamedTuple

from core.datasets.readers.cells import is_blank
from core.datasets.readers.header import SEARCHED_ROWS, names_values
from core.datasets.readers.options import ReadOptions

_CANDIDATES = "\t;|,"  # the comma loses ties, since it also occurs in numbers and prose
_UNUSED = "\x1f"


class Dialect(NamedTuple):
    delimiter: str
    is_spaced: bool = False  # a space follows every delimiter
    note: str | None = None


class _Split(NamedTuple):
    """The top of a file, split at one delimiter."""

    delimiter: str
    rows: list[list[str]]
    run: list[int]  # the longest stretch of rows that have several fields

    @classmethod
    def at(cls, delimiter: str, text: str, options: ReadOptions) -> "_Split":
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE if options.ignore_quotes else csv.QUOTE_MINIMAL,
        )
        rows = list(islice(reader, SEARCHED_ROWS))
        written = (position for position, cells in enumerate(rows) if not is_blank(cells))
        runs = groupby(written, key=lambda position: len(rows[position]) > 1)
        return cls(delimiter, rows, max((list(run) for ok, run in runs if ok), key=len, default=[]))

    def score(self) -> tuple[int, int, int]:
        lengths = Counter(len(self.rows[position]) for position in self.run)
        [(width, count)] = lengths.most_common(1) or [(0, 0)]
        return len(self.run), count, width

    def is_spaced(self) -> bool:
        rows = [self.rows[position][1:] for position in self.run[:10]]
        if not rows or self.delimiter == " ":
            return False
        spaced = [[cell[0] == " " for cell in cells if cell] for cells in rows]
        return all(spaced[0]) and 3 * sum(map(sum, spaced)) > 2 * sum(map(len, spaced))

    def is_table(self) -> bool:
        """False if the lines are one column whose values happen to hold the delimiter."""
        if not self.run:
            return False
        written = [cells for cells in self.rows if not is_blank(cells)]
        start = self.run[0]
        if len(written[0]) > 1 or names_values(self.rows[start], self.rows[start + 1 :]):
            return True
        _, count, width = self.score()
        is_under_title = is_blank(self.rows[start - 1]) or (" " in written[0][0] and width > 2)
        return is_under_title and count > 1 and 3 * count > len(written) and not self.is_spaced()


def find_dialect(text: str, options: ReadOptions) -> Dialect:
    """`text` is the top of the file, from `header_line` on if that is given."""
    declared = re.match(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]', text, re.IGNORECASE)
    given = options.delimiter or (declared and declared[1])
    candidates = given or [each for each in _CANDIDATES if each in text] or ","
    splits = {each: _Split.at(each, text, options) for each in candidates}
    best = max(splits.values(), key=_Split.score)
    if given or (best.run[:1] == [0] if options.header_line else best.is_table()):
        if best.is_spaced():
            return Dialect(best.delimiter, True, "Left out the space after each delimiter.")
        return Dialect(best.delimiter)
    if "," in splits and splits[","].run:
        note = "Read as one column, commas included. Set `delimiter` if there are more columns."
        return Dialect(_UNUSED, note=note)
    return Dialect(",")
