"""A form's fields, from the JSON Schema of a pydantic model."""

import json
import re
from typing import Any, Literal, NamedTuple

from assistant.entries import Json
from web.formatting import cell_text, words

Kind = Literal["choice", "number", "text", "json"]


class SchemaField(NamedTuple):
    name: str
    label: str
    description: str
    kind: Kind
    value: str  # as JSON, unless it is text
    choices: dict[str, str]  # each one's JSON, and its label
    limits: dict[str, Any]  # a number's attributes
    nullable: bool
    is_needed: bool  # it has no default


def schema_fields(schema: Json, values: Json) -> list[SchemaField]:
    properties = schema.get("properties", {})
    return [_field(schema, name, described, values) for name, described in properties.items()]


def _field(schema: Json, name: str, described: Json, values: Json) -> SchemaField:
    options = [_resolved(schema, each) for each in described.get("anyOf", [described])]
    others = [each for each in options if each.get("type") != "null"]
    shape, nullable = others[0] if len(others) == 1 else {}, len(others) < len(options)
    allowed = [True, False] if shape.get("type") == "boolean" else shape.get("enum", [])
    kinds: dict[Any, Kind] = {"integer": "number", "number": "number", "string": "text"}
    kind: Kind = "choice" if allowed else kinds.get(shape.get("type"), "json")
    value = values.get(name, described.get("default"))
    spell = cell_text if kind == "text" else _json
    limits = {
        "min": shape.get("minimum", shape.get("exclusiveMinimum")),
        "max": shape.get("maximum", shape.get("exclusiveMaximum")),
        "step": 1 if shape.get("type") == "integer" else "any",
    }
    return SchemaField(
        name=name,
        label=_label(name, described),
        description=described.get("description", ""),
        kind=kind,
        # The API takes `"5"` for a number, which is stored as it was given.
        value="" if value is None else cell_text(value) if kind == "number" else spell(value),
        choices={_json(each): _choice_label(each) for each in allowed},
        limits=limits,
        nullable=nullable,
        is_needed=name in schema.get("required", ()),
    )


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _choice_label(value: Any) -> str:
    return ("Yes" if value else "No") if isinstance(value, bool) else cell_text(value)


def _resolved(schema: Json, part: Json) -> Json:
    return schema["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part


def _label(name: str, described: Json) -> str:
    """A title that pydantic made up reads as `Max Height Mm`."""
    title = described.get("title", "")
    if title and title != name.replace("_", " ").title():
        return str(title)
    return re.sub(r" (mm|kg|seconds)$", r" (\1)", words(name))
