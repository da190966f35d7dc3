"""Rows as a table, or as CSV. No value is ever shortened or rounded."""

import json
import re
import shutil
import sys
from collections.abc import Sequence

import typer

from cli.client.output import harmless, one_line, say

Rows = Sequence[Sequence[object]]

_GAP = "  "
_NARROWEST_COLUMN = 14
_NUMBER = re.compile(r"-?\d[\d,]*(\.\d+)?(e[-+]?\d+)?")
_FORMULA_START = tuple("-=+@\t\r\n\uff0d\uff1d\uff0b\uff20")


def as_text(value: object, null: str = "") -> str:
    if value is None:
        return null
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def print_table(header: Sequence[str], rows: Rows, null: str = "") -> None:
    """One line to a row. What is too wide for a terminal is folded, or listed row by row."""
    names = [one_line(name) for name in header]
    cells = [[one_line(as_text(value, null)) for value in row] for row in rows]
    columns = list(zip(names, *cells, strict=True))
    widths = [max(map(_width, column)) for column in columns]
    numeric = [
        all(cell == null or _NUMBER.fullmatch(cell) for cell in column[1:]) for column in columns
    ]
    room = shutil.get_terminal_size().columns - len(_GAP) * (len(names) - 1)
    if sum(widths) <= room or not sys.stdout.isatty() or not cells:
        say(_line(names, widths, numeric), bold=True)
        typer.echo("".join(f"{_line(row, widths, numeric)}\n" for row in cells), nl=False)
        return
    least = [
        width if is_number else min(width, _NARROWEST_COLUMN)
        for width, is_number in zip(widths, numeric, strict=True)
    ]
    if sum(least) <= room:
        _print_folded(names, cells, _narrowed(widths, least, room), numeric)
    else:
        for number, row in enumerate(cells, 1):
            say(f"Row {number}", bold=True)
            print_fields(list(zip(names, row, strict=True)), indent=_GAP)


def print_fields(fields: Sequence[tuple[str, object]], indent: str = "") -> None:
    names = [one_line(name) for name, _ in fields]
    width = max(map(_width, names), default=0)
    for name, (_, value) in zip(names, fields, strict=True):
        say(f"{indent}{_padded(name, width, False)}{_GAP}{one_line(as_text(value))}".rstrip())


def print_csv(header: Sequence[str], rows: Rows, exact: bool = False) -> None:
    """NULL is an empty field, and empty text is `""`.

    Text that a spreadsheet would run gets a `'` in front, unless `exact`.
    """
    lines = (",".join(_field(value, exact) for value in row) for row in (header, *rows))
    text = "".join(f"{line}\n" for line in lines)
    typer.echo((harmless(text) if sys.stdout.isatty() else text).encode(), nl=False)


def _field(value: object, exact: bool) -> str:
    text = as_text(value)
    if not exact and text.startswith(_FORMULA_START) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    needs_quotes = value == "" or re.search('[",\r\n]', text)
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_the_right else text + padding


def _line(row: Sequence[str], widths: Sequence[int], numeric: Sequence[bool]) -> str:
    return _GAP.join(map(_padded, row, widths, numeric)).rstrip()


def _narrowed(widths: Sequence[int], least: Sequence[int], room: int) -> list[int]:
    """The widest columns give way first."""

    def capped(cap: int) -> list[int]:
        return [max(low, min(width, cap)) for width, low in zip(widths, least, strict=True)]

    return next(fit for cap in range(room, -1, -1) if sum(fit := capped(cap)) <= room)


def _print_folded(
    names: Sequence[str], cells: list[list[str]], widths: Sequence[int], numeric: Sequence[bool]
) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name, width, is_number in zip(names, widths, numeric, strict=True):
        table.add_column(
            Text(name), width=width, overflow="fold", justify="right" if is_number else "left"
        )
    for row in cells:
        table.add_row(*map(Text, row))
    Console().print(table)
