"""Putting a definition into its file. Other documents, comments and `sql_file`s stay."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from core.resources.documents import Document, File, Json
from core.resources.formats import trimmed
from core.resources.reading import Resource
from core.resources.schema import SCHEMA_FILE
from core.resources.yaml_reading import Budget, read_trees
from core.yaml_text import yaml_text

_SCHEMA_LINE = f"# yaml-language-server: $schema=../{SCHEMA_FILE}\n"


class Rewriter:
    def __init__(self, files: Sequence[File], resources: Sequence[Resource]) -> None:
        self._before = {file.path: file.text for file in files}
        self._edits: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
        self._sql_users = Counter(
            file.path for each in resources for file in each.document.sql_files.values()
        )

    def write(self, path: str, plain: Json, resource: Resource | None) -> None:
        if resource is None:
            end = len(before := self._before.get(path, ""))
            opening = "\n---\n".removeprefix("\n" * before.endswith("\n")) if end else _SCHEMA_LINE
            self._edits[path].append((end, end, opening + yaml_text(plain)))
            return
        document, tree = resource.document, resource.document.tree
        self._use_sql_files(plain, document)
        text = _with_comments(yaml_text(plain), document)
        self._edits[path].append((tree.start, tree.end, f"\n{text}" if tree.start else text))

    def texts(self) -> dict[str, str]:
        texts = {}
        for path, edits in self._edits.items():
            text = self._before.get(path, "")
            for start, end, new in sorted(edits, reverse=True):
                text = text[:start] + new + text[end:]
            texts[path] = text
        return texts

    def _use_sql_files(self, plain: Json, document: Document) -> None:
        """SQL that has changed goes inline where its file also serves something else."""
        for (key, at, _), file in document.sql_files.items():
            old = document.tree.value[key][at]
            items = (each for each in plain.get(str(key), ()) if "sql" in each)
            if item := next((each for each in items if each.get("name") == old.get("name")), None):
                if trimmed(item["sql"]) != trimmed(file.text):
                    if self._sql_users[file.path] > 1 or "\r" in trimmed(item["sql"]):
                        continue
                    self._edits[file.path] = [(0, len(file.text), f"{trimmed(item['sql'])}\n")]
                del item["sql"]
                item["sql_file"] = old["sql_file"]


def _with_comments(text: str, document: Document) -> str:
    """Each goes above the value that it stood at or before, or else above what held that value."""
    [tree], lines = read_trees(text, Budget()), text.split("\n")
    old_places = sorted(document.tree.lines.items(), key=lambda each: each[1])
    above = defaultdict(list)
    for line, comment in _comments(document):
        place = next((place for place, at in old_places if at >= line), None)
        above[len(lines) if place is None else tree.line_of(place)].append(comment)
    for number, comments in above.items():
        below = lines[number - 1]
        indent = below.removesuffix(below.lstrip(" "))
        lines[number - 1] = "".join(f"{indent}{comment}\n" for comment in comments) + below
    return "\n".join(lines)


def _comments(document: Document) -> Iterator[tuple[int, str]]:
    text, tree = document.file.text, document.tree
    at = tree.start
    for start, end in [*tree.scalars, (tree.end, tree.end)]:
        header = re.compile(r"[|>].*|").match(text, start, end)  # a block's first line may hold one
        for found in re.compile("#.*").finditer(text, at, header.end() if header else start):
            yield text.count("\n", 0, found.start()) + 1, found[0]
        at = max(at, end)
