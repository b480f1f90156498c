"""The audit: snapshot -> interview -> round after round -> patches -> report."""

from functools import partial
from typing import Any

from prefect import State, flow
from prefect.states import Completed, Failed

from fleetaudit.app.run import Run
from fleetaudit.domain.terms import Outcome
from fleetaudit.flows.patches import write_patches
from fleetaudit.flows.round import audit_round
from fleetaudit.orchestration import form
from fleetaudit.orchestration.flow_context import from_the_form
from fleetaudit.orchestration.naming import run_name
from fleetaudit.orchestration.pause import wait_for_fixes
from fleetaudit.orchestration.steps import Output
from fleetaudit.reports.fixing import headline, state_name
from fleetaudit.schedule.defects import leaving_room
from fleetaudit.tasks.interview import interview_verifiers
from fleetaudit.tasks.report import report
from fleetaudit.tasks.snapshot import snapshot


@flow(flow_run_name=run_name("audit"), persist_result=False)
async def audit(
    target: form.Target,
    budget: form.Budget = None,
    since: form.Since = "",
    fix: form.Fix = None,
    pause_for_fixes: form.PauseForFixes = False,
    finder: form.Finder = "",
    verifier: form.Verifier = "",
    policy: form.SplitVotes = "",
    max_time: form.MaxTime = "",
    max_rounds: form.MaxRounds = None,
    limit: form.Limit = None,
    include: form.Include = "",
    exclude: form.Exclude = "",
    around: form.Around = "",
) -> State[Any]:
    """Audit a codebase until it is dry, or a cap is reached."""
    return await from_the_form(partial(run_audit, pause_for_fixes=pause_for_fixes), "run")


@flow(flow_run_name=run_name("reverify"), persist_result=False)
async def reverify(
    target: form.Target,
    budget: form.Budget = None,
    finder: form.Finder = "",
    verifier: form.Verifier = "",
    max_time: form.MaxTime = "",
    findings: form.Findings = "",
) -> State[Any]:
    """Check the fixes of open bugs, and sweep them for regressions."""
    return await from_the_form(run_audit, "reverify")


@flow(flow_run_name=run_name("fix"), persist_result=False)
async def fix(
    target: form.Target,
    findings: form.Findings = "",
    fix: form.Fix = None,
    budget: form.Budget = None,
    finder: form.Finder = "",
    verifier: form.Verifier = "",
    max_time: form.MaxTime = "",
) -> State[Any]:
    """Write and prove patches for the bugs that you name, or for the worst."""
    return await from_the_form(run_audit, "fix")


async def run_audit(run: Run, pause_for_fixes: bool = False) -> State[Any]:
    """Do all that the run's agenda holds."""
    last: list[object] = [await snapshot(run)]
    has_work = run.next_round() is not None or run.to_patch()
    if has_work and (ready := await interview_verifiers(run, last[0])):
        last = ready
        if run.patches_wanted:
            with leaving_room(run.fleet.gateway, run.patches_wanted):
                last = await _rounds(run, last, pause_for_fixes)
                was_stopped = run.fleet.stopped
            if defects := run.to_patch():
                await write_patches(run, Output(defects), wait_for=last)  # type: ignore[call-overload]
            if was_stopped:  # what the patches left of the money goes back to the audit
                run.agenda.attempts.take_up_postponed()
        last = await _rounds(run, last, pause_for_fixes)
    summary = (await report(run, wait_for=last)).value
    name, message = summary.outcome.title(), summary.verdict
    if run.request.command == "fix":
        name, message = state_name(summary), headline(summary)
    if summary.outcome is Outcome.INCOMPLETE:
        return Failed(message=message)
    return Completed(name=name, message=message)


async def _rounds(run: Run, last: list[object], pause_for_fixes: bool) -> list[object]:
    while (number := run.next_round()) is not None:
        known = run.book.open_ids()
        last = [await audit_round(run, number, wait_for=last)]  # type: ignore[call-overload]
        if pause_for_fixes and not run.fleet.stopped and (new := run.book.open_ids() - known):
            await wait_for_fixes(run, len(new))
            last = [await snapshot(run, wait_for=last)]
    return last
