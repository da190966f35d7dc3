"""Jinja2 templates for all that the model is told, beside the operations' own descriptions."""

import json
import re

from jinja2 import Environment, PackageLoader, StrictUndefined

# A bracket, or one that looks like it, that opens one of our tags or leaves the next value to.
_OPENS_A_TAG = re.compile(
    r"[<\uff1c\ufe64](?=[\W_]{0,40}(?:event|workspace)(?!\.?\w)|/?\Z)", re.IGNORECASE
)


def without_tags(value: object) -> str:
    """Only a template's own text may hold a tag. Inside JSON, the escape still means `<`."""
    return _OPENS_A_TAG.sub(lambda bracket: f"\\u{ord(bracket[0]):04x}", str(value))


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


_templates = Environment(
    loader=PackageLoader("prompts", "."),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    finalize=without_tags,
)
_templates.filters["json"] = as_json
_templates.globals.clear()  # none is used, and each rendering would copy them


def render(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.j2").render(values).strip()
