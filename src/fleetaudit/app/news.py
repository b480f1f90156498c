"""What has happened to a project's bugs since some moment, whatever runs lay in between."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import News, Severity
from fleetaudit.domain.text import count
from fleetaudit.ledger.store import Ledger

NEWS_PERIOD = timedelta(hours=24)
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
    def joined(cls, parts: Iterable["Tidings"]) -> "Tidings":
        whole = cls()
        for part in parts:
            for kind, findings in vars(whole).items():
                findings.extend(vars(part)[kind])
        return whole

    def and_from(self, other: "Tidings", dismissed: Collection[str]) -> "Tidings":
        """With what another branch adds. A bug has one entry, and its patch may have another."""
        told = {each.id for each in (*self.new, *self.reopened, *self.fixed)}
        patched = {each.id for each in self.patched}
        return Tidings(
            self.new + _without(other.new, {*told, *dismissed}),
            self.reopened + _without(other.reopened, told),
            self.fixed + _without(other.fixed, told),
            self.patched + _without(other.patched, {*patched, *dismissed}),
        )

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
    inherits: bool = True
    """Whether a branch has the news of the bugs that it was made with."""

    @classmethod
    def starting(cls, ledger: Ledger, since: datetime) -> "Period":
        rows = ledger.query(OLDER_PATCHES, since.astimezone(UTC).replace(tzinfo=None))
        return cls(since, frozenset(row["id"] for row in rows))

    @classmethod
    def of_a_run(cls, ledger: Ledger, branch: str, command: str) -> "Period":
        """For an audit, since the last one that was seen through; otherwise since the last run."""
        [last] = ledger.query(LAST_TOLD, branch, command != "run")
        return replace(cls.starting(ledger, last["at"].replace(tzinfo=UTC)), inherits=False)

    def news_of(self, finding: Finding, branch: str) -> News | None:
        """What a branch inherits keeps the date of its first news, so an old bug stays old."""
        if not finding.status.is_or_was_a_bug:
            return None
        kinds = (News.NEW, News.REOPENED) if finding.status.is_open else (News.FIXED,)
        told = [each for each in finding.history if each.news in kinds]
        latest = [each for each in told if each.branch == branch][-1:] or told[:1] * self.inherits
        return next((each.news for each in latest if each.at >= self.since), None)

    def tidings(self, findings: Iterable[Finding], branch: str) -> Tidings:
        found = Tidings()
        by_news = {News.NEW: found.new, News.REOPENED: found.reopened, News.FIXED: found.fixed}
        for finding in findings:
            if news := self.news_of(finding, branch):
                by_news[news].append(finding)
            patch = finding.patch
            if patch and patch.state.is_usable and patch.id not in self.older_patches:
                found.patched.append(finding)
        return found


def is_new(finding: Finding, branch: str) -> bool:
    """Confirmed or reopened in the last 24 hours."""
    news = Period(datetime.now(UTC) - NEWS_PERIOD).news_of(finding, branch)
    return news in (News.NEW, News.REOPENED)


def _without(findings: list[Finding], ids: Collection[str]) -> list[Finding]:
    return [each for each in findings if each.id not in ids]
