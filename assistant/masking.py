"""Keeping keys out of what the model is sent."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from prompts import as_json

MASK = "[secret]"
_SHORTEST_KEY = 8  # a shorter value is a placeholder, and may well be a word in the data
_TELLING_START = 16
_HOLDS_A_KEY = re.compile(
    r"(API_KEY|ACCESS_KEY|ACCESS_KEY_ID|_TOKEN|_SECRET|^SLUICEGATE_\w*KEY)$", re.IGNORECASE
)
# Only digests of these are kept, so they are known by their shape: whole, or cut by an excerpt.
# A dataset's name can start the same way, but has no capitals.
_ISSUED = r"sg_(?=[\w-]{0,42}[A-Z])(?:[\w-]{43}|[\w-]{8,42}(?=…|\.\.\.))"
_IN_URL = re.compile(r"://[^:/]*:([^@]+)@|[?&]password=([^&]+)")
_PLAIN_WORD = re.compile(r"[a-z]{1,12}")


def _catalog_passwords() -> Iterator[str]:
    """One such as `postgres` is also a word in the data, so it is masked only in its URL."""
    passwords = [os.environ.get("PGPASSWORD", "")]
    for found in _IN_URL.finditer(os.environ.get("SLUICEGATE_CATALOG_URL", "")):
        password = found[1] or found[2]
        if len(password) < _SHORTEST_KEY or _PLAIN_WORD.fullmatch(password):
            yield found[0]
        passwords += [password, unquote(password)]
    yield from (each for each in passwords if not _PLAIN_WORD.fullmatch(each))


class Masker:
    """Masks Sluicegate's own tokens, the keys in the environment, and those that it is given."""

    def __init__(self, held: Iterable[str | None] = ()) -> None:
        found = (value for name, value in os.environ.items() if _HOLDS_A_KEY.search(name))
        keys = {
            key
            for key in (*held, *found, *_catalog_passwords())
            if key and len(key) >= _SHORTEST_KEY
        }
        self._keys = keys | {as_json(key)[1:-1] for key in keys}

    def __call__(self, text: str) -> str:
        text = re.sub(_ISSUED, MASK, text, flags=re.ASCII)
        for start in sorted({key[:_TELLING_START] for key in self._keys}, key=len, reverse=True):
            first, *others = text.split(start)
            text = MASK.join([first, *(self._past_the_key(start, each) for each in others)])
        return text

    def _past_the_key(self, start: str, rest: str) -> str:
        """A key is found by its start, since an excerpt may have cut off its end."""
        found = start + rest
        shared = (os.path.commonprefix([key, found]) for key in self._keys)  # noqa: RUF071
        return found[max(map(len, shared)) :]
