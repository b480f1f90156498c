"""Read one shard through the lenses of one sitting."""

import logging

from fleetaudit.app.run import Run
from fleetaudit.domain.text import count, one_line
from fleetaudit.ledger.worklog import Candidate, candidates_in
from fleetaudit.orchestration.steps import Output, agent
from fleetaudit.schedule.agenda import Batch
from fleetaudit.schedule.sittings import apart
from fleetaudit.stages.find import finder
from fleetaudit.stages.plan.mapper import areas_of

log = logging.getLogger(__name__)


@agent("find")
async def find(run: Run, work: finder.Sitting, batch: Batch) -> list[Candidate]:
    fleet, shard = run.fleet.queued_at(batch.queue_position), work.first.shard
    areas, waiting = areas_of(run.worklog.areas, shard), run.worklog.candidates.values()
    unsorted = [each.claim for each in waiting if each.reading.shard_digest == shard.digest]
    reads = await finder.read(fleet, run.code, work, run.book, areas, unsorted)
    entries = zip(run.journal.record(*reads), reads, strict=True)
    found = [each for entry, read in entries for each in candidates_in(entry, read)]
    run.progress.done += len({read.key for read in reads})
    claims = (each.claim for each in found)
    listed = (one_line(f"{c.severity} {c.file}:{c.line} {c.title}", 300) for c in claims)
    log.info("\n  ".join([count(len(found), "candidate"), *listed]))
    return found


async def find_in_turn(
    run: Run, batch: Batch, sittings: list[finder.Sitting]
) -> list[Output[list[Candidate] | None]]:
    """What a shared sitting leaves undone is asked apart, so that no lens holds up the others."""
    attempts, reported = run.agenda.attempts, list[Output[list[Candidate] | None]]()
    for sitting in sittings:
        attempts.tried.update(each.key for each in sitting.readings)
        reported.append(result := await find(run, sitting, batch, wait_for=reported[-1:]))
        model_answered = result.value is not None or run.worklog.has_strike(sitting.key)
        if len(sitting.readings) > 1 and model_answered and not run.fleet.stopped:
            attempts.succeed(sitting)
            left = [each for each in sitting.readings if not run.agenda.readings.is_answered(each)]
            reported += await find_in_turn(run, batch, apart(sitting, left))
    return reported
