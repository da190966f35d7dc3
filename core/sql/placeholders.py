"""`{{ run.name }}` in SQL. A value always becomes a literal, or part of one, and never syntax."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import duckdb

from core.errors import Refusal, listed
from core.sql.quoting import string

Value = str | int | float | bool | None
Values = Mapping[str, Value]

_PLACEHOLDER = re.compile(r"\{\{\s*run\.([A-Za-z_]\w*)\s*\}\}", re.ASCII)
_MISSPELT = re.compile(r"\{\{\s*(?:run|source)\b[^{}]*\}\}", re.IGNORECASE)
_TYPE_PREFIX = re.compile(r"\b(date|time|timestamp|timestamptz|interval)\s*$", re.IGNORECASE)


class InvalidPlaceholder(Refusal):
    """A placeholder is misspelt, or stands where no value can."""


class MissingRunValues(Refusal):
    """The pipeline uses `run.*` values that were not given."""


@dataclass(frozen=True)
class _Piece:
    text: str
    quoted: bool = False
    names: tuple[str, ...] = ()


def placeholder_names(sql: str) -> set[str]:
    return {name for piece in _pieces(sql) for name in piece.names}


def require_values(names: frozenset[str] | set[str], values: Values) -> dict[str, Value]:
    """Just the named values, since those that nothing reads must not make runs differ."""
    if missing := sorted(names - values.keys()):
        raise MissingRunValues(
            f"There is no value for {listed(f'run.{name}' for name in missing)}.",
            hint=f'Give a run context, such as {{"run": {{"{missing[0]}": ...}}}}.',
        )
    return {name: values[name] for name in sorted(names)}


def as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def fill(sql: str, values: Values) -> str:
    values = require_values(placeholder_names(sql), values)
    filled: list[str] = []
    for piece in _pieces(sql):
        if not piece.names:
            filled.append(piece.text)
        elif any(values[name] is None for name in piece.names):
            # `DATE NULL` does not parse, so the type in front becomes a cast.
            prefix = _TYPE_PREFIX.search(filled[-1]) if filled else None
            if prefix:
                filled[-1] = filled[-1][: prefix.start()]
            filled.append(f" CAST(NULL AS {prefix[1]}) " if prefix else " NULL ")
        elif piece.quoted:
            filled.append(
                _PLACEHOLDER.sub(lambda at: string(as_text(values[at[1]]))[1:-1], piece.text)
            )
        else:
            filled.append(f" {_literal(values[piece.names[0]])} ")
    return "".join(filled)


def overwritten(sql: str, stand_in: str) -> str:
    """With this in the place of each placeholder, padded so that nothing else moves."""
    return _PLACEHOLDER.sub(lambda found: stand_in.ljust(len(found[0])), sql)


def _literal(value: Value) -> str:
    if isinstance(value, str):
        return string(value)
    text = as_text(value)
    return f"({text})" if text.startswith("-") else text


@lru_cache(maxsize=256)
def _pieces(sql: str) -> tuple[_Piece, ...]:
    if "{{" not in sql:
        return (_Piece(sql),)
    encoded = sql.encode()
    tokens = duckdb.tokenize(sql)  # offsets count bytes
    ends = [start for start, _ in tokens[1:]] + [len(encoded)]
    pieces: list[_Piece] = []
    code, after_string = "", False
    for (start, kind), end in zip(tokens, ends, strict=False):
        text = encoded[start:end].decode()
        is_string = kind == duckdb.token_type.string_const
        is_comment = kind == duckdb.token_type.comment
        if is_string or is_comment or text.startswith('"'):
            pieces += _code_pieces(code)
            code = ""
            # A string that continues an E'...' string takes backslash escapes too.
            plain = is_string and text.startswith("'") and not after_string
            pieces.append(_Piece(text) if is_comment else _quoted_piece(text, plain))
        else:
            code += text
        after_string = is_string or (after_string and is_comment)
    return (*pieces, *_code_pieces(code))


def _code_pieces(code: str) -> list[_Piece]:
    _refuse_misspelt(code)
    parts = _PLACEHOLDER.split(code)
    return [_Piece(part, names=(part,) if at % 2 else ()) for at, part in enumerate(parts)]


def _quoted_piece(text: str, plain: bool) -> _Piece:
    _refuse_misspelt(text)
    names = tuple(_PLACEHOLDER.findall(text))
    if names and not plain:
        raise InvalidPlaceholder(
            f"A placeholder cannot stand in {text.strip()}.",
            hint="Put it alone, or in a plain string in single quotes.",
        )
    return _Piece(text, quoted=True, names=names)


def _refuse_misspelt(text: str) -> None:
    if wrong := _MISSPELT.search(_PLACEHOLDER.sub("", text)):
        raise InvalidPlaceholder(
            f"`{wrong[0]}` is not a placeholder.",
            hint="Write {{ run.name }}. There are no filters or expressions: compute in SQL.",
        )
