"""Definitions as YAML that reads well, and reads back exactly."""

from collections.abc import Mapping
from typing import Any

import yaml


class _Readable(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def choose_scalar_style(self) -> str:
        """PyYAML would put SQL on one line, in quotes, for a tab or a space at a line's end."""
        text = getattr(self.event, "value", "")
        if not text.replace("\n", "").replace("\t", "").isprintable():
            return '"'
        if "\n" in text and text.lstrip("\n")[:1] not in ("", "\t") and not self.simple_key_context:
            return "|"
        style: str = super().choose_scalar_style()
        return style


def yaml_text(plain: Mapping[str, object]) -> str:
    text = yaml.dump(plain, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=10**6)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
