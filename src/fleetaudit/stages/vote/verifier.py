"""One blind vote. The audits of code, documents and claims all vote here."""

import json
import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from fleetaudit.codeindex.basis import basis_of
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.dossier import Topic, dossier
from fleetaudit.config.lenses import Question
from fleetaudit.domain.facts import Claim, Place, Trace, Vote
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Subject, Verdict
from fleetaudit.domain.text import digest, one_line
from fleetaudit.ledger.attempts import Work
from fleetaudit.llm.calls import Label, Reuse
from fleetaudit.llm.conversation import Job, prompt
from fleetaudit.llm.models import Model, Roster
from fleetaudit.llm.tools import Toolbox
from fleetaudit.sandbox.reproduce import SandboxAccess
from fleetaudit.snapshot.selection import states_intent
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.ground.grounding import check_citations
from fleetaudit.stages.vote import trial
from fleetaudit.stages.vote.answer import Opinion, RulingVote, VerifierAnswer

NO_PROGRAMS = SandboxAccess()
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Ballot(Work):
    about: str
    """The id of a finding or a statement."""
    question: Question
    model: Model


@dataclass(frozen=True)
class Motion:
    """What is voted on, as the verifier is shown it."""

    label: Label
    source: str
    text: str
    place: Place
    traces: Mapping[Place, tuple[Trace, ...]] = field(default_factory=dict)
    """What the source holds that a vote on each place may rest on, as if it had been looked up."""


def ballots(
    roster: Roster,
    questions: Sequence[Question],
    ask: Collection[str],
    about: str,
    *occasion: object,
) -> list[Ballot]:
    panel = ((question, roster.verifier(number)) for number, question in enumerate(questions))
    return [
        Ballot(
            digest("vote", about, *occasion, question.id, model.name),
            f"vote {question.id} · {about}",
            about,
            question,
            model,
        )
        for question, model in panel
        if question.id in ask
    ]


def motion_on(
    code: Codebase, finding: Finding, question: Question, others: Sequence[Finding] = ()
) -> Motion:
    """`others` are voted on in the same call."""
    place, reuse, by_function = finding.place, Reuse.SYSTEM | Reuse.SHARED, defaultdict(list)
    for each in (finding, *others):
        by_function[each.place.version].append(each)
    topics = map(Topic.of, by_function.values())
    shown = dossier(code, *topics, blanked=question.blank_comments)
    return Motion(
        Label("vote", question.id, finding.id, finding.round, finding.lenses[0], reuse),
        shown.text,
        f"# Claim\n{stated(finding.claim, place)}",
        place,
        shown.traces,
    )


@dataclass(frozen=True)
class Hearing:
    """A verifier's answer, and what it did on the way. It may hold several votes."""

    fleet: Fleet
    code: Codebase
    ballot: Ballot
    motion: Motion
    tools: Toolbox
    sandbox: SandboxAccess
    answer: VerifierAnswer

    def vote(self, opinion: Opinion, place: Place) -> Vote:
        """Raises BadAnswer if it cites a line that is not there."""
        code, question, model = self.code, self.ballot.question, self.ballot.model.name
        citations = check_citations(code, opinion.citations)
        log.info("%s says %s: %s", model, opinion.verdict, one_line(opinion.reason, 400))
        lines = [(each.file, each.line) for each in citations]
        traces = [*self.motion.traces.get(place, ()), *self.tools.traces]
        return Vote(
            question=question.id,
            model=model,
            citations=citations,
            cites_intent=any(states_intent(each.file) for each in citations),
            reproduction=self.sandbox.outcome(self.tools.best_reproduction),
            calibrated=self.fleet.calibrated,
            one_vendor=len(self.fleet.vendors) == 1,
            basis=basis_of(code, place, lines, traces, blanked=question.blank_comments),
            **self._asked_for(opinion),
        )

    def _asked_for(self, opinion: Opinion) -> dict[str, Any]:
        question, names = self.ballot.question, {"reason", "verdict"}
        if self.fleet.subject is Subject.DOCS:
            names |= {"harm", "reach"}
        if question.judges_harm:
            names |= {"harm", "reach", "silent", "breach", "caveat"}
        fields = opinion.model_dump(include=names)
        if question.judges_harm:
            fields["odds"] = opinion.odds if 1 < opinion.odds <= 100 else None  # or not in percent
            if opinion.caveat.grants_the_bug:
                fields["verdict"] = Verdict.STANDS
        if question.judges_intent and opinion.verdict is Verdict.STANDS:
            fields["description"] = opinion.description.strip()
        return fields


async def hear(
    fleet: Fleet, code: Codebase, ballot: Ballot, motion: Motion, sandbox: SandboxAccess
) -> Hearing:
    question, on_a_bug = ballot.question, fleet.subject is not Subject.CLAIMS
    tools = Toolbox(code.view(question.blank_comments), run=sandbox.run)
    job: Job[Any] = Job(
        label=motion.label,
        model=ballot.model,
        system=system_text(fleet.subject),
        shared=motion.source,
        task=f"# Question\n{question.brief()}{_duties(question)}{sandbox.instructions}"
        f"{fleet.language_note}\n\n{motion.text}",
        answer=VerifierAnswer if on_a_bug else RulingVote,
        tools=tools,
        check=lambda answer: check_citations(code, answer.citations),
        follow_up=partial(trial.surprise, tools) if sandbox.run else None,
    )
    answer = VerifierAnswer.model_construct(**vars(await fleet.ask(job)))
    return Hearing(fleet, code, ballot, motion, tools, sandbox, answer)


async def cast(
    fleet: Fleet,
    code: Codebase,
    ballot: Ballot,
    motion: Motion,
    sandbox: SandboxAccess = NO_PROGRAMS,
) -> Vote:
    hearing = await hear(fleet, code, ballot, motion, sandbox)
    return hearing.vote(hearing.answer, motion.place)


def _duties(question: Question) -> str:
    """They go with the question's role, so that a team's own wording of it keeps them."""
    duties = {"wording": question.judges_intent, "weighing": question.judges_harm}
    texts = (prompt(__package__, name) for name, has in duties.items() if has)
    return "".join(f"\n\n{text.strip()}" for text in texts)


def system_text(subject: Subject = Subject.CODE) -> str:
    return prompt(__package__, "verifier", subject)


def stated(claim: Claim, place: Place) -> str:
    """The claim as JSON, in which no text can pass for a part of the prompt."""
    fields = {"title": claim.title, "file": place.file, "line": place.line}
    return json.dumps(fields | {"description": claim.description}, ensure_ascii=False, indent=1)
