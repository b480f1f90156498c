"""What a request to stop does. By default a process ends on the spot, and would leave its copies
of the project behind."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def on_stop(handler: Callable[..., Any] | int = signal.default_int_handler) -> Iterator[list[int]]:
    """Unless told otherwise, as for Ctrl-C. Under nohup, a hang-up stays ignored."""
    stops = (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP"))
    heeded = [each for each in stops if signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, handler) for each in heeded}
    try:
        yield [*heeded]
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
