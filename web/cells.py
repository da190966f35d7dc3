"""A table's cells as markup. A page has thousands, and a template takes five times as long."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup, escape

from web.formatting import cell_text, is_numeric

_FOLDED_PAST, _SUMMARY_CHARACTERS = 80, 50


def cell(value: object) -> Markup:
    """NULL, empty and blank text would all look alike."""
    if value is None:
        return Markup('<span class="null">NULL</span>')
    if value == "":
        return Markup('<span class="void">empty</span>')
    if isinstance(value, str) and value.isspace():
        blank = Markup('<span class="void" title="{}">blank ({})</span>')
        return blank.format(json.dumps(value), len(value))
    return escape(cell_text(value))


def _folded(value: object) -> Markup:
    if len(text := cell_text(value)) <= _FOLDED_PAST:
        return cell(value)
    folded = Markup('<details class="folded"><summary>{}…</summary><p>{}</p></details>')
    return folded.format(" ".join(text[:_SUMMARY_CHARACTERS].split()), cell(value))


def table_rows(
    rows: Iterable[Sequence[object]], columns: Sequence[dict[str, Any]], folds: bool
) -> Markup:
    tags = ['<td class="number">' if is_numeric(each["type"]) else "<td>" for each in columns]
    draw = _folded if folds else cell
    lines = (
        "".join([f"{tag}{draw(value)}</td>" for tag, value in zip(tags, row, strict=True)])
        for row in rows
    )
    return Markup("".join(f"<tr>{line}</tr>\n" for line in lines))
