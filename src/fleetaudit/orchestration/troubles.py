"""Retries and outages on the audit's own page. Prefect shows them only under their round's task."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prefect import get_run_logger
from prefect.context import TaskRunContext
from prefect.runtime import flow_run

from fleetaudit.domain.text import one_line

REPEAT_SECONDS = 30
SOURCES = ("fleetaudit", "prefect.task_runs")


class Troubles(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._audit, self._log = flow_run.id, get_run_logger()
        self._told: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        message = one_line(record.getMessage(), 500)
        is_retry = "Retry %s/%s" in str(record.msg)
        if not (is_retry or record.levelno >= logging.WARNING):
            return
        if message.startswith("Finished in state") or not (task := TaskRunContext.get()):
            return
        now = time.monotonic()
        # In an outage every call says the same.
        if flow_run.id != self._audit and now >= self._told.get(message, 0):
            self._told[message] = now + REPEAT_SECONDS
            self._log.warning("%s: %s", task.task_run.name, message)


@contextmanager
def showing_troubles() -> Iterator[None]:
    troubles = Troubles()
    for name in SOURCES:
        logging.getLogger(name).addHandler(troubles)
    try:
        yield
    finally:
        for name in SOURCES:
            logging.getLogger(name).removeHandler(troubles)
