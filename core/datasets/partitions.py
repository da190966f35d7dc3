"""One spelling for each partition value, so that what people type equals what a write gives."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from uuid import UUID

from core.sql.columns import is_exact_number
from core.sql.placeholders import Value, as_text

Ordered = str | Decimal | datetime


def as_partition_value(column_type: str, value: Value) -> Value:
    """The value as a partition of this type would hold it, or unchanged if none could."""
    if value is None:
        return None
    text = as_text(value)
    with suppress(ValueError, ArithmeticError):
        if column_type == "BOOLEAN":
            return {"true": True, "false": False}.get(text.lower(), value)
        if column_type == "UUID":
            return str(UUID(text))
        match ordered(column_type, text):
            case Decimal() as number:
                scale = re.search(r",(\d+)\)", column_type)
                fixed = f"{number:.{scale[1] if scale else 0}f}"
                if Decimal(fixed) == number:
                    return fixed if scale else int(fixed)
            case datetime() as moment if column_type == "DATE":
                if moment.time() == time.min:
                    return moment.date().isoformat()
            case datetime() as moment:
                spelled = moment.isoformat(" ", "microseconds").rstrip("0").removesuffix(".")
                return spelled + ("+00" if column_type.endswith("ZONE") else "")
            case _:
                return text
    return value


def ordered(column_type: str, text: str) -> Ordered:
    """What sorts as the column does. Raises ValueError for text that is no such value."""
    if is_exact_number(column_type):
        if not re.fullmatch(r"[-+]?\d{1,38}(\.\d{1,38})?", text, re.ASCII):
            raise ValueError("a number")
        return Decimal(text)
    if column_type.startswith(("DATE", "TIMESTAMP")):
        padded = re.sub(
            r"^(\d{4})-(\d\d?)-(\d\d?)\b",
            lambda day: "{}-{:0>2}-{:0>2}".format(*day.groups()),
            text,
        )
        try:
            moment = datetime.fromisoformat(padded)
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        except (ValueError, OverflowError) as error:
            raise ValueError("a date like 2026-10-03") from error
    return text
