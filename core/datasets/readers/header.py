"""Which row of a grid names the columns."""

import re
from collections import Counter

from core.datasets.readers.cells import VALUE_KINDS, filled, holds_values, is_blank, kind_of
from core.datasets.readers.reading import SPACE

SEARCHED_ROWS = 100
_EVIDENCE_ROWS = 10
_UNIT = (
    r"(?:[kMGcmµμnh]?(?:g|m|s|[lL]|W|Wh|Hz|Pa|V|J|N|B|mol|bar)|min|h|t|ha|lbs?|oz|ft|mph|rpm|ppm|pcs"
    r"|days|years|USD|EUR|GBP|CHF|JPY|[%‰$€£¥]|°[CF]?|deg ?[CF]?)[23²³]?"
)
_UNITS = re.compile(rf"\[[^\]]{{1,20}}\]|\([^)]{{1,20}}\)|(?:in )?{_UNIT}(?:/{_UNIT})*")


def find_header(rows: list[list[str]]) -> int:
    """The header's position among the first rows, of which at least one is not blank."""
    written = [position for position, cells in enumerate(rows) if not is_blank(cells)]
    # A line of error values names nothing.
    written = [at for at in written if not _is_markers(rows[at])] or written
    first = rows[written[0]]
    longest = max(map(len, rows))
    if longest == 1:
        second = written[:2][-1]
        is_titled = second > written[0] + 1 and names_values(rows[second], rows[second + 1 :])
        return second if is_titled else written[0]
    if len(filled(first)) == longest and not _is_detail(first):
        return written[0]

    lengths = Counter(len(rows[position]) for position in written)
    width = max(lengths, key=lambda length: (length > 1, lengths[length], length))
    span = sum(map(any, zip(*(_fill(cells) for cells in rows if len(cells) == width), strict=True)))

    def is_complete(cells: list[str]) -> bool:
        # A table of figures often leaves its top left corner empty.
        return len(filled(cells[1:])) + 1 >= span

    wide = [at for at in written if len(filled(rows[at])) > span / 2 or is_complete(rows[at])]
    found = wide[0] if wide else written[0]
    for later in wide[1:_EVIDENCE_ROWS]:
        if _is_detail(rows[found]) and is_blank(rows[later - 1]) and _is_labels(rows[later]):
            return later
        is_fuller = len(filled(rows[later])) > len(filled(rows[found]))
        outranks = is_fuller and not is_complete(rows[found])
        if outranks and names_values(rows[later], rows[later + 1 :]):
            return later
    if _is_completed_below(rows[found:]):
        return found + 1
    is_under_sparse_names = found - 1 in written and len(rows[found - 1]) == width
    return found - 1 if is_under_sparse_names and not _is_labels(rows[found]) else found


def names_values(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row is all labels, with a word above a column of numbers or dates."""
    data = [row for row in below[:_EVIDENCE_ROWS] if len(row) > 1 or len(cells) == 1]
    return _is_labels(cells) and any(
        kind_of(cell) == "text" and holds_values(data, position)
        for position, cell in enumerate(cells)
    )


def looks_like_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a header has the same kinds of value as the rows under it."""
    if _is_labels(cells) or not below or names_values(cells, below):
        return False
    steps = [int(cell) for cell in filled(cells) if re.fullmatch("[0-9]{1,9}", cell)]
    if len(steps) > 1 and steps == list(range(steps[0], steps[0] + len(steps))):
        return False
    kinds = [(kind_of(name), kind_of(cell)) for name, cell in zip(cells, below[0], strict=False)]
    return all(name == cell or {"empty", "missing"} & {name, cell} for name, cell in kinds)


def is_units(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row holds nothing but units, of which some stand above numbers."""
    texts = {at: cell.strip(SPACE) for at, cell in enumerate(cells) if kind_of(cell) == "text"}
    if texts.get(0, "").lower().rstrip("s:") == "unit":
        del texts[0]
    return (
        len(cells) > 1
        and not any(kind_of(cell) in VALUE_KINDS for cell in cells)
        and all(map(_UNITS.fullmatch, texts.values()))
        and any(holds_values(below, at) for at in texts)
    )


def stacked(above: list[str], header: list[str]) -> list[str] | None:
    """Names from two lines, if the upper one tells apart those that are empty or repeated."""
    if len(above) != len(header) or len(filled(above)) < 2 or _is_detail(above):
        return None
    counts = Counter(filled(header))
    names, group = [], ""
    for upper, cell in zip(above, header, strict=True):
        upper, name = upper.strip(SPACE), cell.strip(SPACE)
        group = upper or group
        names.append(f"{group} {name}".lstrip() if counts[name] > 1 else name or upper)
    named = filled(names)
    return names if len(set(named)) == len(named) and named != filled(header) else None


def _is_completed_below(rows: list[list[str]]) -> bool:
    """Whether the first row names only the columns of figures, and the second names the others."""
    if len(rows) < 3 or len(rows[0]) != len(rows[1]) or not _is_labels(rows[1]):
        return False
    pairs = list(zip(_fill(rows[0]), _fill(rows[1]), strict=True))
    figures = [at for at, pair in enumerate(pairs) if pair == (True, False)]
    return pairs.count((False, True)) > 1 and any(holds_values(rows[2:], at) for at in figures)


def _is_markers(cells: list[str]) -> bool:
    texts = filled(cells)
    return len(texts) > 1 and all(text[0] == "#" and kind_of(text) == "missing" for text in texts)


def _fill(cells: list[str]) -> list[bool]:
    return [bool(cell.strip(SPACE)) for cell in cells]


def _is_labels(cells: list[str]) -> bool:
    return all(
        kind_of(cell) not in VALUE_KINDS or re.fullmatch(r"(1[89]|2[01])\d\d", cell)
        for cell in filled(cells)
    )


def _is_detail(cells: list[str]) -> bool:
    """Whether a row reads like `Exported:,2026-01-31`."""
    texts = filled(cells)
    return len(texts) == 2 and (texts[0].endswith(":") or not _is_labels(texts))
