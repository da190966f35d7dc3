"""Whose turn it is in a conversation, which on one server needs no asking."""

from collections.abc import Callable

from core.errors import Refusal

AGAIN_SECONDS = 1  # between looks at a catalog that does not answer, or at another's lease


class TurnInterrupted(Refusal):
    """The server that was answering stopped, or lost the catalog, before its turn had ended."""


class Turns:
    is_abandoned = False  # the last turn did not end, and its server will not end it
    is_taken = False

    async def follow(self) -> None:
        """Takes in what other servers have done."""

    async def take(self, is_wanted: Callable[[], bool]) -> bool:
        """Waits for the turn, for as long as it is wanted."""
        return is_wanted()

    async def end(self) -> bool:
        """Says whether the turn was still this server's."""
        return True

    async def ask_to_stop(self) -> None:
        """Reaches the server that has the turn."""

    def close(self) -> None:
        """Stops following."""
