"""Close a round, and count the shards that are not dry."""

import logging

from fleetaudit.domain.text import count
from fleetaudit.engine import lifecycle
from fleetaudit.engine.session import current
from fleetaudit.tasks.common import Done, Handle, step

log = logging.getLogger(__name__)


@step("dryness")
async def dryness(number: int, checks: list[Done]) -> Done:
    finished = lifecycle.end_round(current.get(), number)
    log.info("Not dry yet: %s.", count(finished.wet_shards, "shard"))
    return Handle(finished)
