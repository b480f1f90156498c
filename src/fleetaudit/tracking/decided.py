"""What a person's decision changes on each branch."""

from collections.abc import Iterable
from datetime import UTC, datetime

from fleetaudit.domain import lifecycle
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.lifecycle import Observation
from fleetaudit.domain.policy import VotingRules
from fleetaudit.domain.terms import Status
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.ledger.workspace import new_run_id


def after_decisions(
    book: FindingBook, findings: Iterable[Finding], rules: VotingRules
) -> list[ev.Entry]:
    """Gives the new statuses, which `book` has taken in. No branch's code needs to be looked at."""
    entries, run = [], new_run_id()
    for finding in (each for each in findings if each.decisions or each.standing.decision):
        for branch, (place, prior) in list(finding.on_branch.items()):
            seen = Observation(
                place, prior.holding, prior.settled is not Status.NOTED, prior.unknown
            )
            if (now := lifecycle.standing(finding, seen, prior, rules)).decision != prior.decision:
                restated = ev.StatusSet.of(finding.id, now, prior)
                entries.append(ev.Entry(datetime.now(UTC), run, branch, restated))
                book.apply(entries[-1])
    return entries
