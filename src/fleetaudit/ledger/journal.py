"""A run's pen: each event changes the state at once and reaches the disk a moment later."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime

from fleetaudit.ledger.events import Entry, Event
from fleetaudit.ledger.store import Ledger


class Journal:
    def __init__(self, ledger: Ledger, run: str, branch: str) -> None:
        self.ledger, self.run, self.branch = ledger, run, branch
        self.listeners: list[Callable[[Entry], None]] = []
        self.error: Exception | None = None
        self._queued: list[Entry] = []
        self._guard = threading.Lock()
        self._writer: threading.Thread | None = None

    def record(self, *events: Event) -> None:
        """Events recorded together are stored together or not at all."""
        entries = [Entry(datetime.now(UTC), self.run, self.branch, event) for event in events]
        self.keep(entries)
        for entry in entries:
            for listener in self.listeners:
                listener(entry)

    def keep(self, entries: list[Entry]) -> None:
        with self._guard:
            self._queued += entries
            if self._queued and self._writer is None:
                self._writer = threading.Thread(target=self._write, name="ledger")
                self._writer.start()

    def flush(self) -> None:
        self.keep([])
        if writer := self._writer:
            writer.join()
        if self.error:
            raise self.error

    def _write(self) -> None:
        while batch := self._next_batch():
            try:
                self.ledger.append(batch)
                self.error = None
            except Exception as error:  # raised again by flush; a dead thread would say nothing
                with self._guard:
                    # Kept in order for the next try: space may be freed, or a lock released.
                    self._queued[:0] = batch
                    self.error, self._writer = error, None
                return

    def _next_batch(self) -> list[Entry]:
        with self._guard:
            batch, self._queued = self._queued, []
            if not batch:
                self._writer = None
            return batch


class DryJournal(Journal):
    """Changes the state and stores nothing, so that `plan` can take the steps that `run` takes."""

    def keep(self, entries: list[Entry]) -> None:
        pass
