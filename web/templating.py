"""The Jinja2 environment of the pages. Everything put into a template is escaped."""

from contextvars import ContextVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from assistant.commands import COMMANDS
from assistant.service import OPERATIONS
from core.datasets.readers.options import ReadOptions
from core.errors import counted
from core.operations.definition import Caller
from core.pipelines.definition import Definition, yaml_lines
from web import cards, cells, chart_layout, definition_diff, formatting, markup

drawn_for: ContextVar[Caller | None] = ContextVar("drawn_for", default=None)


def _may(operation_name: str) -> bool:
    """For leaving out a control that would be refused. The operation itself does the refusing."""
    caller = drawn_for.get()
    return caller is not None and OPERATIONS[operation_name].admits(caller)


templates = Environment(
    loader=PackageLoader("web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    prose=markup.prose,
    sql=markup.sql,
    markdown=markup.markdown,
    cell_text=formatting.cell_text,
    readable=formatting.readable,
    words=formatting.words,
    thousands=formatting.thousands,
    grouped=formatting.grouped,
    percentage=formatting.percentage,
    total_change=formatting.total_change,
    changed_totals=formatting.changed_totals,
    yaml_lines=yaml_lines,
    time_span=formatting.time_span,
    clock=formatting.clock,
    day_and_time=formatting.day_and_time,
    fingerprint=formatting.fingerprint,
    counted=counted,
    with_defaults=Definition.model_validate,
)
templates.tests.update(numeric=formatting.is_numeric)
templates.globals.update(
    may=_may,
    role_for=lambda operation_name: OPERATIONS[operation_name].role,
    caller=drawn_for.get,
    duration=formatting.duration,
    diff_blocks=definition_diff.blocks,
    lay_out_chart=chart_layout.lay_out,
    cards=cards,
    cell=cells.cell,
    table_rows=cells.table_rows,
    slash_commands=COMMANDS,
    read_options=ReadOptions.model_json_schema()["properties"],
)


def render(template: str, **values: object) -> str:
    return templates.get_template(template).render(values)


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, **values), status)
