"""What a verb is given: its workspace, its server, and the form that its output takes."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import typer

from cli.client import output, saved
from cli.client.errors import Json
from cli.client.script import Script
from cli.client.server import Server, normal_address
from cli.client.tables import print_csv, print_table

DEFAULT_ADDRESS = "http://127.0.0.1:8080"
Format = Literal["table", "json", "csv"]


def from_environment(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


class Session(typer.Context):
    """Typer hands this to a verb that has a parameter of this type."""

    @property
    def workspace(self) -> Path:
        return Path(self.meta.get("workspace", "."))

    @property
    def format(self) -> Format:
        chosen: Format = self.meta.get("output", "table")
        return chosen

    @property
    def script(self) -> Script | None:
        """The lines that the shell is reading from a pipe, if this verb is one of them."""
        return self.find_object(Script)

    @cached_property
    def server(self) -> Server:
        return self.fresh_server()

    def fresh_server(self) -> Server:
        address = from_environment("SLUICEGATE_URL") or saved.address_for(self.workspace)
        url = normal_address(address or DEFAULT_ADDRESS)
        return Server(url, from_environment("SLUICEGATE_KEY") or saved.token_for(url))

    def call(self, operation: str, /, **arguments: Any) -> Json:
        return self.server.call(operation, **arguments)

    def report(self, result: object, for_people: str | Callable[[], None]) -> None:
        """Prints the result under `-o json`, and otherwise a sentence or what a function prints."""
        if self.format == "json":
            output.print_json(result)
        elif isinstance(for_people, str):
            output.say(for_people)
        else:
            for_people()

    def announce(self, sentence: str) -> None:
        """For people only, ahead of a report that has the same under `-o json`."""
        if self.format != "json":
            output.say(sentence)

    def report_rows(
        self, result: object, header: Sequence[str], rows: Iterable[Sequence[object]]
    ) -> None:
        """Prints the result under `-o json`, and otherwise the rows, as a table or as CSV."""
        draw = print_csv if self.format == "csv" else print_table
        self.report(result, lambda: draw(header, list(rows)))
