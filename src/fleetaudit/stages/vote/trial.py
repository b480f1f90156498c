"""A verifier's test comes with its answer. It is asked again only if the test shows otherwise."""

from typing import Protocol

from fleetaudit.domain.reproduction import ReproState
from fleetaudit.domain.terms import Verdict
from fleetaudit.llm.tools import Toolbox
from fleetaudit.process.background import in_sandbox

MOST_TRIES = 4  # a test in a compiled language often takes a try or two to build
IN_THE_ANSWER = (
    "If the claim stands, put the whole text of a reproduction in `test`. It is run after you "
    "answer, and you hear back only if it does not show the bug. If you refute the claim, or "
    "nothing that can run here could show it, leave `test` empty."
)
ANSWER_AGAIN = (
    "Give the whole answer again. If the test was at fault, mend it. If you were wrong, change "
    "your verdict. If no test can show it here, leave `test` empty and decide from the code."
)


class Tested(Protocol):
    test: str
    verdict: Verdict


async def surprise(tools: Toolbox, answer: Tested) -> str:
    """Runs the answer's test. Empty if there is nothing that the verifier needs to hear."""
    tried = [each.program for each in tools.reproductions]
    if not (tools.run and answer.test.strip()) or answer.test in tried:
        return ""
    tools.reproductions.append(run := await in_sandbox(tools.run, answer.test))
    claimed = ReproState.reproduced if answer.verdict is Verdict.STANDS else ReproState.passes
    if len(tools.reproductions) >= MOST_TRIES or run.state in (claimed, ReproState.not_run):
        return ""
    result = f"{run.state}: {run.reason}\n{run.output}"
    return f"Your test was run, and does not bear out your verdict.\n{result}\n\n{ANSWER_AGAIN}"
