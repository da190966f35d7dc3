"""The kinds of column that catalog tables are made of."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, DateTime, Dialect, Index, TypeDecorator, false, text, true
from sqlalchemy import Enum as SqlEnum
from sqlmodel import Field, SQLModel

SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}
# SQLite would otherwise give a deleted row's id to the next one.
IDS_NEVER_REUSED = {"sqlite_autoincrement": True}


class _Utc(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def id_field() -> Any:
    return Field(default=None, primary_key=True)


def time_field(**options: Any) -> Any:
    return Field(sa_type=_Utc, **options)


def json_field(**options: Any) -> Any:
    stored: Any = JSON(none_as_null=True)
    return Field(sa_type=stored, **options)


def choice_field(choices: type[StrEnum], **options: Any) -> Any:
    stored: Any = SqlEnum(
        choices, native_enum=False, length=32, values_callable=lambda kind: list(map(str, kind))
    )
    return Field(sa_type=stored, **options)


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    only = text(where)
    return Index(name, *columns, unique=unique, sqlite_where=only, postgresql_where=only)


def added_field(default: bool | int | str) -> Any:
    """A column that a migration added, whose default must also fill the rows already there."""
    stored = (true() if default else false()) if isinstance(default, bool) else str(default)
    return Field(default=default, sa_column_kwargs={"server_default": stored})
