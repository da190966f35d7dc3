"""The documents in workspace files, with their SQL files read in."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import Field, ValidationError, field_validator

from core.errors import InvalidArguments, Refusal, did_you_mean
from core.names import Strict
from core.resources.faults import Fault, Report
from core.resources.fields import M, fitted, misfits
from core.resources.yaml_reading import Budget, Place, Tree, Unreadable, read_trees

MAX_FILES = 20_000
Json = dict[str, Any]


class SqlFileNotFound(Refusal):
    """A `sql_file` is missing, or lies outside the workspace."""


class File(Strict):
    path: str = Field(max_length=1000, description="From the workspace's folder, with `/`.")
    text: str
    seen: dict[str, list[str]] = Field(
        {}, description="By `kind/name`, the `version` that this copy last applied or exported."
    )
    is_in_git: bool = Field(False, description="Whether it has commits, to give as `earlier`.")

    @field_validator("path")
    @classmethod
    def _stays_inside(cls, path: str) -> str:
        if _leaves_the_workspace(path := posixpath.normpath(path)):
            raise ValueError("a path must lie inside the workspace")
        return path

    @field_validator("text")
    @classmethod
    def _with_plain_line_ends(cls, text: str) -> str:
        return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))

    @property
    def is_sql(self) -> bool:
        return self.path.lower().endswith(".sql")


def _leaves_the_workspace(path: str) -> bool:
    return path.partition("/")[0] in ("", "..")


@dataclass
class Document:
    file: File
    tree: Tree
    report: Report
    variables: Mapping[str, str]
    sql_files: dict[Place, File] = field(default_factory=dict)  # by the place of their `sql`
    faults: list[Fault] = field(default_factory=list)

    @cached_property
    def fields(self) -> Json:
        """Those of the resource itself. Keys that start with `x-` are there to hold anchors."""
        return {
            key: value
            for key, value in self.tree.value.items()
            if key not in ("kind", "based_on") and not key.startswith("x-")
        }

    @property
    def based_on(self) -> list[str]:
        """A version for each server that it was exported from."""
        return str(self.tree.value.get("based_on") or "").split()

    @property
    def where(self) -> str:
        return f"{self.file.path}:{self.tree.line_of(())}"

    def parsed(self, model: type[M], value: Any, *place: str) -> M | None:
        try:
            return fitted(model, value)
        except ValidationError as error:
            for at, refusal in misfits(model, error):
                self.refuse(refusal, *place, *at)
        return None

    @contextmanager
    def checking(self, *place: str | int) -> Iterator[None]:
        """Notes a refusal from the block, and goes on after it."""
        try:
            yield
        except Refusal as refusal:
            self.refuse(refusal, *place)

    def refuse(self, refusal: Refusal, *place: str | int) -> None:
        self.faults.append(self.report.add(refusal, *self._position(refusal, place)))

    def warn(self, refusal: Refusal, *place: str | int) -> None:
        self.report.add(refusal, *self._position(refusal, place), is_warning=True)

    def _position(self, refusal: Refusal, place: Place) -> tuple[str, int]:
        place = place or self._place_named_in(refusal.message)
        in_sql = re.search(r"^LINE (\d+):", refusal.message, re.MULTILINE)
        if sql_file := self.sql_files.get(place):
            return sql_file.path, int(in_sql[1]) if in_sql else 1
        line = self.tree.line_of(place)
        if in_sql and re.search(r": +\|", "".join(self.file.text.split("\n")[line - 1 : line])):
            line += int(in_sql[1])
        return self.file.path, line

    def _place_named_in(self, message: str) -> Place:
        """The features' own refusals give no place, but they quote what they are about."""
        places = {text.lower(): place for place, text in reversed([*texts_in(self.fields)])} | {
            text.lower(): place for place, text in texts_in(self.fields) if "dataset" in place
        }
        names = re.findall(r"`([^`]+)`", message.lower())
        return next((places[name] for name in names if name in places), ())


def texts_in(value: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(each, (*place, key))


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy in which each text but the keys is changed."""
    if isinstance(value, list):
        return [with_texts(each, change) for each in value]
    if isinstance(value, dict):
        return {key: with_texts(each, change) for key, each in value.items()}
    return change(value) if isinstance(value, str) else value


def read_documents(
    files: Sequence[File], variables: Mapping[str, str], report: Report, budget: Budget
) -> Iterator[Document]:
    sql_files = {file.path: file for file in files if file.is_sql}
    for file in sorted((file for file in files if not file.is_sql), key=lambda file: file.path):
        try:
            for tree in read_trees(file.text, budget):
                if isinstance(tree.value, dict):
                    document = Document(file, tree, report, variables)
                    _read_sql_files(document, sql_files, budget)
                    yield document
                elif tree.value is not None:
                    hint = "Start each with `kind:`, and put `---` between them."
                    refusal = InvalidArguments("A resource is a mapping.", hint=hint)
                    report.add(refusal, file.path, tree.line_of(()))
        except Unreadable as error:
            report.add(error.refusal, file.path, error.line)


def _read_sql_files(document: Document, files: Mapping[str, File], budget: Budget) -> None:
    for key, items in document.fields.items():
        if not isinstance(items, list):
            continue
        items = document.fields[key] = list(items)  # an anchor may share the list
        for at, item in enumerate(items):
            if isinstance(item, dict) and "sql_file" in item:
                items[at] = {name: item[name] for name in item if name != "sql_file"} | {"sql": "-"}
                with document.checking(key, at, "sql_file"):
                    file = _sql_file(document.file, item, files)
                    budget.spend(len(file.text))
                    items[at]["sql"], document.sql_files[key, at, "sql"] = file.text, file


def _sql_file(naming: File, item: Json, files: Mapping[str, File]) -> File:
    if "sql" in item:
        raise InvalidArguments("Both `sql` and `sql_file` are given.", hint="Keep one.")
    folder, given = posixpath.dirname(naming.path), str(item["sql_file"]).replace("\\", "/")
    path = posixpath.normpath(posixpath.join(folder, given))
    if _leaves_the_workspace(path):
        raise SqlFileNotFound(
            f"`{given}` lies outside the workspace.",
            hint="Move it inside, or name a folder that holds both with `-w`.",
        )
    if path not in files:
        near = (posixpath.relpath(f"/{each}", f"/{folder}") for each in files)
        raise SqlFileNotFound(
            f"There is no SQL file `{path}` inside the workspace.",
            hint=did_you_mean(given, near)
            or "Give its path from the folder of this file. Its name ends in `.sql`.",
        )
    return files[path]
