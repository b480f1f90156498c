"""A finder's LOW gets a second look, in a call that is made anyway."""

import json
from collections.abc import Mapping

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.domain.facts import Claim
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Severity, Status
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.llm.conversation import prompt

MOST_IN_A_CALL = 12


def due_beside(code: Codebase, book: FindingBook, finding: Finding) -> list[Finding]:
    """The LOW findings that no vote has looked at: its shard's, then those with no vote to come."""

    def shard_of(each: Finding) -> str:
        shard = code.shard_at(each.place.file, each.place.line)
        return shard.id if shard else each.place.file

    own = shard_of(finding)
    voting = {shard_of(each) for each in book if each.standing.ask} - {own}
    seen = {low for each in book for vote in each.votes.values() for low in vote.looked_at}
    lows = (each for each in book if is_unvoted_low(each) and each.id not in seen)
    due = (each for each in lows if shard_of(each) not in voting)
    return sorted(due, key=lambda each: (shard_of(each) != own, each.place.file, each.place.line))


def is_unvoted_low(finding: Finding) -> bool:
    low = finding.claim.severity is Severity.LOW and finding.status is Status.NOTED
    return low and not finding.votes


def section(claims: Mapping[str, Claim]) -> str:
    """To end a task with. `claims` are by the ids that the answer is to use."""
    rows = (
        {"id": name, "title": claim.title, "file": claim.file, "line": claim.evidence[:200]}
        | {"description": claim.description[:700]}
        for name, claim in claims.items()
    )
    listed = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    return listed and f"\n\n{prompt(__package__, 'second_look')}{listed}"


def raising(finding: str) -> ev.VoteRequested:
    return ev.VoteRequested(finding=finding, severity=Severity.MED)
