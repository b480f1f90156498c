"""A finding: its facts, and where it stands in each version of the code that has been seen."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from fleetaudit.domain import ranking
from fleetaudit.domain.facts import Claim, Decision, FixCheck, OtherReport, Place, Record, Vote
from fleetaudit.domain.patches import Patch, PatchState
from fleetaudit.domain.reproduction import Reproduction, ReproState
from fleetaudit.domain.terms import Due, News, Status


class Standing(Record):
    """What `lifecycle.standing` makes of a finding in some code. Facts are named by their ids."""

    status: Status = Status.UNVERIFIED
    reason: str = ""
    settled: Status = Status.UNVERIFIED
    """The last status that was established, whatever has been dismissed or changed since."""
    due: Due = Due.NOTHING
    ask: tuple[str, ...] = ()
    """The questions that are still to be voted on."""
    votes: tuple[str, ...] = ()
    impact: str = ""
    """The vote that weighed the harm."""
    check: str = ""
    decision: str = ""
    holding: tuple[str, ...] = ()
    """The votes and checks that were made on code like this."""
    unknown: str = ""
    """Why its code cannot be seen, if it cannot."""
    patch: str = ""
    patch_is_stale: bool = False


class Sighting(NamedTuple):
    place: Place
    standing: Standing


class StatusChange(NamedTuple):
    at: datetime
    run: str
    branch: str
    status: Status
    reason: str
    news: News | None


@dataclass
class Finding:
    id: str
    claim: Claim
    origin: Place
    family: str
    round: int
    shard: str
    lenses: list[str]
    finder: str
    author: str | None
    cause: str = ""
    """The diff that was being swept for regressions when it was reported."""
    votes: dict[str, Vote] = field(default_factory=dict)
    checks: dict[str, FixCheck] = field(default_factory=dict)
    decisions: dict[str, Decision] = field(default_factory=dict)
    patches: dict[str, Patch] = field(default_factory=dict)
    set_aside: set[str] = field(default_factory=set)
    """Votes that are to be cast again, and fix checks that a finder has contradicted."""
    vote_requested: bool = False
    late_test: Reproduction | None = None
    other_reports: list[OtherReport] = field(default_factory=list)

    on_branch: dict[str, Sighting] = field(default_factory=dict)
    in_version: dict[tuple[str, str, str], Sighting] = field(default_factory=dict)
    versions: list[str] = field(default_factory=list)
    """The digests of its symbol, in the order in which they were first seen."""
    history: list[StatusChange] = field(default_factory=list)
    here: Sighting | None = None
    """In the code at hand. None if that does not have it."""

    @property
    def place(self) -> Place:
        return self.here.place if self.here else self.origin

    @property
    def standing(self) -> Standing:
        return self.here.standing if self.here else Standing()

    @property
    def status(self) -> Status:
        return self.standing.status

    @property
    def reason(self) -> str:
        return self.standing.reason

    @property
    def decision(self) -> Decision | None:
        return self.decisions.get(self.standing.decision)

    @property
    def patch(self) -> Patch | None:
        """That of an open bug, with the state that it has in the code at hand."""
        patch = self.patches.get(self.standing.patch)
        if patch and self.standing.patch_is_stale:
            reason = (
                "The code under it has changed, or one of its places is no longer a bug. "
                "If you have applied it, `fleetaudit reverify` closes the bug."
            )
            return patch.model_copy(update={"state": PatchState.STALE, "reason": reason})
        return patch

    @property
    def impact(self) -> Vote | None:
        return self.votes.get(self.standing.impact)

    @property
    def counted(self) -> list[Vote]:
        return [self.votes[each] for each in self.standing.votes]

    @property
    def judgements(self) -> list[Vote | FixCheck]:
        return [*self.votes.values(), *self.checks.values()]

    @property
    def fix_checks(self) -> list[FixCheck]:
        return self.checks_up_to(self.standing.check)

    def checks_up_to(self, check_id: str) -> list[FixCheck]:
        """That check and those that led to it, the oldest first."""
        chain = []
        while check := self.checks.get(check_id):
            chain.append(check)
            check_id = check.previous
        return chain[::-1]

    @property
    def awaits_reproduction(self) -> bool:
        check = self.checks.get(self.standing.check)
        return self.status.is_open and check is not None and check.awaits_reproduction

    @property
    def ever_confirmed(self) -> bool:
        return any(change.status.is_open for change in self.history)

    @property
    def reproduction(self) -> Reproduction | None:
        """The latest program that showed the bug, or else the latest attempt."""
        voted = [vote.reproduction for vote in self.counted]
        checked = [check.reproduction for check in self.fix_checks]
        tried = list(filter(None, [*voted, self.late_test, *checked]))
        shown = [each for each in tried if each.state is ReproState.reproduced]
        return next(reversed(shown or tried), None)

    @property
    def reproduced(self) -> bool:
        return self.reproduction is not None and self.reproduction.state is ReproState.reproduced

    @property
    def lacks_test(self) -> bool:
        """An open bug that is only reasoned, and for which no runner's test was ever asked."""
        tried = any(vote.reproduction and vote.reproduction.path for vote in self.counted)
        return self.status.is_open and not (self.reproduced or self.late_test or tried)

    @property
    def refuted_by_doubt(self) -> bool:
        cited = any(vote.objects and vote.citations for vote in self.counted)
        return self.status is Status.REFUTED and not cited

    @property
    def where(self) -> str:
        return f"{self.place.file}:{self.place.line}"

    def rank(self) -> tuple[int, ranking.Urgency, bool, str]:
        """Sorts the most pressing first."""
        group = 0 if self.status.is_open else list(Status).index(self.status)
        urgency = ranking.urgency(self.claim.severity, self.impact)
        return group, urgency, not self.reproduced, self.id

    @property
    def why_ranked(self) -> str:
        """One plain sentence with no model's text in it. Empty unless it is an open bug."""
        return ranking.explained(self.claim.severity, self.impact) if self.status.is_open else ""


def by_family(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Groups in the order of their first members, so that a list can show each family once."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.family, []).append(finding)
    return list(groups.values())
