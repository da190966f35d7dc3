"""Loading the engine's code without the garbage collector, which would add a seventh to that."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # what was loaded stays for good, so no later collection need walk it
        gc.set_threshold(20_000)  # at the usual 700, one large answer sets off many collections
        gc.enable()
