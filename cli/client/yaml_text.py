"""Definitions as YAML, with SQL on lines of its own. It is loaded only where it is used."""

import yaml


class _Readable(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Readable.add_representer(str, _Readable.represent_text)


def as_yaml(value: object) -> str:
    text = yaml.dump(value, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=10_000)
    return text.removesuffix("\n")
