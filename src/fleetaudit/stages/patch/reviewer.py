"""The reviewer of a patch: a verifier who sees the change, and not the writer's reasons."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.domain.findings import Finding
from fleetaudit.llm.answers import Text
from fleetaudit.llm.calls import Label, Reuse
from fleetaudit.llm.conversation import Job, prompt
from fleetaudit.llm.tools import Toolbox
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.patch.surroundings import source_for
from fleetaudit.stages.patch.writer import the_defect


class PatchReview(BaseModel):
    reason: Text
    fault: Literal[
        "none", "special case", "hides failure", "wrong behaviour", "breaks caller", "unrelated"
    ]


async def review(
    fleet: Fleet, code: Codebase, members: Sequence[Finding], diff: str
) -> PatchReview:
    """`code` is patched. Its comments are blanked, so that one which steered the writer is not
    obeyed twice."""
    job = Job(
        label=Label("review", "", "", reuse=Reuse.SYSTEM),
        model=fleet.roster.verifier(1),
        system=prompt(__package__, "reviewer"),
        shared=source_for(code, members, diff, blanked=True),
        task=f"{the_defect(members)}\n\n# The patch\n{diff}{fleet.language_note}",
        answer=PatchReview,
        tools=Toolbox(code.view(blanked=True)),
    )
    return await fleet.ask(job)
