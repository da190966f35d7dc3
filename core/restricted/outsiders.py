"""What is kept from someone who is not a restricted dataset's reader, besides its rows.

They cannot change it, nor what reads or writes it. Errors, logs and run values can quote its rows,
so those are blanked. Results keep their shape, since pages are drawn from them.
"""

from typing import Any

from sqlmodel import Session, col, select

from core.catalog.tables import Dataset
from core.operations.plan import Plan
from core.restricted.access import ASK_AN_ADMIN, DatasetRestricted, hidden_ids, not_a_reader
from core.restricted.lineage import makers_over
from core.restricted.withholding import quotes_no_row

NOT_SHOWN = "The details are withheld, because they may quote restricted data."
_NAMING = ("name", "pipeline", "app", "dataset", "subject")
_BLANKS: dict[str, Any] = {
    "message": NOT_SHOWN,
    "detail": NOT_SHOWN,
    "headline": "Something that holds restricted data needs attention.",
    "hint": None,
    "notes": [],
    "last_partitions": [],
}


def _hidden_datasets(session: Session, user_id: int, *, only_live: bool) -> set[str]:
    if not (ids := hidden_ids(session, user_id)):
        return set()
    found = session.exec(select(Dataset.name, Dataset.deleted_at).where(col(Dataset.id).in_(ids)))
    return {name for name, deleted_at in found if not (only_live and deleted_at)}


def hidden_names(session: Session, user_id: int) -> set[str]:
    datasets = _hidden_datasets(session, user_id, only_live=False)
    return datasets | makers_over(session, datasets).keys()


def require_within_reach(session: Session, user_id: int, plan: Plan[Any]) -> None:
    if not (hidden := _hidden_datasets(session, user_id, only_live=True)):
        return
    makers = makers_over(session, hidden)
    for kind, name in (*((each.on, each.name) for each in plan.basis), *plan.effect.alters()):
        if kind in ("dataset", "schema", "data") and name in hidden:
            raise not_a_reader(name)
        if kind in ("pipeline", "app", "sync") and name in makers:
            raise DatasetRestricted(
                f"The {kind} `{name}` works with the restricted `{makers[name]}`, and you are not "
                "one of its readers.",
                hint=ASK_AN_ADMIN,
            )


def is_about(fields: dict[str, Any], hidden: set[str]) -> bool:
    return any(isinstance(name := fields.get(key), str) and name in hidden for key in _NAMING)


def blanked(value: Any, hidden: set[str], *, inside: bool = False) -> Any:
    """`inside` says that all of it is about something hidden."""
    match value:
        case list():
            return [blanked(each, hidden, inside=inside) for each in value]
        case {"code": str(code), "message": _} if quotes_no_row(code):
            return value
        case {"columns": list(), "rows": list()}:
            return value  # rows that were let through `require_readable`
        case dict():
            inside = inside or is_about(value, hidden)
            return {key: _field(key, each, hidden, inside) for key, each in value.items()}
    return value


def _field(key: str, value: Any, hidden: set[str], inside: bool) -> Any:
    if key in ("definition", "working", "deployed", "column_descriptions"):
        return value  # written by people, with keys of their own
    if inside and value and key == "run_context":
        return {"run": dict.fromkeys(value["run"], "withheld")}
    if inside and value and key in _BLANKS:
        return _BLANKS[key]
    return blanked(value, hidden, inside=inside)
