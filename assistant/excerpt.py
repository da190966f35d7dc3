"""Cutting a tool's result down to what is stored, and to what the model is sent."""

from typing import Any

from prompts import as_json

MODEL_CHARACTERS = 12_000
MODEL_ROWS = 100
STORED_CHARACTERS = 300_000
_CELL_CHARACTERS = 500
_CARD_FIELDS = (
    *("summary", "warnings", "breaks", "consequences", "rows_added", "rows_removed"),
    *("checks_passed", "run_context", "difference", "downstream", "parts"),
)
_SAMPLES = ("added", "removed", "changed")
_DOWNSTREAM_NAMED = 20
_POINTS_TOLD = 12


def excerpt(result: dict[str, Any] | None) -> tuple[str, bool]:
    """The result as JSON for the model, and whether anything was left out."""
    if result is None:
        return "", False
    if "chart" in result:
        return as_json(_chart_brief(result)), False
    shown = fitted(result, MODEL_CHARACTERS, MODEL_ROWS, _CELL_CHARACTERS)
    text = as_json(shown)
    return _shortened(text, MODEL_CHARACTERS), shown != result or len(text) > MODEL_CHARACTERS


def fitted(result: dict[str, Any], characters: int, rows: int, cell: int) -> dict[str, Any]:
    """A table loses rows from its end, and long cells their tails, until it fits."""
    if not isinstance(result.get("rows"), list):
        return result
    room = characters - len(as_json({**result, "rows": []}))
    kept: list[list[Any]] = []
    for row in result["rows"][:rows]:
        short = [_shortened(value, cell) for value in row]
        room -= len(as_json(short)) + 1
        if room < 0:
            break
        kept.append(short)
    return {
        **result,
        "rows": kept,
        "truncated": result["truncated"] or len(kept) < len(result["rows"]),
    }


def _shortened(value: Any, characters: int) -> Any:
    text = as_json(value) if isinstance(value, list | dict) else value
    return text[:characters] + "…" if isinstance(text, str) and len(text) > characters else value


def card_brief(preview: dict[str, Any]) -> dict[str, Any]:
    """What the model is told of a card. What is wrong comes first, since the end may be cut."""
    brief = {name: preview[name] for name in _CARD_FIELDS if preview.get(name) not in (None, [])}
    if difference := brief.get("difference"):
        brief["difference"] = {
            name: value
            for name, value in difference.items()
            if name not in _SAMPLES and name not in brief and value not in (None, [])
        }
    if len(downstream := brief.get("downstream", ())) > _DOWNSTREAM_NAMED:
        more = f"and {len(downstream) - _DOWNSTREAM_NAMED} more"
        brief["downstream"] = [*downstream[:_DOWNSTREAM_NAMED], more]
    if "parts" in brief:
        brief["parts"] = [card_brief(part) for part in brief["parts"]]
    return brief


def _chart_brief(result: dict[str, Any]) -> dict[str, Any]:
    """Enough to say a sentence about the chart. Each row is its labels, and then each y."""
    rows, names = result["rows"], result["chart"]["y"]
    labels = len(result["columns"]) - len(names)
    if len(rows) <= _POINTS_TOLD:
        return {"shown": result["chart"], "rows": rows}
    brief = {"shown": result["chart"], "points": len(rows), "first": rows[0], "last": rows[-1]}
    for at, name in enumerate(names, start=labels):
        drawn = [[*row[:labels], row[at]] for row in rows if row[at] is not None]
        if ranked := sorted(drawn, key=lambda point: float(point[-1])):
            brief |= {f"lowest {name}": ranked[0], f"highest {name}": ranked[-1]}
    return brief
