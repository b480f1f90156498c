"""The check of claims: snapshot -> gates and split -> interview -> examine -> vote -> report."""

import asyncio
from functools import partial
from typing import Annotated, Any

from prefect import State, flow
from prefect.states import Completed, Failed
from pydantic import Field

from fleetaudit.app.run import Run
from fleetaudit.claims.assignment import Assignment, accepted
from fleetaudit.claims.check import ClaimsCheck
from fleetaudit.claims.gates import Gate
from fleetaudit.domain.terms import Subject
from fleetaudit.orchestration import form
from fleetaudit.orchestration.flow_context import fail_on_usage_error, from_the_form
from fleetaudit.orchestration.naming import run_name
from fleetaudit.tasks.claims import gate, judge, report_on, split
from fleetaudit.tasks.interview import interview_verifiers
from fleetaudit.tasks.snapshot import snapshot


@flow(flow_run_name=run_name("claims"), persist_result=False)
async def claims(
    target: form.Target,
    report: Annotated[str, Field(description="The text that says what was done.")] = "",
    spec: Annotated[str, Field(description="The text that says what was asked for.")] = "",
    gates: Annotated[str, Field(description="Commands to run in the sandbox, one a line.")] = "",
    budget: form.Budget = None,
    finder: form.Finder = "",
    verifier: form.Verifier = "",
    max_time: form.MaxTime = "",
) -> State[Any]:
    """Check each claim of a report against the code: PASS, FAIL or UNVERIFIABLE."""

    async def from_its_fields() -> State[Any]:
        assignment = Assignment(
            accepted(report, "The report"),
            spec.strip() and accepted(spec, "The specification"),
            [Gate.parse(line) for line in gates.splitlines() if line.strip()],
        )
        return await from_the_form(partial(check_claims, assignment), "run", Subject.CLAIMS)

    return await fail_on_usage_error(from_its_fields())


async def check_claims(assignment: Assignment, run: Run) -> State[Any]:
    ran: object = await snapshot(run)
    divided = ran
    check = ClaimsCheck(
        assignment,
        run.fleet,
        run.code,
        run.workspace.checkout,
        run.journal,
        run.catalog.questions,
        run.tracker.rules,
    )
    for each in assignment.gates:
        ran = await gate(run, check, each, wait_for=[ran])
    while (work := check.next_splitting()) and run.agenda.attempts.may_try(work):
        divided = await split(run, work, check, wait_for=[divided])
    last, statements = [ran, divided], check.statements()
    if statements and (ready := await interview_verifiers(run, divided)):
        judged = await asyncio.gather(*(judge(run, check, s, [ran, *ready]) for s in statements))
        last = [done for statement in judged for done in statement]
    review = (await report_on(run, check, wait_for=last)).value
    if review.outcome == "incomplete":
        return Failed(message=review.verdict)
    name = "Claims fail" if review.outcome == "failed" else review.outcome.capitalize()
    return Completed(name=name, message=review.verdict)
