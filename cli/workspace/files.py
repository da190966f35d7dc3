"""Finding, reading and writing the files of a workspace."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cli.client.errors import Json, Refused
from cli.replacing import replacing

_YAML = (".yml", ".yaml")
MAX_FILE_BYTES = 10 * 10**6


@dataclass(frozen=True)
class Folder:
    """`root` is the workspace, and `chosen` the file or folder in it that a verb works on."""

    root: Path
    chosen: Path

    @classmethod
    def of(cls, workspace: Path, path: Path | None) -> "Folder":
        """A path counts from the workspace, or else from the current folder."""
        workspace = workspace.resolve()
        places = [workspace / path, path] if path else [workspace]
        if not (chosen := next((each.resolve() for each in places if each.exists()), None)):
            raise Refused("FILE_UNUSABLE", f"There is no file or folder `{path or workspace}`.")
        if chosen.is_relative_to(workspace):
            return cls(workspace, chosen)
        return cls(chosen if chosen.is_dir() else chosen.parent, chosen)

    @cached_property
    def texts(self) -> dict[str, str]:
        """The YAML files, by their paths from the root."""
        paths = [self.chosen] if self.chosen.is_file() else _files_under(self.chosen, _YAML)
        return {name: self._read(name) for name in map(self._name, paths)}

    def require_files(self) -> None:
        if self.chosen.suffix.lower() == ".sql":
            said = "A SQL file is applied with the YAML file that names it."
            raise Refused("NO_WORKSPACE_FILES", said, "Give that file, or its folder.")
        if not self.texts:
            hint = "Name the workspace with `-w`, or fill it with `sluicegate export`."
            raise Refused("NO_WORKSPACE_FILES", f"`{self.chosen}` holds no `.yml` file.", hint)

    def sql_named_in(self, text: str) -> list[str]:
        if "sql_file" not in text:
            return []
        return [name for name in self._sql_names if name.rpartition("/")[2] in text]

    def files(self) -> list[Json]:
        """Of SQL files that nothing names, only the paths go along, for suggestions."""
        whole = "\n".join(self.texts.values())
        unread = dict.fromkeys(self._sql_names, "") if "sql_file" in whole else {}
        sql = unread | {name: self._read(name) for name in self.sql_named_in(whole)}
        return [{"path": name, "text": text} for name, text in (self.texts | sql).items()]

    def variables(self) -> dict[str, str]:
        """Only those that a connection's file names leave this machine."""
        texts = (text for text in self.texts.values() if "connector" in text)
        names = {name for text in texts for name in re.findall(r"(?<!\$)\$\{(\w+)\}", text)}
        return {name: os.environ[name] for name in names if name in os.environ}

    def write(self, name: str, text: str) -> None:
        path = (self.root / name).resolve()
        if not path.is_relative_to(self.root):
            raise Refused("FILE_UNUSABLE", f"`{name}` lies outside the workspace.")
        replace_text(path, text)

    @cached_property
    def _sql_names(self) -> list[str]:
        return list(map(self._name, _files_under(self.root, (".sql",))))

    def _name(self, path: Path) -> str:
        name = path.relative_to(self.root).as_posix()
        if re.search(r"[\x00-\x1f\ud800-\udfff]", name):
            raise Refused("FILE_UNUSABLE", f"The name {name!a} is not plain text.", "Rename it.")
        return name

    def _read(self, name: str) -> str:
        with (self.root / name).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise Refused("LIMIT_EXCEEDED", f"{name} has more than {MAX_FILE_BYTES:,} bytes.")
        try:
            return decoded(content)
        except UnicodeDecodeError as error:
            line = content[: error.start].count(b"\n") + 1
            said = f"{name}:{line}: This is not UTF-8."
            raise Refused("FILE_UNUSABLE", said, "Save the file as UTF-8.") from None


def decoded(content: bytes, errors: str = "strict") -> str:
    """YAML has JSON's encodings, and tells them apart in the same way."""
    return content.decode(json.detect_encoding(content), errors)


def replace_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(text.encode())


def _files_under(top: Path, endings: tuple[str, ...]) -> Iterator[Path]:
    for folder, folders, names in os.walk(top, onerror=_raise):
        folders[:] = sorted(each for each in folders if each[0] != "." and each != "node_modules")
        wanted = (each for each in sorted(names) if each.lower().endswith(endings))
        yield from (Path(folder, each) for each in wanted if each[0] != ".")


def _raise(error: OSError) -> None:
    """A folder that was passed over would make a batch smaller than it seems."""
    raise error
