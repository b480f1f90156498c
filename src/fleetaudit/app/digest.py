"""Every project's news over a period, from the ledgers alone: no checkout, and no model call."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from fleetaudit.app.news import Period, Tidings
from fleetaudit.config.home import Home
from fleetaudit.config.settings import Duration, validated
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Outcome, Status, Subject
from fleetaudit.domain.text import one_line, sentence
from fleetaudit.errors import UsageError
from fleetaudit.ledger import figures, projects
from fleetaudit.ledger.figures import Usage
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.ledger.sharing import Sharing, sharing_settings
from fleetaudit.ledger.store import FILE_NAME, Ledger, LedgerError
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.snapshot.project import Project, project_at

SUBJECTS = (Subject.CODE, Subject.DOCS)
LONGEST = timedelta(days=3650)
NAMES = TypeAdapter(dict[str, str])
# A run on a change (--since) is a pull request's news, and a replay is the demo's.
RUNS = """SELECT runs.*, coalesce(json_array_length(body, 'around'), 0) AS around, run IN (
        SELECT run FROM events WHERE kind = 'RunFinished' AND (body ->> 'cut_short') = 'true'
    ) AS cut_short
    FROM runs JOIN events USING (run) WHERE kind = 'RunStarted'
    AND (body ->> 'since') IS NULL AND NOT (body ->> 'replay')::BOOLEAN ORDER BY started_at"""
HABIT = timedelta(days=14)


class Health(StrEnum):
    """Of a project's latest audit, the worst first."""

    FAILED = "failed"
    DID_NOT_RUN = "did not run"
    UNFINISHED = "unfinished"
    STOPPED = "stopped"
    DRY = "dry"

    @property
    def needs_attention(self) -> bool:
        return self not in (Health.STOPPED, Health.DRY)


@dataclass(frozen=True)
class ProjectNews:
    slug: str
    name: str
    health: Health
    reason: str
    subject: Subject = Subject.CODE
    branch: str = ""
    last_run: datetime | None = None
    tidings: Tidings = field(default_factory=Tidings)
    open_bugs: int = 0
    disputed: int = 0
    usage: Usage = field(default_factory=Usage)

    @property
    def title(self) -> str:
        place = "@".join(filter(None, [self.name, self.branch]))
        return place if self.subject is Subject.CODE else f"{place} ({self.subject})"

    def failed(self, error: Exception) -> "ProjectNews":
        return replace(self, health=Health.FAILED, reason=one_line(str(error), 400))

    @property
    def is_active(self) -> bool:
        ran = self.health is not Health.DID_NOT_RUN
        return ran or bool(self.usage.calls or self.tidings.headline)


@dataclass
class Expected:
    """A project that ought to have run, and what its scheduler knows of that."""

    slug: str
    name: str
    excuse: str = ""
    failure: str = ""
    failed_at: datetime | None = None

    @classmethod
    def at(cls, target: str) -> "Expected":
        home = Home.find()
        try:
            project = Workspace.find(target, alone=True).checkout.project
        except UsageError:  # this machine has no copy of it
            project = project_at(target)
        settings = sharing_settings(home)
        if settings and project.slug not in Sharing.of(home, settings).slugs():
            with suppress(UsageError):  # the store may know it by an earlier name
                project = Workspace.find(target).checkout.project
        return cls(project.slug, project.name)

    def explaining(self, news: ProjectNews) -> ProjectNews:
        if self.failed_at and not (news.last_run and news.last_run > self.failed_at):
            reason = news.reason if news.health is Health.FAILED else self.failure
            return replace(news, health=Health.FAILED, reason=reason)
        if news.health is Health.DID_NOT_RUN:
            return replace(news, reason=f"{self.excuse} {news.reason}".strip())
        return news


@dataclass(frozen=True)
class Digest:
    since: datetime
    until: datetime
    projects: list[ProjectNews]

    def __post_init__(self) -> None:
        self.projects.sort(key=_worst_first)

    def listed(self, kind: str) -> list[tuple[ProjectNews, Finding]]:
        """Of one kind of `Tidings`, across projects, the most pressing first."""
        pairs = ((each, bug) for each in self.projects for bug in getattr(each.tidings, kind))
        return sorted(pairs, key=lambda pair: pair[1].rank())

    @property
    def tidings(self) -> Tidings:
        return Tidings.joined(each.tidings for each in self.projects)

    @property
    def usage(self) -> Usage:
        return figures.added([vars(each.usage) for each in self.projects])


class _Form(BaseModel):
    since: Duration


def start_of(duration: str) -> datetime:
    seconds = validated(_Form, {"since": duration}, "--{}".format).since
    return datetime.now(UTC) - timedelta(seconds=min(seconds, LONGEST.total_seconds()))


def remember_served(home: Home, served: Iterable[Project], only: bool = True) -> None:
    """So that a digest misses these if they did not run, and no project that was audited once."""
    home.folder("")
    earlier = {} if only else {each.slug: each.name for each in _served(home)}
    names = earlier | {each.slug: each.name for each in served}
    _served_file(home).write_bytes(NAMES.dump_json(names))


def digest_of(home: Home, since: datetime, expected: Sequence[Expected] = ()) -> Digest:
    """If none is `expected`, those that were last served ought to have run, or else all."""
    settings = sharing_settings(home)
    faults = Sharing.of(home, settings).pull_all() if settings else {}
    due = {each.slug: each for each in expected or _served(home)}
    names = _names(home, faults) | {slug: each.name for slug, each in due.items()}
    if not names:
        raise UsageError("No project has been audited yet. Start with `fleetaudit run` or `serve`.")
    found = []
    for slug, name in names.items():
        folder = home.project(slug)
        code, docs = (_news_of(folder, name, each, since, bool(settings)) for each in SUBJECTS)
        if slug in faults:
            code = code.failed(faults[slug])
        if slug in due:
            found.append(due[slug].explaining(code))
        elif code.is_active or (code.last_run and not due):
            found.append(code)
        found += [docs] * docs.is_active
    return Digest(since, datetime.now(UTC), found)


def _served_file(home: Home) -> Path:
    return home.data / "served.json"


def _served(home: Home) -> list[Expected]:
    try:
        return [
            Expected(*each) for each in NAMES.validate_json(_served_file(home).read_bytes()).items()
        ]
    except (OSError, ValidationError):
        return []


def _names(home: Home, unread: Iterable[str]) -> dict[str, str]:
    """By slug. A folder that the first release left has only that."""
    slugs = [*unread, *(each.name for each in home.project("").glob("*/"))]
    names = {slug: slug.rpartition("-")[0] for slug in slugs}
    known = projects.known_in(home).items()
    return names | {slug: one_line(Path(each.key).name) for slug, each in known}


def _news_of(
    folder: Path, name: str, subject: Subject, since: datetime, shared: bool
) -> ProjectNews:
    ledger = Ledger(folder / subject.folder / FILE_NAME)
    never = ProjectNews(
        folder.name, name, Health.DID_NOT_RUN, "It has never been audited.", subject
    )
    if not ledger.exists():
        return never
    try:
        with ledger.transaction() as held:
            return _read(held, never, since, shared)
    except LedgerError as error:
        return never.failed(error)


def _read(ledger: Ledger, blank: ProjectNews, since: datetime, shared: bool) -> ProjectNews:
    usage, runs = figures.usage_since(ledger, since), ledger.query(RUNS)
    if not runs:
        return replace(blank, usage=usage)
    for run in runs:
        run["last_seen"] = (run["finished_at"] or run["started_at"]).replace(tzinfo=UTC)
    last = _latest_night(runs, since, shared)
    period, branch = Period.starting(ledger, since), last["branch"]
    others = {run["branch"] for run in runs if run["last_seen"] >= since} - {branch}
    book = FindingBook(ledger, branch)
    tidings = period.tidings(book, branch)
    # A decision file changes the record of no branch but the one that is audited with it.
    dismissed = {finding.id for finding in book if finding.status is Status.DISMISSED}
    for other in sorted(others):
        tidings = tidings.and_from(period.tidings(FindingBook(ledger, other), other), dismissed)
    health, reason = _health(last, since)
    return replace(
        blank,
        health=health,
        reason=reason,
        branch=branch,
        last_run=last["last_seen"],
        tidings=tidings,
        open_bugs=len(book.open_ids()),
        disputed=sum(finding.status is Status.DISPUTED for finding in book),
        usage=usage,
    )


def _latest_night(runs: list[dict[str, Any]], since: datetime, shared: bool) -> dict[str, Any]:
    """The nightly branch is the one that has been audited on most days of late.

    A served folder may change its branch. In a shared ledger, other branches are teammates' work.
    """
    audits = [run for run in runs if run["command"] == "run" and not run["around"]] or runs
    lately = [run for run in audits if run["last_seen"] > audits[-1]["last_seen"] - HABIT]
    days = Counter(branch for branch, _ in {(r["branch"], r["started_at"].date()) for r in lately})
    recent = [] if shared else [run for run in audits if run["last_seen"] >= since]
    usual = ("main", "master")
    return sorted(recent or audits, key=lambda r: (days[r["branch"]], r["branch"] in usual))[-1]


def _health(run: dict[str, Any], since: datetime) -> tuple[Health, str]:
    if run["last_seen"] < since:
        return Health.DID_NOT_RUN, f"Its last audit was on {run['last_seen']:%Y-%m-%d %H:%M} UTC."
    if not run["outcome"]:
        return Health.UNFINISHED, "Its audit is still going, or was killed."
    reason = one_line(run["reason"], 400)
    health = Health.FAILED if run["outcome"] == Outcome.INCOMPLETE else Health(run["outcome"])
    if health is Health.STOPPED and run["cut_short"] and not run["calls"]:
        health = Health.DID_NOT_RUN  # as on each night after the monthly cap is reached
    return health, reason and sentence(reason)


def _worst_first(project: ProjectNews) -> tuple[object, ...]:
    news, health = project.tidings, list(Health).index(project.health)
    bugs = len(news.new) + len(news.reopened)
    return not project.health.needs_attention, -news.high, -bugs, health, project.title
