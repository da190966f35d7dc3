"""What all client verbs share: `-w` and `-o` on either side of the verb, and how they end."""

import os
import sys
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from cli.client.errors import Refused
from cli.client.output import print_problem
from cli.client.plain_values import read_without_pydantic
from cli.client.session import Session

CLOSED_PIPE = 141  # what a shell reports for a command that SIGPIPE ended


def remember(context: typer.Context, option: typer.CallbackParam, value: str | Path | None) -> None:
    """The callback of `-w` and `-o`. A verb's context shares `meta` with the one above it."""
    if value is not None:
        context.meta[str(option.name)] = value


def _flags_shown_bare(parameters: list[Any]) -> list[Any]:
    """Typer's help would put `<bool>` after each, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _flags_shown_bare(super().get_params(ctx))


class Verb(Command):
    context_class = Session

    def get_params(self, ctx: Any) -> list[Any]:
        return read_without_pydantic(super().get_params(ctx))

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(CLOSED_PIPE) from None
        except Refused as error:
            refusal = error
        except OSError as error:
            refusal = Refused("FILE_UNUSABLE", str(error))
        print_problem(refusal.problem, as_json=ctx.format == "json")
        raise typer.Exit(1)


class Verbs(TyperGroup):
    context_class = Session

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for command in self.commands.values():
            if isinstance(command, Verb):
                command.params += [each for each in self.params if each.name != "version"]

    def get_params(self, ctx: Any) -> list[Any]:
        return read_without_pydantic(_flags_shown_bare(super().get_params(ctx)))
