"""The DuckDB file. No connection is held, because one open process shuts out every other."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC
from importlib.resources import files
from pathlib import Path
from typing import Any, Generic, TypeVar

import duckdb
from filelock import FileLock, Timeout
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

from fleetaudit.domain.text import digest
from fleetaudit.errors import UsageError
from fleetaudit.ledger.events import Entry, Event

FORMAT = 1
LOCK_WAIT_S = 60
CONFIG: dict[str, Any] = {
    "storage_compatibility_version": "v1.4.0",  # so that older DuckDB clients can open it
    "autoinstall_known_extensions": False,
    "memory_limit": "512MB",
    "threads": 2,
}
TABLES = """
CREATE TABLE meta (format INTEGER NOT NULL, views VARCHAR NOT NULL);
CREATE TABLE events (
    seq BIGINT NOT NULL, "at" TIMESTAMP NOT NULL, run VARCHAR NOT NULL, branch VARCHAR NOT NULL,
    kind VARCHAR NOT NULL, body JSON NOT NULL
);
"""
# All rows travel as one parameter: DuckDB binds parameters one at a time, slowly.
INSERT = """
INSERT INTO events
SELECT (SELECT coalesce(max(seq), 0) FROM events) + row[1]::BIGINT,
    row[2]::TIMESTAMP, row[3], row[4], row[5], row[6]
FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS row)
"""
Kind = TypeVar("Kind", bound=Event, covariant=True)


class LedgerError(UsageError):
    pass


@dataclass(frozen=True)
class Stored(Entry, Generic[Kind]):
    """An entry whose kind is known."""

    event: Kind


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._held: duckdb.DuckDBPyConnection | None = None

    def exists(self) -> bool:
        return self.path.exists()

    def prepare(self) -> None:
        """Create the ledger, or bring its views up to date."""
        views = files("fleetaudit.ledger").joinpath("views.sql").read_text(encoding="utf-8")
        with self._errors(), self._turn():
            if not self.exists():
                draft = self.path.with_suffix(".draft")
                for leftover in (draft, draft.with_suffix(".draft.wal")):
                    leftover.unlink(missing_ok=True)
                with duckdb.connect(draft, config=CONFIG) as connection:
                    connection.execute(f"{TABLES} INSERT INTO meta VALUES ({FORMAT}, '')")
                draft.replace(self.path)
        if self.query("SELECT views FROM meta") != [{"views": digest(views)}]:
            with self._connect(read_only=False) as connection:
                connection.execute(views)
                connection.execute("UPDATE meta SET views = ?", [digest(views)])

    @contextmanager
    def steady(self, *, read_only: bool = True) -> Iterator["Ledger"]:
        """This ledger, with nobody else writing to it. Be brief, and use only what is yielded."""
        with self._connect(read_only=read_only) as connection:
            held = Ledger(self.path)
            held._held = connection
            yield held

    def append(self, entries: Sequence[Entry]) -> None:
        rows = [
            [
                str(number),
                entry.at.astimezone(UTC).replace(tzinfo=None).isoformat(),
                entry.run,
                entry.branch,
                type(entry.event).__name__,
                entry.event.model_dump_json(),
            ]
            for number, entry in enumerate(entries, 1)
        ]
        with self._connect(read_only=False) as connection:
            connection.execute(INSERT, [json.dumps(rows)])

    def read(
        self, kinds: Iterable[type[Kind]], only: str = "true", *parameters: object
    ) -> list[Stored[Kind]]:
        """Entries of these kinds, oldest first. `only` is a further SQL condition."""
        by_name = {kind.__name__: kind for kind in kinds}
        names = ", ".join(f"'{name}'" for name in by_name)
        rows = self.query(
            f"FROM events WHERE kind IN ({names}) AND ({only}) ORDER BY seq", *parameters
        )
        return [
            Stored(
                row["at"].replace(tzinfo=UTC),
                row["run"],
                row["branch"],
                by_name[row["kind"]].model_validate_json(row["body"]),
            )
            for row in rows
        ]

    def latest(self, kind: type[Kind], branch: str | None = None) -> Stored[Kind] | None:
        newest = "SELECT max(seq) FROM events WHERE kind = ? AND branch = coalesce(?, branch)"
        return next(iter(self.read([kind], f"seq = ({newest})", kind.__name__, branch)), None)

    def query(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        if not self.exists():
            return []
        with self._connect(read_only=True) as connection:
            result = connection.execute(sql, parameters)
            columns = [column[0] for column in result.description]
            return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]

    def _turn(self) -> FileLock:
        """Our own processes and threads queue on a side file; DuckDB's lock does not wait."""
        return FileLock(self.path.with_suffix(".lock"), timeout=LOCK_WAIT_S)

    @contextmanager
    def _connect(self, *, read_only: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        if self._held:
            yield self._held
            return
        patiently = Retrying(
            retry=retry_if_exception(lambda error: "Could not set lock" in str(error)),
            wait=wait_random(0.02, 0.2),
            stop=stop_after_delay(LOCK_WAIT_S),
            reraise=True,
        )
        with (
            self._errors(),
            self._turn(),
            patiently(duckdb.connect, self.path, read_only, CONFIG) as connection,
        ):
            [(found,)] = connection.execute("SELECT format FROM meta").fetchall()
            if found > FORMAT:
                raise LedgerError(
                    f"{self.path} has format {found}, and this fleetaudit reads up to {FORMAT}. "
                    "Upgrade fleetaudit; the ledger was not changed."
                )
            yield connection

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.OperationalError, duckdb.FatalException, Timeout, OSError) as error:
            raise LedgerError(f"Cannot use the ledger {self.path}: {error}") from error
