"""How pressing a bug is, and the sentence that says why."""

from typing import NamedTuple

from fleetaudit.domain.facts import Vote
from fleetaudit.domain.terms import Harm, Reach, Severity

CLEAR_ODDS = 75
"""Below this, a bug goes after all those whose fix is clearly wanted."""


class Urgency(NamedTuple):
    """The least is the most pressing."""

    borderline: bool
    cost: int
    severity: int
    odds: int
    shows_at_once: bool


def urgency(severity: Severity, impact: Vote | None) -> Urgency:
    if not impact or not impact.harm:
        if severity is Severity.LOW:  # after the mildest bug that a verifier has weighed
            return Urgency(True, 1 - Harm.NONE.weight - Reach.FEW.weight, 0, 0, True)
        return Urgency(False, -severity.weight, -severity.weight, -CLEAR_ODDS, True)
    odds = CLEAR_ODDS if impact.odds is None else impact.odds
    borderline = impact.remote or (odds < CLEAR_ODDS and not impact.breach)
    # Whoever wants to use a hole in access control can, however few meet it by chance.
    reach = Reach.MANY if impact.breach else impact.reach
    cost = impact.harm.weight + reach.weight
    return Urgency(borderline, -cost, -severity.weight, -odds, not impact.silent)


def explained(severity: Severity, impact: Vote | None) -> str:
    if not impact or not impact.harm:
        return f"It ranks by the finder's {severity} rating, since no verifier weighed its harm."
    harm = "no harm" if impact.harm is Harm.NONE else f"{impact.harm} harm"
    if impact.breach:
        what = f"is a security hole that does {harm}"
    else:
        what = f"does {harm} to {impact.reach} users" + " without a sign" * impact.silent
    if not urgency(severity, impact).borderline:
        return f"It {what}."
    return f"It {what}, but ranks lower because {impact.caveat.meaning}."
