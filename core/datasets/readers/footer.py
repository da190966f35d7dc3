"""Where a table ends: remarks below it, and a row of totals."""

import re
from collections.abc import Iterable
from decimal import Decimal

from core.datasets.readers.cells import filled, holds_values, is_blank, kind_of
from core.datasets.readers.number_spellings import MARKS, parse_number
from core.datasets.readers.reading import SPACE

_SEARCHED_ROWS = 200
_TOTAL = re.compile(
    r"(?:(?:grand|overall|sub)[ -]?)?"
    r"(?:totals?|sum|summe|gesamt(?:summe)?|insgesamt|totaa?le?|totalt|suma|итого|合計|合计|总计)"
    r"(?:\b.{0,30})?",
    re.IGNORECASE,
)
_CREDIT = re.compile(
    r"(?:sources?|notes?|quellen?|fuente|fonte|legend) ?:|©"
    r"|(?:data )?(?:generated|exported|extracted|printed) (?:on|by|at)\b",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\S+(?: \S+)*?(?: [a-z]+){2} \S+[.!]")


def could_be_footer(cells: list[str], width: int) -> bool:
    """False of a row that is surely data. When such a row is last, nothing is left out."""
    if len(cells) != width or width == 1:
        return len(cells) != width
    texts = filled(cells)
    return len(texts) <= (2 if width > 3 else 1) or bool(_CREDIT.match(texts[0]))


def footer_start(rows: list[list[str]], width: int) -> int:
    """How many of a grid's last rows belong to the table."""
    end = len(rows)
    for position in reversed(range(len(rows))[-_SEARCHED_ROWS:]):
        cells = rows[position]
        if not could_be_footer(cells, width):
            break
        if is_blank(cells):
            if end == position + 1:
                end = position
        elif _is_remark(cells, rows[max(0, position - 20) : position], width):
            end = position
        elif len(cells) >= width and kind_of(filled(cells)[0]) != "text":
            break
    return end


def _is_remark(cells: list[str], above: list[list[str]], width: int) -> bool:
    text = cells[0].strip(SPACE)[:500]
    if not above or kind_of(text) not in ("text", "missing") or total_label(cells) is not None:
        return False
    is_set_apart = is_blank(above[-1])
    is_alone = len(filled(cells)) == 1
    is_short = len(cells) < width
    is_wordy = len(text.split()) > 2 or ":" in text or not any(map(str.isalnum, text))
    if _CREDIT.match(text) and (is_set_apart or len(cells) != width):
        return True
    if is_set_apart and is_wordy and (is_alone or is_short):
        return True
    if not is_alone:
        return False
    if is_short and is_wordy:
        return True
    data = [row for row in above if len(filled(row)) > 1]
    if holds_values(data, 0):
        return is_short or is_wordy
    # With nothing to set it apart, only its wording tells a remark from a sparse last row.
    is_prose = bool(_CREDIT.match(text) or _SENTENCE.fullmatch(text))
    return is_prose and bool(data) and all(len(row[0].split()) < 3 for row in data)


def total_label(cells: list[str]) -> int | None:
    """The position of a label such as Total, if numbers follow it."""
    for position, cell in enumerate(cells):
        if _TOTAL.fullmatch(cell.strip(SPACE)):
            has_numbers = any(kind_of(later) == "number" for later in cells[position + 1 :])
            return position if has_numbers else None
    return None


def adds_up(cells: list[str], label: int, above: Iterable[list[str]]) -> bool:
    """Whether at least half of the numbers after a row's label are the sums of their columns."""
    claims = {
        (position, mark): claim
        for position in range(label + 1, len(cells))
        for mark in MARKS
        if (claim := _amount(cells[position], mark))
    }
    sums = dict.fromkeys(claims, Decimal(0))
    count = 0
    for row in above:
        count += not is_blank(row)
        for position, mark in claims:
            if position < len(row):
                sums[position, mark] += _amount(row[position], mark)

    def agrees(claim: Decimal, total: Decimal) -> bool:
        # Published figures are rounded one by one, so each may be half a unit off.
        rounding = Decimal(count).scaleb(int(claim.as_tuple().exponent)) / 2
        return abs(claim - total) <= min(rounding, abs(claim) / 1000)

    agreeing = {key[0] for key, claim in claims.items() if agrees(claim, sums[key])}
    return count > 1 and 2 * len(agreeing) >= len({position for position, _ in claims}) > 0


def _amount(cell: str, mark: str) -> Decimal:
    number = parse_number(cell.strip(SPACE), mark)
    return number.value if number and number.value.is_finite() else Decimal(0)
