"""Limits on wrong passwords. A name that does not exist is counted like one that does."""

import ipaddress
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from sqlmodel import Session, col, delete, or_, select

from core.accounts.credentials import token_digest
from core.accounts.tables import PasswordGuess
from core.catalog.database import Catalog, writes_forbidden
from core.catalog.tables import now
from core.errors import Refusal, counted

WINDOW_SECONDS = 300
PER_NAME_AND_ADDRESS = 5
PER_ADDRESS = 30
PER_NAME = 30  # from the addresses where that name has not signed in

_WINDOW = timedelta(seconds=WINDOW_SECONDS)


class TooManyAttempts(Refusal):
    """There were too many wrong passwords. Wait, and try again."""

    status = 429

    def __init__(self, message: str | None = None, *, hint: str | None = None, seconds: int = 0):
        super().__init__(message, hint=hint)
        self.seconds = seconds


@contextmanager
def counting(
    catalog: Catalog, name: str, address: str, clock: Callable[[], datetime] = now
) -> Iterator[None]:
    """A guess counts from its start, so that many at once get no further, on any server. It was
    right if the block raises nothing. A refused one is not counted, so every block ends."""
    guess = PasswordGuess(name=token_digest(name)[:8], network=_network(address), at=clock())
    with catalog.read() as session:  # so that a flood does not hold up writes
        _require_allowed(session, guess)
    with writes_forbidden(False), catalog.write() as transaction:  # a plan's guess counts too
        _require_allowed(transaction, guess)
        spent = (~col(PasswordGuess.was_right), col(PasswordGuess.at) <= guess.at - _WINDOW)
        transaction.exec(delete(PasswordGuess).where(*spent))
        transaction.add(guess)
    yield
    with writes_forbidden(False), catalog.write() as transaction:
        transaction.exec(delete(PasswordGuess).filter_by(name=guess.name, network=guess.network))
        transaction.add(
            PasswordGuess(name=guess.name, network=guess.network, at=guess.at, was_right=True)
        )


def _require_allowed(session: Session, guess: PasswordGuess) -> None:
    since = guess.at - _WINDOW
    related = or_(PasswordGuess.name == guess.name, PasswordGuess.network == guess.network)
    made = session.exec(select(PasswordGuess).where(related).order_by(col(PasswordGuess.at))).all()
    at_name = [each for each in made if each.name == guess.name]
    from_there = [each for each in made if each.network == guess.network]
    both = [each for each in at_name if each.network == guess.network]
    limits = [(both, PER_NAME_AND_ADDRESS), (from_there, PER_ADDRESS)]
    if not any(each.was_right for each in both):
        limits.append((at_name, PER_NAME))
    full = []
    for guesses, limit in limits:
        wrong = [each.at for each in guesses if each.at > since and not each.was_right]
        if len(wrong) >= limit:
            full.append(wrong[-limit])
    if full:
        seconds = math.ceil((max(full) - since).total_seconds())
        raise TooManyAttempts(
            "There were too many wrong passwords.",
            hint=f"Try again in {counted(math.ceil(seconds / 60), 'minute')}.",
            seconds=seconds,
        )


def _network(address: str) -> str:
    """One IPv6 host has a whole /64 to choose from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address[:100]
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
