"""A file of text, in its encoding."""

import codecs
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import charset_normalizer

from core.datasets.readers.errors import UnreadableFile

SET_ENCODING = "Set `encoding`, or save the file in UTF-8."
_ENCODING_SAMPLE_BYTES = 4_000_000
# Candidates and their head starts. A few accents are too little evidence for a fair race.
_ENCODINGS = {"utf_8": math.inf, "utf_16": 1, "utf_32": 1, "cp1252": 0.5, "cp1251": 0}


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.encoding = codecs.lookup(encoding or _encoding_of(_sample(path))).name
        self.notes = []
        if not (encoding or self.encoding.startswith("utf")):
            self.notes.append(f"Read as {self.encoding}. Set `encoding` if letters look wrong.")

    @contextmanager
    def open(self, errors: str = "strict") -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with self.path.open(encoding=encoding, errors=errors, newline="") as file:
                yield file
        except UnicodeError as error:
            raise UnreadableFile(f"The file is not {self.encoding}.", hint=SET_ENCODING) from error


def _sample(path: Path) -> bytes:
    with path.open("rb") as file:
        sample = file.read(_ENCODING_SAMPLE_BYTES)
    end = len(sample)
    if end == _ENCODING_SAMPLE_BYTES:  # so it may end in the middle of a character
        end = next((at for at in range(end, 0, -4) if sample[at - 1] < 0x80), end)
    return sample[:end]


def _encoding_of(sample: bytes) -> str:
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise UnreadableFile(hint=SET_ENCODING)
    return min(matches, key=lambda match: match.chaos - _ENCODINGS[match.encoding]).encoding
