"""Run mappings: how a source's partition, or a schedule's time, becomes run values."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator

from core.sql.columns import fold
from core.sql.placeholders import Value, Values, as_text

_SOURCE_FIELD = re.compile(r"\{\{\s*source\.partition\.values\.([^{}]+?)\s*\}\}")
_SCHEDULE_FIELD = re.compile(r"\{\{\s*schedule\.(date|previous_date|time)\s*\}\}")


def _templates_of(field: re.Pattern[str], example: str) -> AfterValidator:
    def validate(mapping: dict[str, str]) -> dict[str, str]:
        for name, template in mapping.items():
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise ValueError(f"`{name}` cannot name a run value: for run.dt, write `dt`")
            if re.search(r"\{\{|\}\}|\x00", field.sub("", template)):
                raise ValueError(f"`{template}` is not a template like {{{{ {example} }}}}")
        return mapping

    return AfterValidator(validate)


SourceMapping = Annotated[
    dict[str, str], _templates_of(_SOURCE_FIELD, "source.partition.values.dt")
]
ScheduleMapping = Annotated[dict[str, str], _templates_of(_SCHEDULE_FIELD, "schedule.date")]


def partition_values(mapping: Mapping[str, str] | None, partition: Values) -> dict[str, Value]:
    """The run values that a partition gives. An entry whose column is missing gives none."""
    if mapping is None:
        return dict(partition)
    return _render(_SOURCE_FIELD, mapping, {fold(name): value for name, value in partition.items()})


def offered_names(mapping: Mapping[str, str] | None, partition_by: Iterable[str]) -> set[str]:
    return set(partition_values(mapping, dict.fromkeys(partition_by, "")))


def mapped_columns(
    mapping: Mapping[str, str] | None, partition_by: Iterable[str]
) -> dict[str, str]:
    """The partition column behind each run value that is that column's value and nothing more."""
    columns = {name: name for name in partition_by}
    plain = mapping and {
        name: text for name, text in mapping.items() if _SOURCE_FIELD.fullmatch(text)
    }
    return {name: str(column) for name, column in partition_values(plain, columns).items()}


def schedule_values(mapping: Mapping[str, str], local: datetime) -> dict[str, Value]:
    fields = {
        "date": local.date().isoformat(),
        "previous_date": (local.date() - timedelta(days=1)).isoformat(),
        "time": local.isoformat(),
    }
    return _render(_SCHEDULE_FIELD, mapping, fields)


def _render(field: re.Pattern[str], mapping: Mapping[str, str], known: Values) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for name, template in mapping.items():
        used = [fold(found) for found in field.findall(template)]
        if not known.keys() >= set(used):
            continue
        if field.fullmatch(template):
            values[name] = known[used[0]]
        elif any(known[each] is None for each in used):
            values[name] = None
        else:
            values[name] = field.sub(lambda found: as_text(known[fold(found[1])]), template)
    return values
