"""`call`, for the operations that have no verb of their own."""

import json
import sys
from typing import Annotated

import typer

from cli.client.errors import Json
from cli.client.output import print_json
from cli.client.session import Session


def call(
    session: Session,
    operation: Annotated[
        str, typer.Argument(help="Such as list_versions. Tab lists them in the shell.")
    ],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(help="NAME=TEXT, NAME:=JSON, a JSON object, or - for one on stdin."),
    ] = None,
) -> None:
    """Call any operation, and print its result as JSON."""
    print_json(session.call(operation, **read_arguments(arguments or [])))


def read_arguments(words: list[str]) -> Json:
    arguments: Json = {}
    for word in words:
        name, equals, text = word.partition("=")
        try:
            if word == "-" or word.lstrip().startswith("{"):
                arguments |= {**json.loads(sys.stdin.read() if word == "-" else word)}
            elif name and equals:
                arguments[name.removesuffix(":")] = json.loads(text) if name[-1] == ":" else text
            else:
                raise typer.BadParameter(f"Write {word!r} as NAME=TEXT or NAME:=JSON.")
        except (ValueError, TypeError) as error:
            raise typer.BadParameter(f"The JSON is not valid: {error}") from error
    return arguments
