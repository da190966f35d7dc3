"""Typer loads pydantic to read any argument, which would be a third of a verb's time.

Text, flags, whole numbers, choices and paths are read here. Typer still reads everything else, and
words every error.
"""

from pathlib import Path
from typing import Any

from typer._coercion import build_runtime_param
from typer._param_types import coerce_cli_path


def read_without_pydantic(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        parameter._runtime_param = _PlainReader()
    return parameters


class _PlainReader:
    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        try:
            if value is None:
                return None
            if param.type_descriptor.is_variadic:
                return [_read(item, param, ctx) for item in value]
            return _read(value, param, ctx)
        except ValueError:
            return build_runtime_param(param.type_descriptor).coerce(value, param, ctx)


def _read(value: Any, param: Any, ctx: Any) -> Any:
    described = param.type_descriptor
    kind, settings = described.item_type, described.parameter_info
    if kind is str or (kind is bool and isinstance(value, bool)):
        return value
    if value in (choices := described.choices or ()):
        return choices[choices.index(value)]
    if kind is Path:
        return coerce_cli_path(Path(value), settings, path_type=Path, param=param, ctx=ctx)
    if kind is int:
        number = int(value)
        too_low = settings.min is not None and number < settings.min
        if not too_low and (settings.max is None or number <= settings.max):
            return number
    raise ValueError
