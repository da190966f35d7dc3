"""Cutting a tool's result down to what is stored, and to what the model is sent."""

import json
from typing import Any

MODEL_CHARACTERS = 12_000
MODEL_ROWS = 100
STORED_CHARACTERS = 300_000
_CELL_CHARACTERS = 500


def excerpt(result: dict[str, Any] | None) -> tuple[str, bool]:
    """The result as JSON for the model, and whether anything was left out."""
    if result is None:
        return "", False
    shown = fitted(result, MODEL_CHARACTERS, MODEL_ROWS, _CELL_CHARACTERS)
    text = _json(shown)
    return text[:MODEL_CHARACTERS], shown != result or len(text) > MODEL_CHARACTERS


def fitted(result: dict[str, Any], characters: int, rows: int, cell: int) -> dict[str, Any]:
    """A table loses rows from its end, and long cells their tails, until it fits."""
    if not isinstance(result.get("rows"), list):
        return result
    room = characters - len(_json({**result, "rows": []}))
    kept: list[list[Any]] = []
    for row in result["rows"][:rows]:
        short = [_shortened(value, cell) for value in row]
        room -= len(_json(short)) + 1
        if room < 0:
            break
        kept.append(short)
    return {
        **result,
        "rows": kept,
        "truncated": result["truncated"] or len(kept) < len(result["rows"]),
    }


def _shortened(value: Any, characters: int) -> Any:
    text = _json(value) if isinstance(value, list | dict) else value
    return text[:characters] + "…" if isinstance(text, str) and len(text) > characters else value


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
