"""The OpenAPI document, derived from the operations."""

from importlib.metadata import version
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from assistant.service import OPERATIONS
from core.errors import Problem
from web.api import takes_file


class Refused(BaseModel):
    error: Problem


def openapi_document() -> dict[str, Any]:
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Refused, "serialization")]
    for operation in OPERATIONS.values():
        models += [(operation.arguments, "validation"), (operation.result, "serialization")]
    references, schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")

    def answer(description: str, model: type[BaseModel]) -> dict[str, Any]:
        schema = references[model, "serialization"]
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    paths = {}
    for name, operation in OPERATIONS.items():
        media = "multipart/form-data" if takes_file(operation) else "application/json"
        post = {
            "operationId": name,
            "description": operation.description,
            "requestBody": {
                "content": {media: {"schema": references[operation.arguments, "validation"]}}
            },
            "responses": {
                "200": answer("Done", operation.result),
                "4XX": answer("Refused", Refused),
            },
        }
        paths[f"/api/{name}"] = {"post": post}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sluicegate", "version": version("sluicegate")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }
