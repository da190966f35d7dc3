"""Limits on wrong passwords. A name that does not exist is counted like one that does."""

import ipaddress
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from core.errors import Refusal, counted

WINDOW_SECONDS = 300
PER_NAME_AND_ADDRESS = 5
PER_ADDRESS = 30
PER_NAME = 30  # from the addresses where that name has not signed in

_Key = tuple[str | None, str | None]  # a name and an address, with None for any


class TooManyAttempts(Refusal):
    """There were too many wrong passwords. Wait, and try again."""

    status = 429

    def __init__(self, message: str | None = None, *, hint: str | None = None, seconds: int = 0):
        super().__init__(message, hint=hint)
        self.seconds = seconds


class Guesses:
    """A refused attempt is not counted, so every block ends within the window."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._made: OrderedDict[_Key, list[float]] = OrderedDict()  # last guessed at comes last
        self._familiar: set[_Key] = set()

    @contextmanager
    def counting(self, name: str, address: str) -> Iterator[None]:
        """A guess counts from its start, so that many at once get no further. It was right if
        the block raises nothing."""
        pair, from_there = (name, _network(address)), (None, _network(address))
        limits: dict[_Key, int] = {pair: PER_NAME_AND_ADDRESS, from_there: PER_ADDRESS}
        with self._lock:
            if pair not in self._familiar:
                limits[name, None] = PER_NAME
            moment = self._count(limits)
        yield
        with self._lock:
            self._familiar.add(pair)
            self._made.pop(pair, None)
            for key in limits:
                with suppress(ValueError):
                    self._made.get(key, []).remove(moment)

    def _count(self, limits: dict[_Key, int]) -> float:
        moment = self._clock()
        since = moment - WINDOW_SECONDS
        while self._made and max(next(iter(self._made.values())), default=since) <= since:
            self._made.popitem(last=False)
        recent = {key: [at for at in self._made.get(key, ()) if at > since] for key in limits}
        if full := [made[0] for key, made in recent.items() if len(made) >= limits[key]]:
            seconds = math.ceil(max(full) - since)
            raise TooManyAttempts(
                "There were too many wrong passwords.",
                hint=f"Try again in {counted(math.ceil(seconds / 60), 'minute')}.",
                seconds=seconds,
            )
        for key, made in recent.items():
            self._made[key] = [*made, moment]
            self._made.move_to_end(key)
        return moment


def _network(address: str) -> str:
    """One IPv6 host has a whole /64 to choose from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
