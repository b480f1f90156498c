"""A test for a bug that was confirmed before its project's runner worked."""

from collections.abc import Sequence

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.config.lenses import Question
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.reproduction import Reproduction, ReproState
from fleetaudit.sandbox.reproduce import Reproducer
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.vote import trial, verifier
from fleetaudit.stages.vote.sandbox_access import access_to


async def ask_for_test(
    fleet: Fleet,
    code: Codebase,
    finding: Finding,
    questions: Sequence[Question],
    reproducer: Reproducer,
) -> Reproduction | None:
    """None, with nothing asked, if the runner still fails. The answer is not counted as a vote."""
    asked = [each.id for each in questions if each.reproduces][:1]
    sandbox = await access_to(reproducer, code, finding, trial.IN_THE_ANSWER)
    if not sandbox.runner or not asked:
        return None
    [ballot] = verifier.ballots(fleet.roster, questions, asked, finding.id)
    motion = verifier.motion_on(code, finding, ballot.question)
    vote = await verifier.cast(fleet, code, ballot, motion, sandbox)
    state, reason = ReproState.inconclusive, f"The verifier wrote no test. {vote.reason}"
    return vote.reproduction or Reproduction(
        runtime=sandbox.runner, program="", state=state, reason=reason
    )
