"""Put the verifiers' questions to a finding, and to those that can share its calls."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from fleetaudit.app.run import Run
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.text import digest
from fleetaudit.orchestration.steps import Output, agent
from fleetaudit.sandbox.reproduce import SandboxAccess
from fleetaudit.schedule.agenda import Batch
from fleetaudit.stages.vote import deliberation, second_look, trial, verifier
from fleetaudit.stages.vote.deliberation import Deliberation
from fleetaudit.stages.vote.sandbox_access import access_to


@agent("vote")
async def vote(run: Run, work: Deliberation, batch: Batch) -> None:
    finding, sandbox = run.book[work.about], SandboxAccess()
    if work.question.reproduces:
        access = partial(access_to, run.reproducer(), run.code, how=trial.IN_THE_ANSWER)
        sandbox = await access(finding)
        # A finding for which a test can be written gets a call of its own.
        untestable = [it for it in work.others if not sandbox.run and await access(it) == sandbox]
        work = replace(work, others=tuple(untestable))
    motion = verifier.motion_on(run.code, finding, work.question, work.others)
    fleet = run.fleet.queued_at(batch.queue_position)
    run.record(*await deliberation.deliberate(fleet, run.code, work, finding, motion, sandbox))


async def vote_on(
    run: Run, batch: Batch, after: Sequence[object], finding: str
) -> list[Output[None]]:
    """Ask only the questions that can still change the result."""
    company, tried = _company(run, run.book[finding]), run.agenda.attempts.tried
    votes: list[Output[None]] = []
    left_out: set[str] = set()
    while groups := _ballots(run, company, left_out):
        tried.update(each.key for group in groups for each in group)  # or another shard asks too
        works = [_deliberation(run, *group) for group in groups]
        asked = (vote(run, each, batch, wait_for=votes or after) for each in works)
        votes = await asyncio.gather(*asked)
        # Those that got no vote out of a shared call are asked about alone.
        for work, group in zip(works, groups, strict=True):
            if work.others:
                run.agenda.attempts.succeed(work)
                left_out.update(each.key for each in group)
                tried.difference_update(each.key for each in group)
    return votes


def _company(run: Run, finding: Finding) -> list[Finding]:
    """Empty if another finding has taken it along."""
    agenda = run.agenda
    if not agenda.ballots(finding):
        return []
    waiting = (each for each in run.book if each.standing.ask and each is not finding)
    akin = (each for each in waiting if deliberation.go_together(finding, each))
    due = (each for each in akin if agenda.is_in_scope(each) and agenda.ballots(each))
    return [finding, *islice(due, deliberation.MOST_TOGETHER - 1)]


def _ballots(
    run: Run, company: Sequence[Finding], alone: Collection[str]
) -> list[list[verifier.Ballot]]:
    """In groups, of which each is one call."""
    groups = defaultdict(list)
    for finding in company:
        for ballot in run.agenda.ballots(finding):
            groups[ballot.key if ballot.key in alone else ballot.question.id].append(ballot)
    return list(groups.values())


def _deliberation(run: Run, first: verifier.Ballot, *others: verifier.Ballot) -> Deliberation:
    agenda, lows = run.agenda, list[Finding]()
    if first.question.judges_harm:
        beside = second_look.due_beside(run.code, run.book, run.book[first.about])
        free = (each for each in beside if f"look {each.id}" not in agenda.attempts.tried)
        due = (each for each in free if agenda.can_work_on(each) and agenda.is_in_scope(each))
        lows += islice(due, second_look.MOST_IN_A_CALL)
        agenda.attempts.tried.update(f"look {each.id}" for each in lows)
    findings = tuple(run.book[each.about] for each in others)
    if others:  # its failure may be the fault of any of them
        first = replace(first, key=digest(first.key, *(each.key for each in others)))
    return Deliberation(**vars(first), others=findings, lows=tuple(lows))
