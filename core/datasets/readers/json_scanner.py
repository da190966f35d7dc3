"""JSON text, read a value at a time, so that a large file is never held whole."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from core.datasets.readers.errors import MalformedJson, shown
from core.datasets.readers.json_values import Number, too_deep
from core.errors import LimitExceeded
from core.sql.sandbox import stop_if_cancelled

MAX_RECORD_CHARACTERS = 16_000_000
_BLOCK_CHARACTERS = 500_000
_MARGIN = 16  # this near to the end of what is read, a number or a word may be cut short
_SIGN = re.compile(r"[^ \t\r\n]")


class Scanner:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._lines = self._characters = 0  # before `_text`
        self._decode = json.JSONDecoder(
            parse_float=Number,
            parse_int=Number,
            parse_constant=Number,
            object_pairs_hook=self._object,
        ).raw_decode

    @property
    def characters_read(self) -> int:
        return self._characters + self._at

    def peek(self) -> str:
        """The next character that is not a space, or none at the end."""
        while not (sign := _SIGN.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = sign.start()
        return sign[0]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._text) - _MARGIN or "Unterminated" in error.msg
                if not (is_cut and self._read_more()):
                    self._at = error.pos
                    raise self._fault(
                        error.msg.removesuffix(" at").removesuffix(" starting")
                    ) from None
            except RecursionError:
                raise too_deep() from None
            else:
                if end <= len(self._text) - _MARGIN or not self._read_more():
                    self._at = end
                    return value

    def items(self) -> Iterator[Any]:
        """The values of the list that comes next."""
        return (self.value() for _ in self._parts("]"))

    def members(self) -> Iterator[str]:
        """The keys of the object that comes next. After each, the caller reads its value."""
        for _ in self._parts("}"):
            if self.peek() != '"':
                raise self._fault("Expecting a key in double quotes")
            key = self.value()
            self._pass(":")
            yield key

    def _parts(self, closer: str) -> Iterator[None]:
        self._pass("[{")
        if self.peek() == closer:
            self._pass(closer)
            return
        yield
        while self._pass("," + closer) == ",":
            yield

    def _pass(self, signs: str) -> str:
        sign = self.peek()
        if not sign or sign not in signs:
            raise self._fault(f"Expecting {' or '.join(map(repr, signs))}")
        self._at += 1
        return sign

    def _read_more(self) -> bool:
        stop_if_cancelled()
        unread = len(self._text) - self._at
        if unread > MAX_RECORD_CHARACTERS:
            raise LimitExceeded(
                f"The record on line {self._line()} is over"
                f" {MAX_RECORD_CHARACTERS:,} characters long."
            )
        if more := self._file.read(max(_BLOCK_CHARACTERS, unread)):
            self._lines, self._characters = self._line() - 1, self.characters_read
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _line(self) -> int:
        return self._lines + self._text.count("\n", 0, self._at) + 1

    def _fault(self, reason: str) -> MalformedJson:
        rest = self._text[self._at : self._at + 30].strip()
        where = f"at {shown(rest)}" if rest else "where the file ends"
        return MalformedJson(f"Line {self._line()} is not valid JSON. {reason} {where}.")

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            repeated = next(key for key, _ in pairs if members.pop(key, self) is self)
            raise MalformedJson(
                f"The record on line {self._line()} has the key {shown(repeated)} twice."
            )
        return members
