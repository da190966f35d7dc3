"""Jinja2 templates for all that the model is told, beside the operations' own descriptions."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_templates = Environment(
    loader=PackageLoader("prompts", "."),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.j2").render(values).strip()
