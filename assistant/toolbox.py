"""The tools that the model is offered. A rare operation costs a line until it is asked about."""

import json
from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from assistant.entries import Json
from core.names import Strict
from core.operations.definition import Context, Door, Operation, read
from core.operations.registry import ENGINE_OPERATIONS, find_operation
from core.pipelines.definition import Definition
from prompts import render

CHAT_TOOLS = {name: each for name, each in ENGINE_OPERATIONS.items() if Door.CHAT in each.doors}
CALL_OPERATION = "call_operation"

_EVERYDAY = {
    *("list_datasets", "get_dataset", "profile_dataset", "query", "show_chart", "undo"),
    *("list_pipelines", "get_pipeline", "deploy_changes", "list_runs", "get_run"),
}
# Clients expect these under their own names, so they are declared, but with a bare schema.
_OUTLINED = {
    *("preview_pipeline", "create_pipeline", "update_pipeline", "run_pipeline", "deploy_pipeline"),
    *("roll_back_pipeline", "set_pipeline_enabled", "delete_pipeline", "delete_dataset"),
    *("create_app", "configure_app", "run_app", "delete_app", "create_connection"),
    *("create_sync", "start_sync", "pause_sync", "resume_sync", "stop_sync", "get_sync"),
}
_DECLARED = _EVERYDAY | _OUTLINED
_FIELDS_LISTED = 4
_VALIDATION_ONLY = {
    *("title", "default", "additionalProperties", "$defs", "minLength", "maxLength", "pattern"),
    *("minItems", "maxItems", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}


class OperationName(Strict):
    operation: str


class IndirectCall(OperationName):
    """Call one of the operations listed under "More operations"."""

    # Text, because some providers let a model write only the fields that a schema names.
    arguments: Annotated[
        str, BeforeValidator(lambda given: json.dumps(given) if isinstance(given, dict) else given)
    ] = Field("{}", description="A JSON object.")


class Described(Strict):
    description: str
    arguments: Json


@read(chat=True, agents=False)
def describe_operation(context: Context, arguments: OperationName) -> Described:
    """What an operation does, and the schema of its arguments."""
    operation = find_operation(CHAT_TOOLS, arguments.operation)
    return Described(
        description=operation.description,
        arguments=_schema(operation.arguments.model_json_schema()),
    )


@cache
def instructions() -> str:
    rare = [
        (name, _signature(operation), operation.description.partition(". ")[0].removesuffix("."))
        for name, operation in sorted(CHAT_TOOLS.items())
        if name not in _DECLARED
    ]
    return render("system", rare=rare)


def tool_schemas() -> list[Json]:
    """A fresh copy, since litellm edits schemas in place."""
    schemas: list[Json] = json.loads(_tool_schemas())
    return schemas


@cache
def _tool_schemas() -> str:
    declared = [each for name, each in sorted(CHAT_TOOLS.items()) if name in _DECLARED]
    functions = [_function(operation) for operation in (*declared, describe_operation)]
    indirect = _schema(IndirectCall.model_json_schema())
    purpose = indirect.pop("description")
    functions.append({"name": CALL_OPERATION, "description": purpose, "parameters": indirect})
    return json.dumps([{"type": "function", "function": function} for function in functions])


def _function(operation: Operation) -> Json:
    parameters = _schema(operation.arguments.model_json_schema())
    parameters.pop("description", None)
    fields = parameters["properties"]
    if operation.name in _OUTLINED:
        fields |= {name: _outline(field) for name, field in fields.items()}
    if issubclass(operation.arguments, Definition):
        for name in Definition.model_fields.keys() - {"name", "sources", "stages", "destination"}:
            del fields[name]
        parameters["description"] = "Takes every field of a pipeline in deploy_changes."
        parameters["additionalProperties"] = True
    return {"name": operation.name, "description": operation.description, "parameters": parameters}


def _signature(operation: Operation) -> str:
    fields = operation.arguments.model_fields.items()
    names = [name if field.is_required() else f"{name}?" for name, field in fields]
    return ", ".join(names if len(names) <= _FIELDS_LISTED else [names[0], "..."])


def _outline(schema: Json) -> Json:
    """Its type, and of an object only the fields that it must have, if there are any."""
    outline = {key: each for key, each in schema.items() if key != "description"}
    if "items" in schema:
        outline["items"] = _outline(schema["items"])
    if "properties" in schema:
        fields = schema["properties"]
        named = outline.pop("required", fields)
        outline["properties"] = {name: _outline(fields[name]) for name in named}
    return outline


def _schema(schema: Json, definitions: Json | None = None) -> Json:
    """The part of JSON Schema that every provider takes: no references, and no unions."""
    schema, definitions = dict(schema), definitions or schema.get("$defs", {})
    if reference := schema.pop("$ref", None):
        return _schema(definitions[reference.rpartition("/")[2]] | schema, definitions)
    if options := schema.pop("anyOf", None):
        first = next(option for option in options if option.get("type") != "null")
        return _schema(first | schema, definitions)
    plain: dict[str, Any] = {
        key: each for key, each in schema.items() if key not in _VALIDATION_ONLY
    }
    if "properties" in plain:
        fields = plain["properties"].items()
        plain["properties"] = {name: _schema(field, definitions) for name, field in fields}
    elif plain.get("type") == "object":
        plain["additionalProperties"] = True
    if "items" in plain:
        plain["items"] = _schema(plain["items"], definitions)
    return plain
