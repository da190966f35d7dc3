"""Refusals, from the server or from the client itself. A verb that raises one exits with 1."""

from typing import Any

Json = dict[str, Any]

# The codes that the server never sends, for the reference.
CLIENT_CODES = {
    "AMBIGUOUS_NAME": "Things of several kinds have this name. Put the kind before it.",
    "FILE_UNUSABLE": "The command line could not read or write a file on its own machine.",
    "INVALID_ADDRESS": "The server's address is not an http:// or https:// URL.",
    "NO_WORKSPACE_FILES": "The workspace, or the path that was given, holds no YAML file.",
    "NOT_CONFIRMED": "The command asks first. The answer was no, or there was no terminal.",
    "SERVER_UNREACHABLE": "The command line got no whole answer from the server.",
    "UNEXPECTED_REPLY": "What answers at the server's address redirects, or is not Sluicegate.",
}


class Refused(Exception):
    """`problem` has the shape of the API's `error`, with any further fields that it sent."""

    def __init__(self, /, code: str, message: str, hint: str | None = None, **more: Any) -> None:
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.hint = code, message, hint
        self.problem: Json = {"code": code, "message": message} | more
        if hint:
            self.problem["hint"] = hint
