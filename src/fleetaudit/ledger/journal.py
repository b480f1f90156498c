"""What a run writes to the ledger. Each event counts at once, and is stored a moment later."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from fleetaudit.ledger.events import Entry, Event
from fleetaudit.ledger.replica import Sender
from fleetaudit.ledger.store import Ledger

# Opening the file costs ten times what a write does, so it stays open through a burst of events.
LINGER_S, LONGEST_HOLD_S = 0.1, 1.0
READERS_TURN_S = 0.02


class Journal:
    def __init__(self, ledger: Ledger, run: str, branch: str, sender: Sender | None = None) -> None:
        self._sender = sender
        self.ledger, self.run, self.branch = ledger, run, branch
        self.listeners: list[Callable[[Entry], None]] = []
        self.error: Exception | None = None
        self._queued: list[Entry] = []
        self._guard = threading.Condition()
        self._flushing = False
        self._writer: threading.Thread | None = None

    def record(self, *events: Event) -> list[Entry]:
        """Events recorded together are stored together or not at all."""
        self.keep(entries := self.entries(*events))
        self.tell(entries)
        return entries

    def entries(self, *events: Event) -> list[Entry]:
        return [Entry(datetime.now(UTC), self.run, self.branch, event) for event in events]

    def tell(self, entries: list[Entry]) -> None:
        for entry in entries:
            for listener in self.listeners:
                listener(entry)

    def keep(self, entries: list[Entry]) -> None:
        with self._guard:
            self._queued += entries
            self._guard.notify()
            if self._queued and self._writer is None:
                self._writer = threading.Thread(target=self._write, name="ledger")
                self._writer.start()

    def flush(self) -> None:
        self._flushing = True
        self.keep([])
        if writer := self._writer:
            writer.join()
        self._flushing = False
        if self.error:
            raise self.error
        if self._sender:
            self._sender.finish()

    def _write(self) -> None:
        while True:
            try:
                self._write_burst()
                error = None
            except Exception as caught:  # raised again by flush; a dead thread would say nothing
                error = caught
            with self._guard:
                self.error = error
                if error or not self._queued:
                    self._writer = None
                    return
            time.sleep(READERS_TURN_S)

    def _write_burst(self) -> None:
        """Entries stay queued until stored: space may be freed, or a lock released."""
        with self.ledger.transaction(read_only=False) as ledger:
            until = time.monotonic() + LONGEST_HOLD_S
            while time.monotonic() < until and (batch := self._next_batch()):
                ledger.append(batch)
                with self._guard:
                    del self._queued[: len(batch)]
                    self.error = None
                if self._sender:
                    self._sender.soon()

    def _next_batch(self) -> list[Entry]:
        with self._guard:
            self._guard.wait_for(lambda: self._queued or self._flushing, LINGER_S)
            return list(self._queued)


class DryJournal(Journal):
    """Changes the state and stores nothing, so that `plan` can take the steps that `run` takes."""

    def keep(self, entries: list[Entry]) -> None:
        pass

    def flush(self) -> None:
        pass
