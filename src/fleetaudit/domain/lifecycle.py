"""A finding's life. `standing` alone decides a status, from the facts and the code at hand.

Everything else, SQL included, stores or shows its result.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from itertools import dropwhile
from typing import Any

from fleetaudit.domain.facts import Decision, FixCheck, Place
from fleetaudit.domain.findings import Finding, Standing
from fleetaudit.domain.policy import Tally, VotingRules, tally
from fleetaudit.domain.terms import Action, Dismissal, Due, News, Severity, Status

UNCHECKED = "its code has changed, and has not been checked since"
FIX_UNCHECKED = "it was fixed, but that has not been checked on the code as it is now"


def today() -> date:
    return datetime.now(UTC).date()


@dataclass(frozen=True)
class Observation:
    """What the code at hand says about a finding."""

    place: Place
    holding: Collection[str]
    """The ids of the votes and checks that were made on code like this."""
    audited: bool = True
    unknown: str = ""
    day: date = field(default_factory=lambda: today(), kw_only=True)


def standing(finding: Finding, seen: Observation, prior: Standing, rules: VotingRules) -> Standing:
    """`prior` is where it stood in the code from which this code came."""
    if prior.settled is Status.UNGROUNDED:
        result = Standing(status=prior.settled, settled=prior.settled, reason=prior.reason)
    else:
        result = _by_evidence(finding, seen, prior, rules)
    changes: dict[str, Any] = {"holding": tuple(sorted(seen.holding)), "unknown": seen.unknown}
    if decision := _decision(finding, seen.place, prior, seen.day):
        decide = _confirmed if decision.action is Action.CONFIRM else _dismissed
        changes |= decide(finding, seen.place, decision, result)
    weighed = (each for each in result.votes if finding.votes[each].question in rules.on_harm)
    return result.model_copy(update=changes | {"impact": next(weighed, "")})


def news(before: Standing, now: Standing) -> News | None:
    """What a person decided is no news to them."""
    if now.status is Status.FIXED:
        return News.FIXED if before.settled.is_open else None
    if not now.status.is_open or (now.decision and before.settled is not Status.FIXED):
        return None
    if before.settled is Status.FIXED or before.status is Status.DISMISSED:
        return News.REOPENED
    return None if before.settled.is_open else News.NEW


def lapses(place: Place, now: Standing) -> bool:
    """A bug outlives its line, since the fix is to be checked. What is no bug does not."""
    if now.status is Status.DISMISSED:
        return place.gone
    if place.intact or now.settled.is_or_was_a_bug:
        return False
    return place.gone or now.settled in (Status.NOTED, Status.REFUTED)


def covers_both_ends(finding: Finding) -> bool:
    """What is no bug at one place, or was fixed there, says nothing of another place."""
    why = finding.decision and finding.decision.why
    if finding.status is Status.DISMISSED and why:
        return not why.is_about_the_code
    return finding.status is not Status.REFUTED and finding.standing.settled is not Status.FIXED


def overruled_by(finding: Finding, why: Dismissal | None) -> tuple[str, ...]:
    """What a new decision replaces. One about another version of the code stays true of that."""

    def is_lasting(why: Dismissal | None) -> bool:
        return why is not None and not why.is_about_the_code

    replaced = [
        earlier.id
        for earlier in finding.decisions.values()
        if is_lasting(why)
        or (is_lasting(earlier.why) and why is None)
        or earlier.symbol_digest == finding.place.symbol_digest
    ]
    return (*replaced, *[finding.standing.check] * (finding.status is Status.FIXED))


def _by_evidence(
    finding: Finding, seen: Observation, prior: Standing, rules: VotingRules
) -> Standing:
    holding = set(seen.holding) - finding.set_aside
    checks = [
        check
        for check in finding.checks.values()
        if check.id in holding and check.status is not Status.DISMISSED
    ]
    overruled = {each for check in checks for each in check.overrules}
    votes = rules.counted(vote for vote in finding.votes.values() if vote.id in holding)
    counted = tuple(vote.id for vote in votes.values())
    result = _unvoted(finding, seen) or tally(rules, finding.claim.severity, votes)

    # Where judgements that hold disagree, the bug is open.
    if result.status is Status.CONFIRMED and overruled.isdisjoint(counted):
        checks = [each for each in checks if each.status.is_open]
    if checks := [each for each in checks if each.id not in overruled]:
        check = min(reversed(checks), key=lambda check: list(Status).index(check.status))
        return Standing(
            status=check.status,
            reason=check.reason,
            settled=check.status,
            votes=prior.votes or counted,
            check=check.id,
        )
    outdated = prior.check or not set(prior.votes) <= set(seen.holding)
    if prior.settled.is_or_was_a_bug and outdated and (result.ask or not votes):
        is_open = prior.settled.is_open
        return Standing(
            status=prior.settled if is_open else Status.UNVERIFIED,
            reason=UNCHECKED if is_open else FIX_UNCHECKED,
            settled=prior.settled,
            due=Due.FIX_CHECK,
            votes=prior.votes,
            check=prior.check,
        )
    return Standing(
        status=result.status,
        reason=result.reason,
        settled=prior.settled if result.ask and prior.settled.is_open else result.status,
        due=Due.VOTES if result.ask else Due.NOTHING,
        ask=result.ask,
        votes=counted,
    )


def _unvoted(finding: Finding, seen: Observation) -> Tally | None:
    """The result for a finding that is not put to the vote."""
    if finding.vote_requested or finding.votes:
        return None
    if finding.claim.severity is Severity.LOW:
        return Tally(Status.NOTED, "LOW findings are not voted on")
    return None if seen.audited else Tally(Status.NOTED, "its file is not audited")


def _decision(finding: Finding, place: Place, prior: Standing, day: date) -> Decision | None:
    """The one that fits this code best, and the latest of those that fit equally."""
    overruled = {each for decision in finding.decisions.values() for each in decision.overrules}
    live = [each for each in finding.decisions.values() if each.id not in overruled]
    live = [each for each in live if day <= (each.until or day)]
    later_versions = list(dropwhile(place.symbol_digest.__ne__, finding.versions))
    fits = (
        [each for each in live if each.symbol_digest == place.symbol_digest]
        or [each for each in live if each.why and not each.why.is_about_the_code]
        or [each for each in live if each.id == prior.decision]
        # What made a person dismiss it may be the very change that this code lacks.
        or [each for each in live if not (each.why and each.symbol_digest in later_versions)]
    )
    return next(reversed(fits), None)


def _confirmed(
    finding: Finding, place: Place, decision: Decision, evidence: Standing
) -> dict[str, Any]:
    """A person's word outranks the votes, and stands until a fix has been checked."""
    on_this_code = decision.symbol_digest == place.symbol_digest
    overrules = on_this_code and evidence.check in decision.overrules
    if evidence.settled in (Status.FIXED, Status.HALF_FIXED) and not overrules:
        return {"decision": decision.id}
    unchecked = evidence.due is Due.FIX_CHECK or not (on_this_code or evidence.status.is_open)
    return {
        "status": Status.CONFIRMED,
        "settled": Status.CONFIRMED,
        "reason": UNCHECKED if unchecked else decision.summary,
        "due": Due.FIX_CHECK if unchecked else Due.NOTHING,
        "ask": (),
        "decision": decision.id,
    }


def _dismissed(
    finding: Finding, place: Place, decision: Decision, evidence: Standing
) -> dict[str, Any]:
    """It lapses only when the code has changed and a verifier finds that its reason has too."""

    def reviews(checks: Collection[FixCheck]) -> list[FixCheck]:
        return [check for check in checks if check.dismissal == decision.id]

    due = Due.NOTHING
    can_lapse = decision.why is not None and decision.why.is_about_the_code
    if can_lapse and decision.symbol_digest != place.symbol_digest:
        every = reviews(finding.checks.values())
        of_this_code = [each for each in every if each.basis.symbol_digest == place.symbol_digest]
        on_the_way = reviews(finding.checks_up_to(evidence.check))
        if any(each.status.is_open for each in [*of_this_code, *on_the_way]):
            return {}
        due = Due.NOTHING if of_this_code else Due.REVIEW
    return {
        "status": Status.DISMISSED,
        "reason": decision.summary,
        "due": due,
        "ask": (),
        "decision": decision.id,
    }
