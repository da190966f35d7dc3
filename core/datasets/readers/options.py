"""What the person may say about a file, to settle what the file itself leaves open."""

import json
from typing import Literal

from pydantic import BaseModel, Field, field_validator, model_validator


class ReadOptions(BaseModel, frozen=True, extra="forbid"):
    sheet: str | None = Field(
        default=None, description="A workbook's sheet: its name, or its number from 1."
    )
    records: str | None = Field(
        default=None,
        description="The key of a JSON file's list of rows, such as `data.items`, or `$` for none.",
    )
    encoding: str | None = Field(
        default=None, description="The file's text encoding, such as `utf-8` or `cp1250`."
    )
    delimiter: str | None = Field(
        default=None, description="The character between fields, or `tab`."
    )
    ignore_quotes: bool = Field(
        default=False, description="Read double quotes as ordinary characters."
    )
    header_line: int | None = Field(
        default=None,
        ge=0,
        le=10**9,
        description="The line that names the columns, or 0 if none does.",
    )
    last_line: int | None = Field(
        default=None, ge=1, description="The line on which the table's last row starts."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="The order of day, month and year in dates like 03/04/26."
    )
    decimal_separator: Literal[".", ","] | None = Field(
        default=None, description="The mark before a number's decimals."
    )
    text_columns: tuple[str, ...] = Field(
        default=(), description="Columns to keep as typed: comma-separated names, or a JSON list."
    )
    renames: dict[str, str] = Field(
        default={}, description="The dataset's name for a column of the file, as a JSON object."
    )

    @model_validator(mode="before")
    @classmethod
    def _without_empty_form_fields(cls, fields: object) -> object:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value != ""}
        return fields

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"`{encoding}` is not a known text encoding") from None
        return encoding

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", r"\t"):
            return "\t"
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n\0'):
            raise ValueError("give `tab`, or one character that is not a quote or a line end")
        return delimiter

    @field_validator("text_columns", mode="before")
    @classmethod
    def _split_names(cls, names: object) -> object:
        if isinstance(names, str):
            return json.loads(names) if names.startswith('["') else names.split(",")
        return names

    @field_validator("renames", mode="before")
    @classmethod
    def _parse_renames(cls, renames: object) -> object:
        if not isinstance(renames, str):
            return renames
        try:
            return json.loads(renames)
        except (ValueError, RecursionError):
            raise ValueError('give a JSON object, such as {"qty": "quantity"}') from None

    @field_validator("renames")
    @classmethod
    def _usable_names(cls, renames: dict[str, str]) -> dict[str, str]:
        if not all(name.strip() and "\0" not in name for name in renames.values()):
            raise ValueError("each column needs a name")
        return {given: name.strip() for given, name in renames.items()}
