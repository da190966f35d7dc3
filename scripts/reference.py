"""Writes docs/reference.md from the code: `python -m scripts.reference`."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import typer
from pydantic import BaseModel
from typer.core import TyperGroup

import core
import evals.report  # noqa: F401
import web.server  # noqa: F401
from assistant.commands import help_table
from assistant.service import OPERATIONS
from assistant.settings import AssistantSettings
from cli.client.errors import CLIENT_CODES
from cli.main import app
from core.errors import Refusal
from core.operations.definition import Change, Door, Operation
from core.settings import EngineSettings
from web.settings import WebSettings

# For their refusals. An app's planner has none, and takes seconds to compile.
CORE_MODULES = [
    importlib.import_module(name)
    for _, name, _ in pkgutil.walk_packages(core.__path__, "core.")
    if not name.startswith("core.apps.types.") or name.endswith(".order")
]

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"

_INTRODUCTION = """# Reference

Generated from the code by `python -m scripts.reference`.

## Operations

Call one through the [HTTP API](api.md), or with `sluicegate call`. `?` marks what may be left out.

The last three columns say which [role](people.md#roles) a person needs, what chat can do (`card`
waits for Confirm), and which key an agent needs.
"""


def reference() -> str:
    operations = (
        (
            f"`{name}`",
            each.description,
            _fields(each.arguments),
            _fields(each.result, False),
            each.role,
            *_doors(each),
        )
        for name, each in OPERATIONS.items()
    )
    settings = (
        (
            f"`SLUICEGATE_{name.upper()}`",
            f"`{field.default}`" if field.default else "",
            field.description,
        )
        for kind in (EngineSettings, AssistantSettings, WebSettings)
        for name, field in kind.model_fields.items()
    )
    meanings = [
        (kind.code(), str(kind.__doc__)) for kind in _kinds(Refusal) if "code" not in vars(kind)
    ]
    codes = sorted(
        (f"`{code}`", " ".join(text.split())) for code, text in (*meanings, *CLIENT_CODES.items())
    )
    commands = ((f"`{usage}`", purpose) for usage, purpose in help_table()["rows"])
    sections = [
        _INTRODUCTION,
        _table(
            ("Operation", "What it does", "Arguments", "Result", "Role", "Chat", "Key"), operations
        ),
        "## Command line\n",
        _table(("Verb", "What it does", "Options"), _verbs()),
        "## Slash commands\n",
        _table(("Command", "What it does"), commands),
        "## Settings\n",
        _table(("Variable", "Default", "Meaning"), settings),
        "## Error codes\n",
        _table(("Code", "Meaning"), codes),
    ]
    return "\n".join(sections)


def _verbs() -> Iterator[tuple[str, str, str]]:
    """Without `-w` and `-o`, which every client verb takes."""
    group = typer.main.get_command(app)
    assert isinstance(group, TyperGroup)
    for name, verb in group.commands.items():
        own = [each for each in verb.params if each not in group.params]
        operands = [
            each.metavar or (str(each.name).upper() if each.required else f"[{each.name}]".upper())
            for each in own
            if each.param_type_name == "argument"
        ]
        options = [
            f"`{(each.secondary_opts or each.opts)[0] if each.default is True else each.opts[0]}`"
            for each in own
            if each.param_type_name == "option"
        ]
        usage = " ".join((name, *operands))
        yield f"`{usage}`", " ".join(str(verb.help).split()), ", ".join(options)


def _fields(model: type[BaseModel], mark_optional: bool = True) -> str:
    return ", ".join(
        f"`{name}`{'?' if mark_optional and not field.is_required() else ''}"
        for name, field in model.model_fields.items()
    )


def _doors(operation: Operation) -> tuple[str, str]:
    changes = isinstance(operation, Change)
    chat = ("card" if changes else "read") if Door.CHAT in operation.doors else ""
    return chat, ("write" if changes else "read") if Door.AGENT in operation.doors else ""


def _kinds(base: type[Refusal]) -> Iterator[type[Refusal]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)


def _table(header: tuple[str, ...], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "".join(
        f"| {' | '.join(str(cell).replace('|', chr(92) + '|') for cell in line)} |\n"
        for line in lines
    )


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
