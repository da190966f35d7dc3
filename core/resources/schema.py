"""The JSON Schema of workspace files, for editors: `python -m core.resources.schema`."""

import json
from functools import cache

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from core.resources.documents import Json
from core.resources.formats import KINDS, format_named

SCHEMA_FILE = "sluicegate.schema.json"
_COMMON = {
    "kind": {"enum": KINDS},
    "based_on": {"type": "string", "description": "The version exported. Leave it as it is."},
}
_SQL_FILE = {"type": "string", "description": "In place of `sql`: a path from this file's folder."}
_VARIABLE = {"type": "string", "pattern": r"\$\{\w+\}"}


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@cache
def schema_text() -> str:
    kinds = {name: format_named(name).model for name in KINDS}
    variants = [(name, each) for name in KINDS for each in format_named(name).variants()]
    references, schema = models_json_schema(
        [
            (model, "validation")
            for model in (*kinds.values(), *(each.model for _, each in variants))
        ],
        ref_template="#/definitions/{model}",
        schema_generator=_WithoutTitles,
    )
    definitions = schema["$defs"]
    for each in definitions.values():
        _allow_sql_file(each)
    cases = []
    for name, model in kinds.items():
        reference = references[model, "validation"]
        definition = definitions[reference["$ref"].rpartition("/")[2]]
        definition["properties"] |= _COMMON
        definition["patternProperties"] = {"^x-": {}}
        cases.append(_when({"kind": name}, reference))
    for name, variant in variants:
        reference = references[variant.model, "validation"]
        if variant.takes_variables:
            _allow_variables(definitions[reference["$ref"].rpartition("/")[2]])
        then = {"properties": {variant.field: reference}}
        cases.append(_when({"kind": name} | variant.when, then))
    whole = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Sluicegate resource",
        "type": "object",
        "required": ["kind"],
        "properties": _COMMON,
        "allOf": cases,
        "definitions": definitions,
    }
    return json.dumps(whole, indent=1) + "\n"


def _when(values: dict[str, str], then: Json) -> Json:
    properties = {name: {"const": value} for name, value in values.items()}
    return {"if": {"properties": properties, "required": list(values)}, "then": then}


def _allow_variables(definition: Json) -> None:
    for name, field in definition["properties"].items():
        about = {key: field[key] for key in ("description", "default") if key in field}
        definition["properties"][name] = about | {"anyOf": [field, _VARIABLE]}


def _allow_sql_file(definition: Json) -> None:
    if "sql" in definition.get("properties", ()):
        definition["properties"]["sql_file"] = _SQL_FILE
        if "sql" in definition["required"]:
            definition["required"].remove("sql")
            definition["oneOf"] = [{"required": ["sql"]}, {"required": ["sql_file"]}]


if __name__ == "__main__":
    print(schema_text(), end="")
