"""The package's extras, which bring the libraries that not every workspace needs."""

from importlib.util import find_spec

from core.errors import Refusal


class ExtraNotInstalled(Refusal):
    """A setting needs one of the package's extras."""


def require_extra(
    extra: str, module: str, needed_by: str, refusal: type[Refusal] = ExtraNotInstalled
) -> None:
    if not find_spec(module):
        raise refusal(
            f"{needed_by} needs the `{extra}` extra.",
            hint=f"Install `sluicegate[{extra}]` where the server runs, and restart it. In a clone "
            f"of the project, that is `pip install '.[{extra}]'`.",
        )
