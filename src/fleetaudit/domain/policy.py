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
    reproducing: tuple[str, ...] = ()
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
    policy, questions = rules.policy, rules.questions
    opening, closing = questions[:2], questions[2:]
    if missing := [question for question in opening if question not in votes]:
        return Tally(Status.UNVERIFIED, ask=tuple(missing))
    objections = [votes[question] for question in opening if votes[question].objects]
    if len(objections) == len(opening):
        return _objected(Status.REFUTED, objections)

    minor = severity is not Severity.HIGH
    if policy is Policy.MAJORITY and not objections:
        return Tally(Status.CONFIRMED)
    if policy is Policy.ESCALATE and objections:
        intended = objections[0].question in rules.on_intent and objections[0].cites_intent
        return _objected(Status.REFUTED if minor and intended else Status.DISPUTED, objections)

    if missing := [question for question in closing if question not in votes]:
        return Tally(Status.UNVERIFIED, ask=tuple(missing))
    objections += [votes[question] for question in closing if votes[question].objects]
    if policy is Policy.MAJORITY:
        lead = len(questions) - 2 * len(objections)
        status = Status.CONFIRMED if lead > 0 else Status.REFUTED if lead else Status.DISPUTED
        return _objected(status, objections)
    if not objections:
        return Tally(Status.CONFIRMED)
    harmless = minor and all(vote.question in rules.on_harm for vote in objections)
    return _objected(Status.NOTED if harmless else Status.DISPUTED, objections)


def _objected(status: Status, objections: Sequence[Vote]) -> Tally:
    vote = next((vote for vote in objections if vote.citations), objections[0])
    return Tally(status, f"{vote.question} objects: {vote.reason}")
