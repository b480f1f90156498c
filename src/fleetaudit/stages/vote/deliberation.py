"""One question, put in one call about a finding and those that lie near it or share its mistake."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.config.lenses import Question
from fleetaudit.domain.facts import Claim, Vote
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.reproduction import ReproState
from fleetaudit.domain.terms import Severity
from fleetaudit.ledger import events as ev
from fleetaudit.llm.conversation import BadAnswer
from fleetaudit.sandbox.reproduce import SandboxAccess
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.vote import second_look, verifier
from fleetaudit.stages.vote.verifier import Ballot, Motion

MOST_TOGETHER = 5
OTHER_CLAIMS = (
    "# Other claims\nThese concern code near that of the claim above, or the same mistake "
    "elsewhere. Answer the same question about each in `others`, under its id, as fully as for the "
    "first. Judge each on its own code: one may be false, guarded or harmless where another is not."
)


@dataclass(frozen=True, eq=False)
class Deliberation(Ballot):
    others: tuple[Finding, ...] = ()
    """Each gets a vote of its own. One that the answer leaves out is still due."""
    lows: tuple[Finding, ...] = ()


def go_together(a: Finding, b: Finding) -> bool:
    one_function = a.place.symbol and a.place.version[:2] == b.place.version[:2]
    # Later rounds bring many mild findings, of which few repay a call of their own.
    gleaned = all(it.round > 1 and it.claim.severity is not Severity.HIGH for it in (a, b))
    return a.family == b.family or bool(one_function) or (gleaned and a.shard == b.shard)


async def deliberate(
    fleet: Fleet,
    code: Codebase,
    work: Deliberation,
    finding: Finding,
    motion: Motion,
    sandbox: SandboxAccess,
) -> list[ev.Event]:
    question, lows = work.question, {each.id: each.claim for each in work.lows}
    others = {each.id: each for each in work.others}
    text = motion.text + _evidence(code, finding, question)
    text += _other_claims(code, [*others.values()], question) + second_look.section(lows)
    hearing = await verifier.hear(fleet, code, work, replace(motion, text=text), sandbox)
    vote = hearing.vote(hearing.answer, finding.place)
    vote = vote.model_copy(update={"looked_at": tuple(lows)})
    events: list[ev.Event] = [ev.Voted(finding=finding.id, vote=vote), *_reweighing(finding, vote)]
    for opinion in hearing.answer.others:
        if other := others.pop(opinion.id, None):
            with suppress(BadAnswer):
                events.append(ev.Voted(finding=other.id, vote=hearing.vote(opinion, other.place)))
    return [*events, *(second_look.raising(low) for low in lows if low in hearing.answer.raised)]


def _reweighing(finding: Finding, vote: Vote) -> list[ev.Event]:
    """A vote that called the harm unreal is cast again once a test has shown it."""
    shown = vote.reproduction and vote.reproduction.state is ReproState.reproduced
    if shown and (impact := finding.impact) and impact.doubts_the_facts:
        return [ev.VoteRequested(finding=finding.id, set_aside=(impact.id,))]
    return []


def _evidence(code: Codebase, finding: Finding, question: Question) -> str:
    """What bears on the harm, and is nobody's vote."""
    if not question.judges_harm:
        return ""
    parts = [
        f"It was also reported as: {_row(each.claim.file, each.claim.line, each.claim)}"
        for each in finding.other_reports[-3:]
        if not code.hides(each.claim.file)
    ]
    if finding.reproduced and (shown := finding.reproduction):
        run = {"test": shown.program[:3000], "result": f"{shown.reason}\n{shown.output}"[:1500]}
        parts.append(
            "This test was run on the real code, and showed the defect: "
            + json.dumps(run, ensure_ascii=False)
        )
    return "".join(f"\n{part}" for part in parts)


def _other_claims(code: Codebase, others: Sequence[Finding], question: Question) -> str:
    if not others:
        return ""
    rows = [
        f"{each.id}: {_row(each.place.file, each.place.line, each.claim)}"
        + _evidence(code, each, question)
        for each in others
    ]
    return "\n".join([f"\n\n{OTHER_CLAIMS}", *rows])


def _row(file: str, line: int, claim: Claim) -> str:
    fields = {"title": claim.title, "file": file, "line": line, "description": claim.description}
    return json.dumps(fields, ensure_ascii=False)
