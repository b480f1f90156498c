"""Read one shard through one lens."""

from typing import Any

from prefect import State

from fleetaudit.engine import finder
from fleetaudit.engine.readings import Reading
from fleetaudit.engine.session import current
from fleetaudit.tasks.common import Done, agent, unless_stopped


@agent("find")
async def find(work: Reading, planned: Done) -> Done | State[Any]:
    return await unless_stopped(finder.read(current.get(), work))
