"""The audit: snapshot -> interview -> round after round -> report."""

from typing import Any

from prefect import State, flow
from prefect.states import Completed, Failed

from fleetaudit.domain.terms import Outcome
from fleetaudit.engine import agenda
from fleetaudit.engine.session import current
from fleetaudit.flows.round import audit_round
from fleetaudit.tasks.interview import interview_verifiers
from fleetaudit.tasks.report import report
from fleetaudit.tasks.snapshot import snapshot


@flow(name="audit", flow_run_name="{command} {target}", persist_result=False)
async def audit(target: str, command: str) -> State[Any]:
    return await carry_out()


async def carry_out() -> State[Any]:
    """Do all that the open session's agenda holds."""
    session = current.get()
    last = [await snapshot()]
    if agenda.next_round(session) is not None and (ready := await interview_verifiers(last[0])):
        last = ready
        while (number := agenda.next_round(session)) is not None:
            last = [await audit_round(number, wait_for=last)]  # type: ignore[call-overload]
    summary = (await report(last)).value
    if summary.outcome is Outcome.INCOMPLETE:
        return Failed(message=summary.verdict)
    return Completed(name=summary.outcome.title(), message=summary.verdict)
