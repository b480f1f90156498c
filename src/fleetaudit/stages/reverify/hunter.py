"""The hunter: a verifier looks for an input that still shows a bug after its code has changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
)

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.dossier import Topic, dossier
from fleetaudit.domain.facts import Citation, Trace
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.domain.terms import Status, Verdict
from fleetaudit.domain.text import one_line
from fleetaudit.llm.answers import Cited, Text
from fleetaudit.llm.calls import Label, Reuse
from fleetaudit.llm.conversation import Job, prompt
from fleetaudit.llm.tools import Toolbox
from fleetaudit.sandbox.reproduce import SandboxAccess
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.ground.grounding import check_citations
from fleetaudit.stages.vote.trial import surprise
from fleetaudit.stages.vote.verifier import stated

HOW_TO_TEST = (
    "Put the whole text of a new test in `test`, whatever your verdict. Its trigger tries the "
    "inputs that are likeliest to go wrong still, and not the one that was reported. Assert only "
    "what any right fix must give. It is run after you answer, and you hear back only if it "
    "disagrees with you."
)


class HunterAnswer(BaseModel):
    reason: Text
    citations: list[Cited]
    extent: Annotated[
        Literal["whole", "part", "none"], BeforeValidator(lambda value: str(value).lower())
    ] = "whole"
    verdict: Verdict
    test: str = ""


@dataclass(frozen=True)
class Hunt:
    model: str
    answer: HunterAnswer
    citations: tuple[Citation, ...]
    traces: Sequence[Trace]
    reproduction: Reproduction | None


async def hunt(
    fleet: Fleet,
    code: Codebase,
    finding: Finding,
    copies: Sequence[Finding],
    change: str,
    rerun: Reproduction | None,
    sandbox: SandboxAccess,
) -> Hunt:
    model, tools = fleet.roster.verifier(0), Toolbox(code.view(), run=sandbox.run)
    reuse = Reuse.SYSTEM
    job = Job(
        label=Label("recheck", "", finding.id, charged_to=finding.lenses[0], reuse=reuse),
        model=model,
        system=prompt(__package__, "hunter", fleet.subject),
        shared=dossier(code, Topic.of([finding], change)).text,
        task=_task(finding, copies, change, rerun) + sandbox.instructions + fleet.language_note,
        answer=HunterAnswer,
        tools=tools,
        check=lambda answer: check_citations(code, answer.citations),
        follow_up=partial(surprise, tools),
    )
    answer = await fleet.ask(job)
    citations = check_citations(code, answer.citations)
    return Hunt(model.name, answer, citations, tools.traces, tools.best_reproduction)


def _task(
    finding: Finding, copies: Sequence[Finding], change: str, rerun: Reproduction | None
) -> str:
    place = finding.place
    parts = [f"# The confirmed defect\n{stated(finding.claim, place)}"]
    if not place.intact:
        fate = "is no longer in this file" if place.gone else "has since been edited"
        parts.append(f"The line that was cited {fate}. It read: {place.text.strip()}")
    if finding.status is Status.HALF_FIXED and (checks := finding.fix_checks):
        parts.append(f"After an earlier change, this was left: {one_line(checks[-1].reason)}")
    if copies:
        parts.append(f"Copies reported separately: {', '.join(each.where for each in copies[:40])}")
    if change:
        parts.append(f"# What has changed\n{change}")
    if rerun:
        parts.append(
            f"# Its reproduction, run again just now\n{rerun.program}\n"
            f"Result: {rerun.state}. {rerun.reason}\n{rerun.output}\n"
            "If this program no longer fits the code, or expects the wrong thing, give a mended "
            "one: the defect is closed only by a program that passes."
        )
    return "\n\n".join(parts)
