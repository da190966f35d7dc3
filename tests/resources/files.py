"""Workspace files for tests, and calling the operations with them."""

from dataclasses import replace

import pytest
import yaml

from tests.harness import Refused, pipeline


def document(kind, definition):
    return yaml.safe_dump({"kind": kind, **definition}, sort_keys=False)


def pipeline_file(name, sql="FROM orders", sources=("orders",), **options):
    return document("pipeline", pipeline(name, sql, sources, **options))


def as_files(texts):
    """A list of texts gets the paths `0.yml`, `1.yml` and so on."""
    if not isinstance(texts, dict):
        texts = {f"{at}.yml": text for at, text in enumerate(texts)}
    return [{"path": path, "text": text} for path, text in texts.items()]


def apply(engine, texts, **arguments):
    applied = engine.call("apply", files=as_files(texts), **arguments)
    return {f"{each['kind']}/{each['name']}": each["status"] for each in applied["resources"]}


def faults(engine, texts, **arguments):
    with pytest.raises(Refused) as caught:
        apply(engine, texts, **arguments)
    return caught.value.__cause__.faults


def export(engine, texts=(), **arguments):
    exported = engine.call("export_workspace", files=as_files(texts), **arguments)
    return {each["path"]: each["text"] for each in exported["files"] if each["path"][-4:] != "json"}


def act_as(engine, **caller):
    engine.context = replace(engine.context, caller=replace(engine.context.caller, **caller))
