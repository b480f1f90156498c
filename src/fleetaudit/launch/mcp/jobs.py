"""Work that may outlast a client's patience, and the one budget that all of it shares."""

import asyncio
import sys
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from fleetaudit.config.settings import Settings
from fleetaudit.domain.terms import Subject
from fleetaudit.errors import UsageError

BROKE_OFF = "The work broke off. The server's standard error says why."


class Order(BaseModel):
    project: str
    subject: Subject
    ids: tuple[str, ...]
    spends: bool
    flags: dict[str, Any] = {}


class Receipt(BaseModel):
    result: dict[str, Any] = {}
    error: str = BROKE_OFF
    """Why there is no result, if there is none."""
    spent: float = 0
    ran_out: bool = False


class Jobs:
    """They run one at a time, so each is given exactly the money that the others have left."""

    def __init__(self, settings: Settings, flags: Mapping[str, Any], patience: float) -> None:
        self._settings, self._flags, self._patience = settings, flags, patience
        self._left = settings.budget
        self._turn = asyncio.Lock()
        self._tasks: dict[int, asyncio.Task[Receipt]] = {}

    async def start(self, order: Order) -> dict[str, Any]:
        job = len(self._tasks) + 1
        self._tasks[job] = asyncio.create_task(self._in_turn(order))
        return await self.wait(job)

    async def wait(self, job: int) -> dict[str, Any]:
        """A call that the client gives up on leaves its job running."""
        if not (task := self._tasks.get(job)):
            raise UsageError(f"This server has no job {job}. Call the tool that began it again.")
        await asyncio.wait([task], timeout=self._patience)
        if not task.done():
            return {"job": job, "done": False, "next": "Call wait_for_job with this job."}
        if not (receipt := task.result()).result:
            raise UsageError(receipt.error)
        money = {"spent": round(receipt.spent, 4), "budget_left": round(self._left, 4)}
        return {"job": job, "done": True, **receipt.result, **money}

    async def _in_turn(self, order: Order) -> Receipt:
        async with self._turn:
            if not order.spends:
                return await _carry_out(order) or Receipt()
            if self._left <= 0:
                return Receipt(error=f"Nothing was checked. {self._on_budget()}")
            order.flags = {**self._flags, "budget": self._left}
            if limit := self._settings.token_limit:
                order.flags["token_limit"] = max(1, int(limit * self._left / self._settings.budget))
            # Without a receipt, nobody knows how much of it the vendor has billed.
            receipt = await _carry_out(order) or Receipt(spent=self._left)
            self._left = max(0.0, self._left - receipt.spent)
            if receipt.result and receipt.ran_out:
                receipt.result["next"] = self._on_budget()
            return receipt

    def _on_budget(self) -> str:
        return (
            f"${self._left:.2f} is left of this server's budget of ${self._settings.budget:g}. "
            "Only the user can allow more: tell them, and do not try again."
        )


async def _carry_out(order: Order) -> Receipt | None:
    pipe = asyncio.subprocess.PIPE
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", "fleetaudit.launch.mcp.worker", stdin=pipe, stdout=pipe
    )
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(f"{order.model_dump_json()}\n".encode())
        printed = await worker.stdout.read()
    finally:
        worker.stdin.close()
        await worker.wait()
    try:
        return Receipt.model_validate_json(printed.rstrip().rpartition(b"\n")[2])
    except ValidationError:
        return None
