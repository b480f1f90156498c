"""Check each bug whose code has changed."""

import asyncio
import logging
from typing import Any

from prefect import State

from fleetaudit.domain.text import count
from fleetaudit.engine import agenda, reverify
from fleetaudit.engine.reverify import Recheck
from fleetaudit.engine.session import current
from fleetaudit.tasks.common import Done, Handle, agent, attempt, step, unless_stopped

log = logging.getLogger(__name__)


@step("fix-reverify")
async def select(votes: list[Done]) -> Handle[list[Recheck]]:
    due = agenda.rechecks(current.get())
    log.info("The code of %s has changed.", count(len(due), "bug"))
    return Handle(due)


@agent("recheck")
async def recheck(work: Recheck, selected: Done) -> Done | State[Any]:
    return await unless_stopped(reverify.recheck(current.get(), work))


async def reverify_fixes(votes: list[Done]) -> list[Done]:
    selected = await select(votes)
    checks = await asyncio.gather(*(attempt(recheck, work, selected) for work in selected.value))
    return checks or [selected]
