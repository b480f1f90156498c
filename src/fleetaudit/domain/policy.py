"""From votes to a status, or to the questions that can still change it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fleetaudit.domain.findings import Vote
from fleetaudit.domain.terms import Policy, Severity, Status


@dataclass(frozen=True)
class Tally:
    status: Status
    reason: str = ""
    ask: tuple[str, ...] = ()


def tally(
    policy: Policy, severity: Severity, questions: Sequence[str], votes: Mapping[str, Vote]
) -> Tally:
    """`votes` holds only votes that were cast: a missing one never counts for either side."""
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
        intended = objections[0].question == "correctness" and objections[0].cites_intent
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
    harmless = minor and [vote.question for vote in objections] == ["impact"]
    return _objected(Status.NOTED if harmless else Status.DISPUTED, objections)


def _objected(status: Status, objections: Sequence[Vote]) -> Tally:
    vote = next((vote for vote in objections if vote.citations), objections[0])
    return Tally(status, f"{vote.question} objects: {vote.reason}")
