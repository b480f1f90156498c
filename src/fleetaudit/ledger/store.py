"""The DuckDB file. It is never left open, because one open process shuts out every other."""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar

import duckdb
from filelock import FileLock, Timeout
from pydantic_core import PydanticSerializationError
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

from fleetaudit.domain.text import digest
from fleetaudit.errors import UsageError
from fleetaudit.ledger.events import Entry, Event
from fleetaudit.ledger.format_1 import upgraded

FORMAT = 2
FILE_NAME = "ledger.duckdb"
ROWS_AT_ONCE = 5000
READ_WAIT_S = 15
WRITE_WAIT_S = 60
VIEWS = Path(__file__).with_name("views.sql").read_text(encoding="utf-8")
CONFIG: dict[str, Any] = {
    "storage_compatibility_version": "v1.4.0",  # so that older DuckDB clients can open it
    "autoinstall_known_extensions": False,
    "memory_limit": "512MB",
    "threads": 2,
}
TABLES = f"""
CREATE TABLE meta (format INTEGER NOT NULL, views VARCHAR NOT NULL);
CREATE TABLE events (
    seq BIGINT NOT NULL, "at" TIMESTAMP NOT NULL, run VARCHAR NOT NULL, branch VARCHAR NOT NULL,
    kind VARCHAR NOT NULL, body JSON NOT NULL, id VARCHAR NOT NULL
);
INSERT INTO meta VALUES ({FORMAT}, '');
"""
# All rows travel as one parameter: DuckDB binds parameters one at a time, slowly.
INSERT = """
INSERT INTO events
SELECT (SELECT coalesce(max(seq), 0) FROM events) + row[1]::BIGINT,
    row[2]::TIMESTAMP, row[3], row[4], row[5], row[6], row[7]
FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS row)
"""
Columns = tuple[datetime, str, str, str, str, str]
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
        with self._errors(), self._turn(WRITE_WAIT_S):
            if not self.exists():
                draft = self.path.with_suffix(".draft")
                for leftover in (draft, draft.with_suffix(".draft.wal")):
                    leftover.unlink(missing_ok=True)
                with duckdb.connect(draft, config=CONFIG) as connection:
                    connection.execute(TABLES)
                draft.replace(self.path)
        with self._connect(read_only=False):
            pass

    @contextmanager
    def transaction(self, *, read_only: bool = True) -> Iterator["Ledger"]:
        """This ledger, with nobody else writing to it. Be brief, and use only what is yielded."""
        with self._connect(read_only=read_only) as connection:
            held = copy(self)
            held._held = connection
            yield held

    @contextmanager
    def change(self) -> Iterator["Ledger"]:
        """All that is done with what is yielded is stored, or none of it."""
        with self.transaction(read_only=False) as held:
            held.query("BEGIN")
            yield held
            held.query("COMMIT")

    def append(self, entries: Sequence[Entry]) -> None:
        with self.change() as held:
            held.insert(map(_columns, entries))

    def insert(self, rows: Iterable[Columns]) -> None:
        with self._connect(read_only=False) as connection:
            _insert(connection, rows)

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
                row["id"],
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
            return _rows(connection, sql, parameters)

    def _turn(self, seconds: float) -> AbstractContextManager[object]:
        """Our own processes and threads queue on a side file; DuckDB's lock does not wait."""
        if not os.access(self.path.parent, os.W_OK):
            return nullcontext()
        return FileLock(self.path.with_suffix(".lock"), timeout=seconds, poll_interval=0.005)

    @contextmanager
    def _connect(self, *, read_only: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        if self._held:
            yield self._held
            return
        seconds = READ_WAIT_S if read_only else WRITE_WAIT_S
        patiently = Retrying(
            retry=retry_if_exception(_is_locked),
            wait=wait_random(0.02, 0.2),
            stop=stop_after_delay(seconds),
            reraise=True,
        )
        with self._errors(), self._turn(seconds):
            with (_reader if read_only else _writer)(self.path, patiently) as connection:
                if self._format(connection) == FORMAT:
                    yield _with_views(connection, read_only)
                    return
                rows = _rows(connection, "FROM events ORDER BY seq")
            # An older ledger that cannot be written to is upgraded in memory, on each use.
            writable = all(os.access(each, os.W_OK) for each in (self.path, self.path.parent))
            where = self.path if writable or not read_only else ":memory:"
            with _writer(where, patiently) as connection:
                connection.execute("BEGIN; DROP TABLE IF EXISTS meta; DROP TABLE IF EXISTS events")
                connection.execute(TABLES)
                entries = (row | {"body": json.loads(row["body"])} for row in rows)
                _insert(connection, map(_columns, upgraded(entries)))
                connection.execute("COMMIT")
                yield _with_views(connection, read_only=False)

    def _format(self, connection: duckdb.DuckDBPyConnection) -> int:
        try:
            [(format,)] = connection.execute("SELECT format FROM meta").fetchall()
        except (duckdb.CatalogException, duckdb.BinderException, ValueError) as error:
            raise LedgerError(f"{self.path} is not a ledger. Move it away.") from error
        if format > FORMAT:
            raise LedgerError(
                f"{self.path} has format {format}, and this fleetaudit reads up to {FORMAT}. "
                "Upgrade fleetaudit; the ledger was not changed."
            )
        return int(format)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.OperationalError, duckdb.FatalException, OSError) as error:
            if _is_locked(error):
                remedy = "Close the program that has it open, such as a DuckDB shell, and retry."
            elif "?" in str(self.path):  # DuckDB takes the rest for the query of an address
                remedy = 'DuckDB cannot write to a path with "?". Give FLEETAUDIT_HOME one without.'
            else:
                remedy = "Check its permissions and the free space; if it is damaged, move it away."
            raise LedgerError(f"Cannot use the ledger {self.path}: {error}\n{remedy}") from error


def _writer(path: Path | str, patiently: Retrying) -> duckdb.DuckDBPyConnection:
    return patiently(duckdb.connect, path, False, CONFIG)


@contextmanager
def _reader(path: Path, patiently: Retrying) -> Iterator[duckdb.DuckDBPyConnection]:
    """Attaching the file costs a tenth of what starting DuckDB does, so an empty one is kept."""
    engine, quoted = _engine(path, threading.get_ident()), str(path).replace("'", "''")
    try:
        patiently(engine.execute, f"ATTACH '{quoted}' AS ledger (READ_ONLY)")
        with engine.cursor() as connection:
            yield connection.execute("USE ledger")
        engine.execute("DETACH ledger")
    except BaseException:  # it may be broken, and may still hold the file
        _engine.cache_clear()
        engine.close()
        raise


@lru_cache(maxsize=4)
def _engine(path: Path, thread: int) -> duckdb.DuckDBPyConnection:
    own = {
        "temp_directory": f"{path}.tmp",  # or a large query would spill into the current folder
        "allocator_bulk_deallocation_flush_threshold": "16MB",  # or it keeps what it has freed
    }
    return duckdb.connect(config=CONFIG | own)


def _rows(
    connection: duckdb.DuckDBPyConnection, sql: str, parameters: Sequence[object] = ()
) -> list[dict[str, Any]]:
    result = connection.execute(sql, parameters)
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def _columns(entry: Entry) -> Columns:
    kind = type(entry.event).__name__
    return entry.at, entry.run, entry.branch, kind, body_of(entry.event), entry.id


def _insert(connection: duckdb.DuckDBPyConnection, rows: Iterable[Columns]) -> None:
    # A part at a time, since DuckDB needs several times a parameter's size to take it apart.
    rest = iter(rows)
    while part := [
        [str(number), at.astimezone(UTC).replace(tzinfo=None).isoformat(), *others]
        for number, (at, *others) in enumerate(islice(rest, ROWS_AT_ONCE), 1)
    ]:
        connection.execute(INSERT, [json.dumps(part)])


def _with_views(
    connection: duckdb.DuckDBPyConnection, read_only: bool
) -> duckdb.DuckDBPyConnection:
    """Replaces the views that another version left."""
    if connection.execute("SELECT views FROM meta").fetchone() == (digest(VIEWS),):
        return connection
    if read_only:
        return connection.execute(VIEWS.replace("REPLACE VIEW", "REPLACE TEMP VIEW"))
    return connection.execute(f"BEGIN; {VIEWS} UPDATE meta SET views = '{digest(VIEWS)}'; COMMIT")


def _is_locked(error: BaseException) -> bool:
    return isinstance(error, Timeout) or "Could not set lock" in str(error)


def body_of(event: Event) -> str:
    try:
        return event.model_dump_json()
    except PydanticSerializationError:  # half a surrogate pair, as a model's JSON may hold
        text = json.dumps(event.model_dump(), ensure_ascii=False, default=str)
        return text.encode(errors="replace").decode()
