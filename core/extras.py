"""The optional parts of the package."""

from importlib.util import find_spec

from core.errors import Refusal


class ExtraNotInstalled(Refusal):
    """A setting needs one of the package's extras."""


def require_extra(extra: str, module: str, setting: str) -> None:
    if not find_spec(module):
        raise ExtraNotInstalled(
            f"{setting} needs the `{extra}` extra.",
            hint=f"In a clone of the project, run `pip install '.[{extra}]'`.",
        )
