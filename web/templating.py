"""The Jinja2 environment of the pages. Everything put into a template is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from assistant.commands import COMMANDS
from core.datasets.readers.options import ReadOptions
from core.errors import counted
from core.pipelines.definition import Definition, yaml_lines
from web import cards, chart_layout, definition_diff, formatting, markup

templates = Environment(
    loader=PackageLoader("web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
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
    clock=formatting.clock,
    fingerprint=formatting.fingerprint,
    counted=counted,
    with_defaults=Definition.model_validate,
)
templates.tests.update(numeric=formatting.is_numeric)
templates.globals.update(
    duration=formatting.duration,
    diff_blocks=definition_diff.blocks,
    lay_out_chart=chart_layout.lay_out,
    cards=cards,
    slash_commands=COMMANDS,
    read_options=ReadOptions.model_json_schema()["properties"],
)


def render(template: str, **values: object) -> str:
    return templates.get_template(template).render(values)


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(render(template, **values), status)
