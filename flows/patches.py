"""For each defect: test fails -> write -> parse gate -> test passes -> suite -> half-fix hunt ->
review -> regression sweep. A patch that fails a check gets one new attempt."""

import asyncio
from collections.abc import Sequence
from typing import Any

from prefect import flow
from prefect.runtime import flow_run

from fleetaudit.app.run import Run
from fleetaudit.domain.patches import Proposal, Step
from fleetaudit.ledger.attempts import Work
from fleetaudit.orchestration.naming import place_of, tag_with
from fleetaudit.orchestration.steps import Output
from fleetaudit.schedule.defects import DOLLARS_FOR_A_PATCH, Defect
from fleetaudit.stages.patch.edits import why_frozen
from fleetaudit.tasks import patch as tasks
from fleetaudit.tasks.patch import Attempt


def _name() -> str:
    return f"patches · {place_of(flow_run.parameters['run'].workspace.checkout)}"


@flow(name="patches", flow_run_name=_name, persist_result=False, validate_parameters=False)
async def write_patches(run: Run, defects: Output[Sequence[Defect]]) -> None:
    """No more are begun at once than the money can finish, so that the worst are finished."""
    await tag_with(run.workspace.checkout)
    affordable = int(run.fleet.gateway.budget.left / DOLLARS_FOR_A_PATCH)
    at_once = asyncio.Semaphore(max(1, min(run.config.settings.concurrency, affordable)))

    async def in_turn(position: int, defect: Defect) -> None:
        async with at_once:
            if not run.fleet.stopped:
                await _patch(run, Attempt(defect, position))

    await asyncio.gather(*(in_turn(*each) for each in enumerate(defects.value)))


async def _patch(run: Run, attempt: Attempt) -> None:
    for member in attempt.defect.members:
        if what := why_frozen(run.code.snapshot, member.place.file):
            await _decline(
                run, attempt, f"{member.place.file} is {what}, which no patch may change."
            )
            return
    last: Output[Any] | None = await tasks.test_fails(run, attempt)
    while (proposal := await tasks.write(run, attempt.writing(), attempt, wait_for=[last])).value:
        last = proposal if proposal.value.declined else await _checks(run, attempt, proposal)
        if not last:
            return
        if attempt.rejected or not attempt.has_failed:
            await tasks.conclude(run, attempt, proposal, wait_for=[last])
            return
        attempt = Attempt(attempt.defect, attempt.position, attempt)
    await _give_up_if_hopeless(run, attempt, attempt.writing())


async def _decline(run: Run, attempt: Attempt, why: str) -> None:
    await tasks.conclude(run, attempt, Output(Proposal(declined=why)))


async def _give_up_if_hopeless(run: Run, attempt: Attempt, work: Work) -> None:
    """Or every night would pay for it, and it would keep the next bug from its turn."""
    attempts = run.agenda.attempts
    if (problem := attempts.problems.get(work.key)) and problem.blocked:
        attempts.succeed(work)
        why = f"Run after run, the model gave no usable answer. {work.name}: {problem.reason}"
        await _decline(run, attempt, why)


async def _checks(run: Run, attempt: Attempt, proposal: object) -> Output[Any] | None:
    """The last one that was made. None if one could not be, and is left for the next run."""
    last: Output[Any] = await tasks.parse_gate(run, attempt, proposal)
    for run_it in (tasks.test_passes, tasks.suite):
        if not attempt.has_failed:
            last = await run_it(run, attempt, wait_for=[last])
    hunts = [(tasks.hunt, attempt.check(Step.HUNT, each.id)) for each in attempt.defect.members]
    others = [(tasks.review, attempt.check(Step.REVIEW)), (tasks.sweep, attempt.check(Step.SWEEP))]
    for ask, work in [*hunts, *others]:
        if (
            not attempt.has_failed
            and not (last := await ask(run, work, attempt, wait_for=[last])).value
        ):
            await _give_up_if_hopeless(run, attempt, work)
            return None
    return last
