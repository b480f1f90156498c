"""The pace of Python's garbage collector."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

OBJECTS_BETWEEN_COLLECTIONS = 200_000


@cache
def collect_seldom() -> None:
    """At the usual pace, importing Prefect or loading a long ledger takes seconds longer."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # spares a last collection of all that is still held


@contextmanager
def no_collections() -> Iterator[None]:
    """For a large import, whose objects last. Collections pass over them afterwards too."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
