"""Editing, history and completion for typed lines, where Python has readline."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from cli.client import saved

Completer = Callable[[list[str], str], Iterable[str]]  # the words before, and the one begun

_LINES_KEPT = 1000
_MAY_HOLD_A_SECRET = re.compile(r"passw|secret|token|api_key|authorization|_url|_connection", re.I)


@contextmanager
def editing(history_name: str | None, complete: Completer) -> Iterator[None]:
    """With no name, the history is not saved. The outer history comes back afterwards."""
    try:
        import readline
    except ImportError:
        yield
        return

    def history() -> list[str]:
        count = readline.get_current_history_length()
        return [readline.get_history_item(number) or "" for number in range(1, count + 1)]

    def replace_history(lines: list[str]) -> None:
        readline.clear_history()
        for line in lines:
            readline.add_history(line)

    matches: list[str] = []

    def nth_match(begun: str, index: int) -> str | None:
        if index == 0:
            before = readline.get_line_buffer()[: readline.get_begidx()].split()
            found = sorted({word for word in complete(before, begun) if word.startswith(begun)})
            matches[:] = [word if word.endswith("/") else f"{word} " for word in found]
        return matches[index] if index < len(matches) else None

    outer_history, outer_completer = history(), readline.get_completer()
    earlier = saved.history(history_name) if history_name else []
    replace_history(earlier)
    readline.set_completer(nth_match)
    readline.set_completer_delims(" \t")
    is_libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")
    try:
        yield
    finally:
        typed = [line for line in history()[len(earlier) :] if not _MAY_HOLD_A_SECRET.search(line)]
        if history_name:
            with suppress(OSError):
                saved.save_history(
                    history_name, [*saved.history(history_name), *typed][-_LINES_KEPT:]
                )
        replace_history(outer_history)
        readline.set_completer(outer_completer)
