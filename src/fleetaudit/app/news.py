"""What has happened to a project's bugs since some moment, whatever runs lay in between."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import News, Severity, Status
from fleetaudit.domain.text import count
from fleetaudit.ledger.store import Ledger

OLDER_PATCHES = """SELECT DISTINCT body ->> '$.patch.id' AS id FROM events
    WHERE kind = 'Patched' AND "at" < ?"""
# What a cancelled or failed audit found is still news to the next.
LAST_TOLD = """SELECT coalesce(max(finished_at), TIMESTAMP '1970-01-01') AS at FROM runs
    WHERE branch = ? AND (? OR command = 'run' AND outcome IN ('dry', 'stopped'))"""


@dataclass(frozen=True)
class Tidings:
    new: list[Finding] = field(default_factory=list)
    reopened: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)
    patched: list[Finding] = field(default_factory=list)

    @classmethod
    def joined(cls, parts: Iterable["Tidings"], *, once: bool = False) -> "Tidings":
        """With `once`, the parts are branches of one project, which share its findings."""
        whole = cls()
        for part in parts:
            for kind, findings in vars(whole).items():
                told = {each.id for each in findings} if once else set()
                findings.extend(each for each in vars(part)[kind] if each.id not in told)
        return whole

    @property
    def high(self) -> int:
        return sum(bug.claim.severity is Severity.HIGH for bug in [*self.new, *self.reopened])

    @property
    def patches(self) -> int:
        """One patch may mend a whole family."""
        return len({bug.patch.id for bug in self.patched if bug.patch})

    @property
    def headline(self) -> str:
        """Such as "3 new, 1 HIGH, 2 fixed, 2 patches". Empty if nothing has happened."""
        counts = {"new": len(self.new), "reopened": len(self.reopened), "HIGH": self.high}
        parts = [f"{n:,} {word}" for word, n in (counts | {"fixed": len(self.fixed)}).items() if n]
        return ", ".join(parts + [count(self.patches, "patch", "patches")] * bool(self.patches))


@dataclass(frozen=True)
class Period:
    since: datetime
    older_patches: frozenset[str] = frozenset()

    @classmethod
    def starting(cls, ledger: Ledger, since: datetime) -> "Period":
        rows = ledger.query(OLDER_PATCHES, since.astimezone(UTC).replace(tzinfo=None))
        return cls(since, frozenset(row["id"] for row in rows))

    @classmethod
    def of_a_run(cls, ledger: Ledger, branch: str, command: str) -> "Period":
        """For an audit, since the last one that was seen through; otherwise since the last run."""
        [last] = ledger.query(LAST_TOLD, branch, command != "run")
        return cls.starting(ledger, last["at"].replace(tzinfo=UTC))

    def tidings(self, findings: Iterable[Finding], branch: str) -> Tidings:
        found = Tidings()
        for finding in findings:
            lately = (c for c in finding.history if c.branch == branch and c.at >= self.since)
            latest = next(filter(None, [change.news for change in lately][::-1]), None)
            if latest is News.FIXED and finding.status is Status.FIXED:
                found.fixed.append(finding)
            elif latest in (News.NEW, News.REOPENED) and finding.status.is_open:
                (found.new if latest is News.NEW else found.reopened).append(finding)
            patch = finding.patch
            if patch and patch.state.is_usable and patch.id not in self.older_patches:
                found.patched.append(finding)
        return found
