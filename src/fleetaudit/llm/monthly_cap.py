"""A project's spending in a calendar month, shared by all its commands.

Each command has an account in one small file. A reservation is written there before its call is
sent, so that of a killed command stays counted: the vendor may have billed it. Other
machines are counted through the shared ledger.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from fleetaudit.domain.facts import new_id
from fleetaudit.errors import UsageError

SUSPENDED_AFTER_S = 3600
ROUNDING = 1e-9


class Account(BaseModel):
    runs: set[str] = set()
    spent: float = 0
    reserved: float = 0
    touched: float = 0


ACCOUNTS = TypeAdapter(dict[str, Account])


def this_month() -> str:
    return f"{datetime.now(UTC):%Y-%m}"


@dataclass
class MonthlyCap:
    dollars: float
    folder: Path
    in_ledgers: Callable[[str], Mapping[str, float]]
    """What each run has spent since a day. It tells of runs that had no cap, or ran elsewhere."""
    current_run: Callable[[], str]

    def __post_init__(self) -> None:
        self._id, self._month = new_id(), ""
        self._earlier: Mapping[str, float] = {}
        self._turn = FileLock(self.folder / "turn.lock", poll_interval=0.002)
        self._alive = self._sign_of_life(self._id)

    @property
    def left(self) -> float:
        """Before the calls that are in flight."""
        accounts = self._read()
        lost = sum(each.reserved for id, each in accounts.items() if not self._is_calling(id, each))
        return max(0.0, self._unspent(accounts) - lost)

    def reserve(self, amount: float) -> bool:
        with self._own_account() as (own, accounts):
            free = self._unspent(accounts) - sum(each.reserved for each in accounts.values())
            if fits := amount <= free + ROUNDING:
                own.reserved += amount
            return fits

    def settle(self, reserved: float, spent: float) -> None:
        with self._own_account() as (own, _):
            own.reserved = max(0.0, round(own.reserved - reserved, 12))
            own.spent += spent

    def close(self) -> None:
        if self._alive.is_locked:
            self._alive.release(force=True)
            Path(self._alive.lock_file).unlink(missing_ok=True)

    def _unspent(self, accounts: Mapping[str, Account]) -> float:
        here = {run for each in accounts.values() for run in each.runs}
        elsewhere = sum(spent for run, spent in self._earlier.items() if run not in here)
        return self.dollars - elsewhere - sum(each.spent for each in accounts.values())

    def _is_calling(self, id: str, account: Account) -> bool:
        if id == self._id or not account.reserved:
            return True
        try:
            with self._sign_of_life(id).acquire(timeout=0):
                return False
        except Timeout:
            return time.time() - account.touched < SUSPENDED_AFTER_S

    def _sign_of_life(self, id: str) -> FileLock:
        return FileLock(self.folder / f"{id}.lock", thread_local=False)

    def _read(self) -> dict[str, Account]:
        if (month := this_month()) != self._month:
            self._month, self._earlier = month, self.in_ledgers(f"{month}-01")
        file = self.folder / f"{month}.json"
        try:
            return ACCOUNTS.validate_json(file.read_bytes()) if file.exists() else {}
        except ValidationError:
            raise UsageError(
                f"{file} is damaged. Delete it, and the month is counted from the ledgers."
            ) from None

    @contextmanager
    def _own_account(self) -> Iterator[tuple[Account, dict[str, Account]]]:
        with self._turn:
            if not self._alive.is_locked:
                self._alive.acquire()
            accounts = self._read()
            own = accounts.setdefault(self._id, Account())
            own.runs.add(self.current_run())
            own.touched = time.time()
            yield own, accounts
            draft = self.folder / "draft"
            draft.write_bytes(ACCOUNTS.dump_json(accounts))
            draft.replace(self.folder / f"{self._month}.json")
