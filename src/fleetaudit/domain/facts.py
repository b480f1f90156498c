"""The facts that are recorded about a finding. Each is about content, and none about a branch."""

import uuid
from datetime import date

from pydantic import BaseModel, ConfigDict, Field

from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.domain.terms import (
    Action,
    Caveat,
    Dismissal,
    Harm,
    Reach,
    Severity,
    Status,
    Verdict,
)

FAIR_ODDS = 55
"""Below this chance that its fix would be taken, a bug is remote."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


def new_id() -> str:
    """Unique across machines."""
    return uuid.uuid4().hex


class Fact(Record):
    id: str = Field(default_factory=new_id)


class Claim(Record):
    """What a finder reported, before anything was checked."""

    severity: Severity
    title: str
    file: str
    line: int
    description: str
    evidence: str
    pattern: str = ""


class OtherReport(Record):
    """A duplicate that adds something: it is from the defect's other end, or shows worse harm."""

    claim: Claim
    worse: bool = False

    @property
    def where(self) -> str:
        return f"{self.claim.file}:{self.claim.line}"


class Place(Record):
    """Where a finding lies in one snapshot."""

    snapshot: str
    file: str
    line: int
    text: str
    """The cited line as it stood when the finding was made, by which it is followed."""
    symbol: str = ""
    symbol_digest: str = ""
    occurrence: int = 0
    """Tells identical lines of one symbol apart."""
    intact: bool = True
    """False once the cited line has been edited away; `line` is then the nearest match."""
    gone: bool = False
    shape: str = ""
    """A digest of the symbol that neither a formatter nor a new name changes."""
    commit: str = ""

    @property
    def version(self) -> tuple[str, str, str]:
        return self.file, self.symbol, self.symbol_digest


class Citation(Record):
    file: str
    line: int
    quote: str

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"


class CitedNumber(Record):
    """A number in a document, and the lines that support it: none if they are out of reach."""

    stated: Citation
    source: tuple[Citation, ...]
    reason: str


class Trace(Record):
    """One tool call and a digest of its result, to be replayed on a later snapshot."""

    tool: str
    arguments: str
    result: str
    anchor: str = ""
    """The first line that a read returned, by which it is found again after a shift."""


class Basis(Record):
    """The code that a judgement rests on. When it changes, the judgement is made again."""

    snapshot: str
    symbol_digest: str
    callers: str = ""
    cited: tuple[tuple[str, str, str], ...] = ()
    """The file, the line's text, and a digest of the code around it."""
    traces: tuple[Trace, ...] = ()
    blanked: bool = False
    not_checked_out: str = ""
    """A digest of the paths that the checkout lacked."""


class Vote(Fact):
    question: str
    model: str
    verdict: Verdict
    reason: str
    citations: tuple[Citation, ...] = ()
    cites_intent: bool = False
    """A test or a document is among the citations."""
    harm: Harm | None = None
    reach: Reach = Reach.SOME
    silent: bool = False
    """Nothing tells the user that it has happened."""
    breach: bool = False
    """It lets someone see or do what they may not."""
    caveat: Caveat = Caveat.NONE
    odds: int | None = None
    """In percent, that the maintainers would take a fix."""
    description: str = ""
    """The defect, as this verifier established it."""
    looked_at: tuple[str, ...] = ()
    """The LOW findings that got their second look in the same call."""
    reproduction: Reproduction | None = None
    calibrated: bool = False
    one_vendor: bool = False
    """The finder and all of the verifiers came from one vendor."""
    basis: Basis

    @property
    def objects(self) -> bool:
        return self.verdict is Verdict.REFUTED

    @property
    def remote(self) -> bool:
        """The true bug is not worth a fix. An attacker does not wait for a coincidence."""
        is_unwanted = not self.objects and self.odds is not None and self.odds < FAIR_ODDS
        return not self.breach and (self.caveat.grants_the_bug or is_unwanted)

    @property
    def doubts_the_facts(self) -> bool:
        """Of a vote on harm: a reproduction could prove its objection wrong."""
        return self.objects and self.caveat is not Caveat.NO_BUG


class Decision(Fact):
    action: Action
    why: Dismissal | None = None
    by: str
    note: str = ""
    symbol_digest: str
    snapshot: str = ""
    overrules: tuple[str, ...] = ()
    """The earlier decisions, and the fix check, that it takes the place of."""
    until: date | None = None
    """The last day, in UTC, of a dismissal."""
    file: str = ""
    """Where it lies in the repository, if it is not in the ledger."""

    @property
    def summary(self) -> str:
        what = f"dismissed as {self.why}" if self.action is Action.DISMISS else "confirmed"
        what += f" until {self.until}" if self.until else ""
        return (
            f"{what} by {self.by}"
            + (self.file and f" in {self.file}")
            + (self.note and f": {self.note}")
        )


class FixCheck(Fact):
    """A look at a finding whose code has changed."""

    status: Status
    reason: str
    model: str = ""
    citations: tuple[Citation, ...] = ()
    reproduction: Reproduction | None = None
    change: str = ""
    """The diff that is still to be swept for regressions, if the check met one."""
    basis: Basis
    previous: str = ""
    """The check before this one, on the way that the code took."""
    overrules: tuple[str, ...] = ()
    """The votes and checks that still held when it was made."""
    dismissal: str = ""
    """The decision that it reviews. Its status is `dismissed` if that still holds."""
    awaits_reproduction: bool = False
    """The verifier found no fault, but the bug's reproduction could not be run."""
