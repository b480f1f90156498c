"""Everything that the ledger stores. An event's class name is its `kind` in SQL.

These shapes are the ledger's format: a field without a default, or a new name, needs a migration.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from fleetaudit.domain.claims import GateRun, Judged, Ruling, Statement
from fleetaudit.domain.facts import (
    CitedNumber,
    Claim,
    Decision,
    FixCheck,
    OtherReport,
    Place,
    Record,
    Trace,
    Vote,
    new_id,
)
from fleetaudit.domain.findings import Standing
from fleetaudit.domain.lifecycle import news
from fleetaudit.domain.patches import Evidence, Patch, Proposal
from fleetaudit.domain.policy import VotingRules
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.domain.terms import News, Outcome, Severity


class Event(Record):
    pass


@dataclass(frozen=True)
class Entry:
    at: datetime
    run: str
    branch: str
    event: Event
    id: str = field(default_factory=new_id)


class RunStarted(Event):
    command: str
    snapshot: str
    commit: str | None
    finder: str
    verifiers: tuple[str, ...]
    vendors: tuple[str, ...] = ()
    policy: str
    budget: float
    replay: bool = False
    calibrated: bool = True
    """False if the verifiers' interview was switched off."""
    since: str | None = None
    base: str | None = None
    """The commit that `since` led to."""
    around: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    rules: VotingRules | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    """The flags with which `run` goes on from here."""
    fingerprint: str = ""
    findings: tuple[str, ...] = ()
    """The only ones that it was to check, if any."""
    layout: str = ""
    """The id of the entry that says how its shards were cut."""


class ShardCoverage(Record):
    name: str
    area: str
    files: tuple[str, ...]
    lines: int
    state: str
    """unread, waived, wet, dry, or restless: still wet after its last free round."""
    lines_read: int
    """Of an unread shard, those that were read before it last changed."""
    lenses_read: tuple[str, ...]
    lenses_left: tuple[str, ...]


class Problem(Record):
    """Work that failed. It is blocked once it has failed in three runs."""

    key: str
    work: str
    reason: str
    blocked: bool = False


class DryRun(Record):
    at: datetime
    snapshot: str


class RunFinished(Event):
    outcome: Outcome
    reason: str
    cut_short: bool
    """Money or time ran out with code unread or findings unvoted."""
    interrupted: bool
    """Conversations may have been left half way, so their turns are kept for the next run."""
    shards: tuple[ShardCoverage, ...]
    skips: tuple[tuple[str, str], ...]
    problems: tuple[Problem, ...]
    new_bugs: tuple[str, ...] | None = None
    """Under --since, the findings whose cited line the change brought in."""
    numbers: tuple[CitedNumber, ...] = ()
    remarks: tuple[str, ...] = ()
    not_read: str = ""
    """Under --since, a sentence on the changed files that no finder read."""
    waived: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    """Bugs that were confirmed once, and whose status the run could not settle."""
    last_dry: DryRun | None = None
    last_read: str = ""
    """The latest snapshot in which no shard had changed since its reading."""


class RoundFinished(Event):
    round: int
    axis: str
    readings: int
    wet_shards: int


class Called(Event):
    role: str
    model: str
    work: str
    round: int
    lens: str = ""
    input_tokens: int = 0
    cached_tokens: int = 0
    written_tokens: int = 0
    output_tokens: int = 0
    thinking_tokens: int = 0
    """The part of the output that was thinking."""
    effort: str = ""
    flex: bool = False
    cost: float | None = None
    charge: float | None = None
    """What it took from the budget. A model with no price has this too."""
    opening: bool = False
    """It began a conversation."""
    prompt_bytes: int = 0
    answer_bytes: int = 0
    """Without the thinking, which not every vendor counts apart."""
    seconds: float
    error: str = ""


class TurnKept(Event):
    """A paid reply in the middle of a conversation, for a run that resumes it."""

    request: str
    message: dict[str, Any]


class LayoutStored(Event):
    layout: dict[str, Any]


class Area(Record):
    name: str
    paths: tuple[str, ...]
    invariants: tuple[str, ...]


class AreasNamed(Event):
    areas: tuple[Area, ...]
    files: int


class LensesInvented(Event):
    round: int
    lenses: tuple[dict[str, Any], ...]


class SiblingHunt(Record):
    finding: str
    pattern: str
    shards: tuple[str, ...]


class SiblingsScheduled(Event):
    round: int
    hunts: tuple[SiblingHunt, ...]
    families: tuple[str, ...]
    """Every family that has now had its turn, with or without a hunt."""


class Read(Event):
    key: str
    snapshot: str
    shard: str
    shard_digest: str
    round: int
    lens: str
    scheduled: bool = False
    model: str
    wording: str = ""
    traces: tuple[Trace, ...] = ()
    claims: tuple[Claim, ...]
    sibling_of: str = ""
    change: str = ""
    """The diff that was swept for regressions, if that led to a claim."""
    numbers: tuple[CitedNumber, ...] = ()


class Deepened(Event):
    """A confirmed bug keeps its shard wet until this round has been read."""

    shard: str
    shard_digest: str = ""
    through: int


class WorkFailed(Event):
    key: str
    work: str
    reason: str
    lasting: bool
    """The answer was at fault, not the provider's availability."""
    max_output_tokens: int = 0
    manner: str = ""
    """The settings for effort and fallback."""


class Waived(Event):
    key: str
    by: str
    note: str = ""


class Found(Event):
    finding: str
    candidate: str
    claim: Claim
    place: Place
    family: str
    round: int
    shard: str
    lens: str
    finder: str
    author: str | None = None
    cause: str = ""
    ungrounded: str = ""
    """Why its quote is not where it says, if it is not."""


class Merged(Event):
    finding: str
    candidate: str
    severity: Severity
    lens: str
    contradicts: str = ""
    """The check that had called it fixed."""
    adds: OtherReport | None = None


class Placed(Event):
    """Where a finding lies on this branch. No place means that its code is not there."""

    finding: str
    place: Place | None


class VoteRequested(Event):
    finding: str
    set_aside: tuple[str, ...] = ()
    """The votes that are to be cast again."""
    severity: Severity | None = None
    """What a second look raised it to."""


class Voted(Event):
    finding: str
    vote: Vote


class StatusSet(Event, Standing):
    """What the state machine gave for this branch's code. It is a result, and not a fact."""

    finding: str
    news: News | None = None

    @classmethod
    def of(cls, finding: str, now: Standing, before: Standing) -> "StatusSet":
        return cls(finding=finding, news=news(before, now), **vars(now))

    @property
    def standing(self) -> Standing:
        return Standing(**vars(self))


class FixChecked(Event):
    finding: str
    check: FixCheck


class LateTested(Event):
    """What came of asking for a test once the project's runner worked."""

    finding: str
    reproduction: Reproduction


class PatchProposed(Event):
    key: str
    proposal: Proposal


class PatchChecked(Event):
    key: str
    evidence: Evidence
    held_back: Reproduction | None = None
    """The hunter's test that failed. The writer never sees it."""


class Patched(Event):
    """A patch for a family is stored once for each member."""

    finding: str
    patch: Patch


class Decided(Event):
    finding: str
    decision: Decision


class Interviewed(Event):
    model: str
    wording: str
    passed: bool
    caught: int
    false_claims: int
    upheld: int
    true_claims: int
    unanswered: int = 0


class InterviewAnswered(Event):
    key: str
    model: str
    right: bool | None
    """None if the answer was unusable."""


class TextSplit(Event):
    key: str
    statements: tuple[Statement, ...]


class Ruled(Event):
    key: str
    ruling: Ruling


class RulingVoted(Event):
    ruling: str
    vote: Vote


class ClaimsChecked(Event):
    snapshot: str
    split: bool = False
    """The report and the specification were split, so that the lists are whole."""
    claims: tuple[Judged, ...] = ()
    requirements: tuple[Judged, ...] = ()
    gates: tuple[GateRun, ...] = ()
    uncommitted: dict[str, str] | None = None
    strict: bool = False
    must_be_committed: bool = False


class SignedOff(Event):
    by: str
    note: str
    snapshot: str
    commit: str | None
    outcome: Outcome
    open_bugs: tuple[str, ...]
    disputed: tuple[str, ...]
    needs_a_real_run: tuple[str, ...]
    waived: tuple[str, ...] = ()
