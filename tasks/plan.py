"""Decide what a round reads."""

import logging

from fleetaudit.app.run import Progress, Run
from fleetaudit.config.lenses import Lens
from fleetaudit.domain.text import count
from fleetaudit.ledger.attempts import Work
from fleetaudit.orchestration.steps import Output, agent, step
from fleetaudit.schedule.agenda import NAMING, Batch, invention
from fleetaudit.stages.plan import inventor, mapper, siblings

log = logging.getLogger(__name__)


@agent("name-areas")
async def name_areas(run: Run, work: Work) -> None:
    run.record(await mapper.name_areas(run.fleet, run.code))


@agent("invent-lenses")
async def invent_lenses(run: Run, work: Work, number: int) -> None:
    earlier = [Lens(**fields) for lenses in run.worklog.invented.values() for fields in lenses]
    banned = [*run.catalog.lenses.values(), *earlier]
    fleet = None if work.key in run.worklog.waived else run.fleet
    run.record(await inventor.invent_lenses(fleet, run.code, number, banned, run.book))


async def prepare(run: Run, number: int) -> list[Output[None]]:
    """The one model call that a round may need before it can be planned."""
    if run.agenda.needs_areas(number):
        return [await name_areas(run, NAMING)]
    if run.agenda.needs_invention(number):
        return [await invent_lenses(run, invention(number), number)]
    return []


@step("plan")
async def plan(run: Run, number: int) -> list[Batch]:
    run.record(*siblings.schedule_hunts(run.code, run.book, run.worklog.hunted_families, number))
    run.agenda.put_in_order()
    batches = run.agenda.batches(number)
    run.progress = Progress(number, 0, sum(len(batch.readings) for batch in batches))
    log.info("%s in %s.", count(run.progress.total, "reading"), count(len(batches), "shard"))
    return batches
