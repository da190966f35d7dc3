"""Two definitions as YAML, line against line, with the words that differ picked out."""

import re
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from assistant.entries import Json
from core.pipelines.definition import yaml_lines

_CONTEXT_LINES = 2
_MOST_WORDS = 2000  # comparing them is quadratic
_ALIKE = 0.5

Words = list[tuple[str, bool]]  # each with whether it differs


class Block(NamedTuple):
    kind: Literal["same", "folded", "removed", "added"]
    lines: list[Words]


def blocks(before: Json, after: Json) -> list[Block]:
    """Empty where the two are the same."""
    old, new = yaml_lines(before), yaml_lines(after)
    steps = SequenceMatcher(None, old, new).get_opcodes() if old != new else []
    found = []
    for step, (tag, old_start, old_end, new_start, new_end) in enumerate(steps):
        gone, come = old[old_start:old_end], new[new_start:new_end]
        if tag == "equal":
            found += _unchanged(come, is_first=step == 0, is_last=step == len(steps) - 1)
        else:
            found += _replaced(gone, come)
    return [block for block in found if block.lines]


def _plain(lines: list[str]) -> list[Words]:
    return [[(line, False)] for line in lines]


def _unchanged(lines: list[str], is_first: bool, is_last: bool) -> list[Block]:
    start = 0 if is_first else _CONTEXT_LINES
    end = len(lines) - (0 if is_last else _CONTEXT_LINES)
    if end - start < 2:
        return [Block("same", _plain(lines))]
    return [
        Block("same", _plain(lines[:start])),
        Block("folded", _plain(lines[start:end])),
        Block("same", _plain(lines[end:])),
    ]


def _replaced(gone: list[str], come: list[str]) -> list[Block]:
    removed, added = _plain(gone), _plain(come)
    for at, pair in enumerate(zip(gone, come, strict=False)):
        old, new = (re.findall(r"\w+|\W", line) for line in pair)
        if len(old) + len(new) > _MOST_WORDS:
            continue
        matcher = SequenceMatcher(None, old, new, autojunk=False)
        if matcher.ratio() >= _ALIKE:
            steps = matcher.get_opcodes()
            removed[at] = [("".join(old[a:b]), tag != "equal") for tag, a, b, _, _ in steps]
            added[at] = [("".join(new[a:b]), tag != "equal") for tag, _, _, a, b in steps]
    return [Block("removed", removed), Block("added", added)]
