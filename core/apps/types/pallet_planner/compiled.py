"""Compiles the searches' inner loops, and keeps the machine code for the next process."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code never allocates, so it can do without reference counts, which slow every call.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    try:
        # Where the package's folder is read-only, numba uses the user's cache folder.
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither can be written.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def record(floats: str, integers: str = "") -> np.dtype[np.void]:
    """A row type with named fields, which compiled code reads as attributes."""
    fields = [(name, "f8") for name in floats.split()]
    return np.dtype(fields + [(name, "i8") for name in integers.split()], align=True)


@compiled
def make_room(ranked: Array, count: int, merit: float) -> int:
    """Frees the row where `merit` belongs among the first `count`, by dropping the last."""
    index = count - 1
    while index and ranked[index - 1].merit < merit:
        ranked[index] = ranked[index - 1]
        index -= 1
    return index
