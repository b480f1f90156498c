"""Merge a shard's candidates into findings and families."""

from typing import Any

from prefect import State

from fleetaudit.engine import dedup as merging
from fleetaudit.engine.grounding import Grounded
from fleetaudit.engine.session import current
from fleetaudit.engine.work import Work
from fleetaudit.tasks.common import Done, Handle, agent, unless_stopped


@agent("dedup")
async def dedup(work: Work, grounded: Handle[list[Grounded]]) -> Done | State[Any]:
    return await unless_stopped(merging.dedup(current.get(), work, grounded.value))
