"""One round: plan -> find -> ground -> dedup -> vote -> fix-reverify -> dryness."""

import asyncio
from functools import partial

from prefect import flow
from prefect.runtime import flow_run

from fleetaudit.app.run import Run
from fleetaudit.ledger.events import RoundFinished
from fleetaudit.orchestration.naming import place_of, tag_with
from fleetaudit.orchestration.steps import Output
from fleetaudit.schedule.agenda import Batch
from fleetaudit.schedule.pacing import Pacer
from fleetaudit.schedule.readings import axis_of
from fleetaudit.schedule.sittings import sittings
from fleetaudit.tasks.dedup import findings_from
from fleetaudit.tasks.dryness import dryness
from fleetaudit.tasks.find import find_in_turn
from fleetaudit.tasks.ground import ground
from fleetaudit.tasks.plan import plan, prepare
from fleetaudit.tasks.reverify import recheck, select
from fleetaudit.tasks.vote import vote_on


def _name() -> str:
    number = flow_run.parameters["number"]
    step = f"round {number} · {axis_of(number)}" if number else "follow-up"
    return f"{step} · {place_of(flow_run.parameters['run'].workspace.checkout)}"


@flow(name="round", flow_run_name=_name, persist_result=False, validate_parameters=False)
async def audit_round(run: Run, number: int) -> RoundFinished:
    await tag_with(run.workspace.checkout)
    batches = await plan(run, number, wait_for=await prepare(run, number))
    pacer = Pacer(run.costs, run.config.settings.concurrency, batches)
    votes = await pacer.shards(partial(_shard, run, pacer))
    due = await select(run, wait_for=votes or [batches])
    checks = await asyncio.gather(*(recheck(run, each, wait_for=[due]) for each in due))
    return await dryness(run, number, wait_for=checks or [due])


async def _shard(run: Run, pacer: Pacer, batch: Batch) -> list[object]:
    """Each shard goes its own way, so its votes start while others are still being read."""
    rows = sittings(batch.readings, run.agenda.readings.seats)
    reported = await pacer.readings(rows, partial(find_in_turn, run, batch))
    found, last = Output(list[str]()), list[object](reported)
    if batch.unsorted or any(each.value for each in reported):
        found = await findings_from(run, batch, await ground(run, batch, reported))
        last = [found]
    ids = run.agenda.to_vote_on([*batch.unvoted, *found.value])
    votes = await pacer.votes(batch, ids, partial(vote_on, run, batch, last))
    return [*votes] or last
