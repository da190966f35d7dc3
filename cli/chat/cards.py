"""A card. A terminal shows the end of what was printed, so rows come first and warnings last."""

import difflib
import shutil
from collections.abc import Iterator

from cli.client.errors import Json
from cli.client.output import counted, one_line, print_diff, say
from cli.client.records import in_words, print_result_rows
from cli.client.tables import as_text, print_fields, print_table
from core.yaml_text import yaml_text


def print_card(preview: Json) -> None:
    rule = "=" * min(shutil.get_terminal_size().columns, 100)
    say(f"\n{rule}", dim=True)
    _print_preview(preview)
    say(rule, dim=True)


def _print_preview(preview: Json) -> None:
    say(one_line(preview["summary"]), bold=True)
    parts = preview.get("parts") or []
    for part in parts:
        say()
        _print_preview(part)
    if parts:
        _heading("In all")
    difference = preview.get("difference")
    _print_definition(preview.get("previous_definition"), preview.get("definition"))
    _print_samples(preview.get("sample"), difference)
    if difference:
        _print_totals(difference)
    if facts := list(_facts(preview)):
        say()
        print_fields(facts)
    for consequence in preview.get("consequences") or ():
        say(f"- {consequence}")
    _print_problems(preview)


def _heading(text: str) -> None:
    say(f"\n{one_line(text)}", fg="cyan")


def _print_definition(before: Json | None, after: Json | None) -> None:
    if before and after:
        old, new = (yaml_text(each).split("\n")[:-1] for each in (before, after))
        _heading("Changes to the definition")
        print_diff("\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:]) or "None.")
    elif after:
        _heading("Definition")
        say(yaml_text(after).removesuffix("\n"))


def _print_samples(sample: Json | None, difference: Json | None) -> None:
    samples = {"Sample": sample}
    if difference and difference["rows_before"]:
        samples |= {
            "Sample of added rows": difference["added"],
            "Sample of removed rows": difference["removed"],
            f"Sample of changed rows, by {', '.join(difference['keys'])}": difference["changed"],
        }
    for title, rows in samples.items():
        if rows:
            _heading(title)
            print_result_rows(rows)


def _print_totals(difference: Json) -> None:
    if not (totals := difference["totals"]):
        return
    where = difference["totals_where"]
    _heading(f"Totals where {where}" if where else "Totals")
    rows = [[each["column"], each["before"], each["after"], _change(each)] for each in totals]
    print_table(["Column", "Before", "After", "Change"], rows)


def _change(total: Json) -> str:
    if total["before"] == total["after"]:
        return "same"
    return "" if total["percent"] is None else f"{total['percent']:+,.6g}%"


def _facts(preview: Json) -> Iterator[tuple[str, str]]:
    if figures := ", ".join(_row_figures(preview)):
        yield "Rows", figures
    if difference := preview.get("difference"):
        yield "Whole dataset", _sizes(difference["rows_before"], difference["rows_after"])
        for column in difference["columns"]:
            before, after = column["before"], column["after"]
            what = "New type" if before and after else "New column" if after else "Column removed"
            yield what, f"{column['name']}: {' -> '.join(filter(None, (before, after)))}"
    if contacts := preview.get("contacts"):
        yield "Connects to", contacts
    for asked in preview.get("asks") or ():
        yield asked["label"], "given" if asked["is_set"] else "asked for when you confirm"
    if checks := preview.get("checks_passed"):
        yield "Checks passed", ", ".join(checks)
    if (downstream := preview.get("downstream")) is not None:
        yield "Downstream", ", ".join(downstream) or "nothing"
    if values := (preview.get("run_context") or {}).get("run"):
        yield "Run values", " ".join(f"{key}={as_text(values[key], 'null')}" for key in values)
    if versions := preview.get("source_versions"):
        yield "Figures from", ", ".join(f"{name} v{versions[name]}" for name in versions)
    if preview.get("restricted"):
        yield "Restricted", "the model was told none of the values"


def _sizes(before: int, after: int) -> str:
    return f"{counted(before, 'row')} before, {after:,} after"


def _row_figures(preview: Json) -> Iterator[str]:
    """As on the page, a changed row is not shown as added and removed as well."""
    added, removed = preview.get("rows_added"), preview.get("rows_removed")
    changed = _rows_changed(preview)
    if changed > min(added or 0, removed or 0):
        changed = 0
    for number, verb in ((added, "added"), (removed, "removed")):
        if number is not None:
            yield f"{number - changed:,} {verb}"
    if changed:
        yield f"{changed:,} changed"


def _rows_changed(preview: Json) -> int:
    own: int = (preview.get("difference") or {}).get("rows_changed") or 0
    return own + sum(map(_rows_changed, preview.get("parts") or ()))


def _print_problems(preview: Json) -> None:
    breaks = preview.get("breaks") or ()
    for broken in breaks:
        say(f"Breaks `{broken['pipeline']}`: {in_words(broken['reason'])}", fg="red")
    for warning in preview.get("warnings") or ():
        if not (breaks and warning["code"] == "BREAKS_DOWNSTREAM"):
            say(f"Warning: {in_words(warning)}", fg="yellow")
    if preview.get("destructive"):
        say("This change is destructive.", fg="red", bold=True)
