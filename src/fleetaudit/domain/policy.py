"""From votes to a status, or to the questions that can still change it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fleetaudit.domain.facts import Record, Vote
from fleetaudit.domain.terms import Policy, Severity, Status


class VotingRules(Record):
    policy: Policy
    questions: tuple[str, ...]
    """In the order in which they are asked."""
    on_intent: tuple[str, ...] = ()
    on_harm: tuple[str, ...] = ()
    barred: tuple[str, ...] = ()
    """The models that failed their interview."""

    def counted(self, holding: Iterable[Vote]) -> dict[str, Vote]:
        """One vote for each question: the earliest, so that a later one cannot flip a status."""
        first = {vote.question: vote for vote in [*holding][::-1] if vote.model not in self.barred}
        return {question: first[question] for question in self.questions if question in first}


@dataclass(frozen=True)
class Tally:
    status: Status
    reason: str = ""
    ask: tuple[str, ...] = ()


def tally(rules: VotingRules, severity: Severity, votes: Mapping[str, Vote]) -> Tally:
    """`votes` holds only votes that were cast: a missing one never counts for either side."""
    if rules.policy is Policy.MAJORITY:
        return _by_majority(rules.questions, votes)
    return _by_escalation(rules, votes, minor=severity is not Severity.HIGH)


def _by_majority(questions: Sequence[str], votes: Mapping[str, Vote]) -> Tally:
    opening = questions[:2]
    if due := _due(votes, opening):
        return due
    if not (objections := _objections(votes, opening)):
        return Tally(Status.CONFIRMED)
    if len(objections) == len(opening):
        return _objected(Status.REFUTED, objections)
    objections = _objections(votes, questions)
    lead = len(questions) - 2 * len(objections)
    status = Status.CONFIRMED if lead > 0 else Status.REFUTED if lead else Status.DISPUTED
    return _due(votes, questions) or _objected(status, objections)


def _by_escalation(rules: VotingRules, votes: Mapping[str, Vote], *, minor: bool) -> Tally:
    """A minor finding is weighed before it is reproduced, since that may save the dearest vote."""
    questions, opening = rules.questions, rules.questions[:2]
    if doubts := _objections(votes, opening):
        intended = doubts[0].question in rules.on_intent and doubts[0].cites_intent
        if len(doubts) == len(opening) or (minor and intended):
            return _objected(Status.REFUTED, doubts)
        return _due(votes, opening) or _objected(Status.DISPUTED, doubts)
    objections = _objections(votes, questions)
    if any(not minor or vote.question not in rules.on_harm for vote in objections):
        return _objected(Status.DISPUTED, objections)
    if not (minor and rules.on_harm):
        return _due(votes, opening, questions) or Tally(Status.CONFIRMED)

    if due := _due(votes, opening[:1], rules.on_harm):
        return due
    if objections:
        needs_a_test = all(vote.doubts_the_facts for vote in objections)
        return _due(votes, opening if needs_a_test else ()) or _objected(Status.NOTED, objections)
    for vote in (votes[question] for question in rules.on_harm):
        if vote.remote:
            return Tally(Status.NOTED, f"true but remote, as {vote.caveat.meaning}: {vote.reason}")
    return _due(votes, questions) or Tally(Status.CONFIRMED)


def _due(votes: Mapping[str, Vote], *steps: Sequence[str]) -> Tally | None:
    """Asks for what is missing from the first step that lacks a vote."""
    for step in steps:
        if missing := tuple(question for question in step if question not in votes):
            return Tally(Status.UNVERIFIED, ask=missing)
    return None


def _objections(votes: Mapping[str, Vote], questions: Sequence[str]) -> list[Vote]:
    return [votes[each] for each in questions if each in votes and votes[each].objects]


def _objected(status: Status, objections: Sequence[Vote]) -> Tally:
    vote = next((vote for vote in objections if vote.citations), objections[0])
    return Tally(status, f"{vote.question} objects: {vote.reason}")
