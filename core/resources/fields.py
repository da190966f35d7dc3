"""Fitting a file's values to a model, and saying in plain words where they do not fit."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from core.errors import InvalidArguments, did_you_mean, listed
from core.resources.yaml_reading import Place

M = TypeVar("M", bound=BaseModel)

_MAX_MENDED = 1000
_LEFT_OUT = object()
_SHAPES = {
    "list_type": ("a list", "Write `[a, b]`, or start each item with `- `."),
    "tuple_type": ("a list", "Write `[a, b]`, or start each item with `- `."),
    "model_type": ("a mapping", "Write `field: value`, with a space after the colon."),
    "dict_type": ("a mapping", "Write `field: value`, with a space after the colon."),
    "string_type": ("text", "Put quotes around it."),
}


def fitted(model: type[M], value: Any) -> M:
    """A number where text is wanted is that text, and a key with nothing after it is left out."""
    try:
        return model.model_validate(value, extra="forbid")
    except ValidationError as error:
        for each in error.errors()[:_MAX_MENDED]:
            if each["input"] is None and each["type"] != "extra_forbidden":
                value = _replaced(value, each["loc"], _LEFT_OUT)
            elif each["type"] == "string_type" and isinstance(each["input"], int | float):
                value = _replaced(value, each["loc"], json.dumps(each["input"]))
    return model.model_validate(value, extra="forbid")


def _replaced(value: Any, place: Place, new: Any) -> Any:
    """A copy, since anchors share values."""
    if not place:
        return new
    if isinstance(value, list) and isinstance(place[0], int):
        item = _replaced(value[place[0]], place[1:], new)
        return [*value[: place[0]], None if item is _LEFT_OUT else item, *value[place[0] + 1 :]]
    if isinstance(value, dict) and place[0] in value:
        changed = value | {place[0]: _replaced(value[place[0]], place[1:], new)}
        return {key: each for key, each in changed.items() if each is not _LEFT_OUT}
    return value


def misfits(
    model: type[BaseModel], error: ValidationError
) -> Iterator[tuple[Place, InvalidArguments]]:
    """No message quotes a value, which could be a secret."""
    errors = error.errors()[:_MAX_MENDED]
    explained = [(each, _explained(model, each)) for each in errors]
    meant = {
        (each["loc"][:-1], name)
        for each, refusal in explained
        if each["type"] == "extra_forbidden" and str(refusal.hint).startswith("Did")
        for name in re.findall(r"`(\w+)`", str(refusal.hint))
    }
    for each, refusal in explained:
        if each["type"] != "missing" or (each["loc"][:-1], each["loc"][-1]) not in meant:
            yield each["loc"], refusal


def _explained(model: type[BaseModel], error: ErrorDetails) -> InvalidArguments:
    place = [step for step in error["loc"] if isinstance(step, str)]
    reason = error["msg"].removeprefix("Value error, ")
    if not place:
        return InvalidArguments(f"{reason[0].upper()}{reason[1:]}.")
    name, fields = place[-1], _model_at(model, place[:-1]).model_fields
    about = fields[name].description if name in fields else None
    match error["type"]:
        case "extra_forbidden":
            name = re.split(r"[^\w-]", name)[0]  # `{password:secret}` is one key
            hint = did_you_mean(name.lower(), fields) or f"The fields here are {listed(fields)}."
            if name in fields:
                hint = f"Write `{name}: `, with a space after the colon."
            return InvalidArguments(f"`{name}` is not a field here.", hint=hint)
        case "missing":
            return InvalidArguments(f"`{name}` is missing.", hint=f"Add it. {about or ''}".strip())
        case "literal_error" | "enum":
            choices = re.findall(r"'([^']*)'", error["msg"])
            near = did_you_mean(str(error["input"]).lower(), choices) or about
            return InvalidArguments(f"`{name}` must be {listed(choices, 'or')}.", hint=near)
        case shape if shape in _SHAPES:
            wanted, hint = _SHAPES[shape]
            inner = _model_at(model, place).model_fields if shape == "model_type" else {}
            if required := next((key for key in inner if inner[key].is_required()), None):
                hint = f"Write `{{{required}: ...}}`, with a space after the colon."
            each = "Each of " if isinstance(error["loc"][-1], int) else ""
            return InvalidArguments(f"{each}`{name}` must be {wanted}.", hint=hint)
    return InvalidArguments(f"`{name}`: {reason}.", hint=about)


def _model_at(model: type[BaseModel], names: list[str]) -> type[BaseModel]:
    for name in names:
        if field := model.model_fields.get(name):
            model = next(_models_in(field.annotation), model)
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for each in get_args(annotation):
        yield from _models_in(each)
