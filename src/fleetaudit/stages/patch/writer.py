"""The writer: proposes edits that mend a defect, or declines."""

from collections.abc import Sequence

from pydantic import BaseModel

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.hunks import diff_of
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.patches import Proposal, Rejected, Step
from fleetaudit.domain.text import one_line
from fleetaudit.llm.answers import Text
from fleetaudit.llm.calls import Label, Reuse
from fleetaudit.llm.conversation import BadAnswer, Job, prompt
from fleetaudit.llm.tools import Toolbox
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.patch.edits import Edit, edited_texts
from fleetaudit.stages.patch.surroundings import source_for
from fleetaudit.stages.vote.verifier import stated

TESTS_SHOWN = 2


class WriterAnswer(BaseModel):
    declined: Text
    edits: list[Edit]
    title: Text
    summary: Text


async def write(
    fleet: Fleet, code: Codebase, members: Sequence[Finding], rejected: Sequence[Rejected]
) -> Proposal:
    def diff_in(answer: WriterAnswer) -> str:
        if answer.declined.strip():
            return ""
        diff = diff_of(code.snapshot, edited_texts(code.snapshot, answer.edits))
        if not (diff and answer.title.strip()):
            raise BadAnswer("Give a title and edits that change something, or a reason to decline.")
        return diff

    job = Job(
        label=Label("write", "", "", reuse=Reuse.SYSTEM | Reuse.SHARED),
        model=fleet.roster.finder,
        system=prompt(__package__, "writer"),
        shared=source_for(code, members),
        task=_task(members, rejected) + fleet.language_note,
        answer=WriterAnswer,
        tools=Toolbox(code.view()),
        check=diff_in,
    )
    answer = await fleet.ask(job)
    return Proposal(
        declined=answer.declined.strip(),
        diff=diff_in(answer),
        title=one_line(answer.title, 100),
        summary=answer.summary.strip(),
        writer=job.model.name,
    )


def the_defect(members: Sequence[Finding]) -> str:
    heading = "# The confirmed defect" + f", in {len(members)} places" * (len(members) > 1)
    return "\n".join([heading, *(stated(each.claim, each.place) for each in members)])


def _task(members: Sequence[Finding], rejected: Sequence[Rejected]) -> str:
    parts = [the_defect(members)]
    tests = (each.reproduction for each in members if each.reproduced)
    for test in list(filter(None, tests))[:TESTS_SHOWN]:
        parts.append(f"# A test that must pass\n{test.program}\nToday: {test.reason}")
    for attempt in rejected:
        told = attempt.by.detail
        if attempt.by.step is Step.HUNT:  # a patch that is fitted to those inputs proves nothing
            told = "The defect was still there for other inputs, or in other places."
            told += f" Look at {', '.join(attempt.by.lines)}." * bool(attempt.by.lines)
        parts.append(
            f"# An earlier attempt, which was thrown away\n{attempt.diff}\n"
            f"It failed this check: {attempt.by.step}. {told}\n"
            "Write a whole new patch for the code as it is shown, or decline."
        )
    return "\n\n".join(parts)
