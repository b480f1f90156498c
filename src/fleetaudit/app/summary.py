"""Everything that a report shows: the findings of the code at hand, and its latest run."""

import shlex
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from fleetaudit.app.findings import FindingsHere, findings_here
from fleetaudit.app.news import NEWS_PERIOD, Period
from fleetaudit.codeindex.diffs import by_file
from fleetaudit.domain.findings import Finding, by_family
from fleetaudit.domain.terms import News, Outcome, Severity, Status
from fleetaudit.domain.text import count, one_line, sentence, squeezed
from fleetaudit.ledger import events as ev
from fleetaudit.ledger import figures
from fleetaudit.ledger.figures import LensYield, Round, Spending
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.snapshot.hosting import Hosting
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.owners import Owners

UNFINISHED = "the run has not finished: it is still going, or was killed"
# The first run after the last one that was seen through, so that what a killed run found is news.
FIRST_UNREPORTED = """SELECT min(started_at) AS at FROM runs WHERE branch = $1 AND started_at > (
    SELECT coalesce(max(started_at), TIMESTAMP '0001-01-01') FROM runs
    WHERE branch = $1 AND run <> $2 AND command = 'run' AND outcome IN ('dry', 'stopped'))"""


@dataclass(frozen=True)
class RecentNews:
    """Of the 24 hours up to the latest run, or since the audit before it if that is longer."""

    since: datetime
    new: list[Finding]
    fixed: list[Finding]
    reopened: list[Finding]


@dataclass(frozen=True)
class SignOff:
    at: datetime
    record: ev.SignedOff


@dataclass(frozen=True)
class Summary:
    project: str
    branch: str
    run: str
    started_at: datetime
    started: ev.RunStarted
    finished_at: datetime | None
    finished: ev.RunFinished | None
    rounds: list[Round]
    findings: list[Finding]
    """Of every status, the most pressing first."""
    changes: RecentNews
    usage: Spending
    lens_yields: list[LensYield]
    interviews: list[ev.Interviewed]
    """Of this run's verifiers."""
    signoffs: list[SignOff]
    snapshot: Snapshot | None
    """Of the code at hand."""
    changed_since_dry: int | None = None
    """How many files differ from the last dry run's. None if there was none."""
    changed_since_run: int = 0
    command: str = "fleetaudit"
    elsewhere: str = ""
    """The project's folder, if it is not the current one."""
    owners: Owners = field(default_factory=Owners, compare=False)
    hosting: Hosting | None = None
    hides_backlog: bool = False

    @property
    def outcome(self) -> Outcome:
        return self.finished.outcome if self.finished else Outcome.INCOMPLETE

    @property
    def reason(self) -> str:
        return self.finished.reason if self.finished else UNFINISHED

    @property
    def is_dry(self) -> bool:
        return self.outcome is Outcome.DRY and not self.changed_since_run

    @property
    def is_partial(self) -> bool:
        return bool(self.started.since or self.started.around)

    @property
    def state(self) -> str:
        """Of the project, and not only of the last command."""
        finished = self.finished
        if not finished or self.outcome is Outcome.INCOMPLETE:
            return "Not dry (incomplete)"
        if self.is_dry:
            return "Dry but for waived work" if self.waived else "Dry"
        meant_to_dry = self.started.command == "run" and not self.is_partial
        failed_to_dry = (meant_to_dry and self.outcome is not Outcome.DRY) or finished.cut_short
        if finished.last_dry and self.changed_since_dry and not failed_to_dry:
            files = count(self.changed_since_dry, "file")
            return f"Dry as of {finished.last_dry.at:%Y-%m-%d %H:%M} UTC, {files} changed since"
        return "Not dry (stopped)"

    @property
    def tally(self) -> str:
        """The open bugs, and the findings that may yet be."""
        noun = "new bug" if self.hides_backlog else "open bug"
        return count(len(self.open_bugs), noun) + "".join(
            f", {len(found):,} {status}"
            for status in (Status.DISPUTED, Status.UNVERIFIED)
            if (found := self.with_status(status))
        )

    @property
    def why(self) -> str:
        """The run's reason, unless the state is not that run's."""
        was_dry = self.outcome is Outcome.DRY or self.state.startswith("Dry")
        if was_dry and not self.is_dry and not self.is_partial:
            return ""
        return self.reason and sentence(one_line(self.reason, 400))

    @property
    def verdict(self) -> str:
        """Dry or not and why, with the count of open bugs and the labels."""
        state = f"{self.state}: {self.why}" if self.why else f"{self.state}."
        return " ".join(filter(None, [self.not_read, state, f"{self.tally}.", *self.labels]))

    @property
    def not_read(self) -> str:
        return self.finished.not_read if self.finished else ""

    @property
    def waived(self) -> tuple[str, ...]:
        return self.finished.waived if self.finished else ()

    @cached_property
    def calibrated(self) -> bool:
        """By the votes that count, whichever run they were cast in."""
        votes = [vote for finding in self.findings for vote in finding.counted]
        return all(vote.calibrated for vote in votes) if votes else self.started.calibrated

    @cached_property
    def one_vendor(self) -> bool:
        votes = [vote for finding in self.findings for vote in finding.counted]
        return any(vote.one_vendor for vote in votes) if votes else len(self.started.vendors) == 1

    @property
    def labels(self) -> list[str]:
        """What limits the trust that the result deserves, a sentence each."""
        waived = count(len(self.waived), "reading")
        stale = self.changed_since_run and not self.state.startswith("Dry as of")
        applies = {
            f"A person waived {waived}, which no model made.": self.waived,
            f"{count(self.changed_since_run, 'file')} changed after that run.": stale,
            "This is a replay of recorded answers.": self.started.replay,
            "Uncalibrated: the verifiers were not interviewed.": not self.calibrated,
            "One vendor only: its models may err together.": self.one_vendor,
        }
        return [label for label, holds in applies.items() if holds]

    def command_for(self, *words: str) -> str:
        """A command line that works on this project from the current folder."""
        if words[0] != "run":
            where = ["--project", self.elsewhere] * bool(self.elsewhere)
        else:
            where = [self.elsewhere] * bool(self.elsewhere) + [*self.started.arguments]
        return f"{self.command} {shlex.join([*words, *where])}"

    def with_status(self, *statuses: Status) -> list[Finding]:
        return [finding for finding in self.findings if finding.status in statuses]

    @property
    def open_bugs(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status.is_open]

    @property
    def disputed(self) -> list[Finding]:
        return self.with_status(Status.DISPUTED)

    @cached_property
    def families(self) -> dict[str, list[Finding]]:
        """Members of every status by family, both in rank order."""
        return {members[0].family: members for members in by_family(self.findings)}

    def siblings(self, finding: Finding) -> list[Finding]:
        return [member for member in self.families[finding.family] if member.id != finding.id]

    @property
    def shards(self) -> tuple[ev.ShardCoverage, ...]:
        """Empty until the run has finished, as are its skips and problems."""
        return self.finished.shards if self.finished else ()

    @property
    def unread(self) -> list[ev.ShardCoverage]:
        return [shard for shard in self.shards if shard.state in ("unread", "waived")]

    @property
    def alerts(self) -> list[Finding]:
        """A host calls an alert fixed once it is missing, so a bug stays while it is in doubt."""
        doubted = (Status.UNVERIFIED, Status.DISPUTED)
        return [
            each
            for each in self.findings
            if each.status.is_open or (each.status in doubted and each.ever_confirmed)
        ]

    @property
    def knows_every_alert(self) -> bool:
        """False if a bug may be missing only because no run on this ledger has got to it."""
        finished = self.finished
        if not finished or self.outcome is Outcome.INCOMPLETE or self.hides_backlog:
            return False
        if self.started.command != "run" or self.is_partial:
            return False
        has_work_left = any(shard.state in ("unread", "wet") for shard in self.shards)
        return bool(finished.last_dry) or not (finished.cut_short or has_work_left)

    @cached_property
    def new_ids(self) -> frozenset[str]:
        """Of the open, disputed and unverified findings that a change brought in."""
        return frozenset(self.finished.new_bugs or () if self.finished else ())

    @property
    def brought_in(self) -> list[Finding] | None:
        """The open bugs that the change under --since brought in; None for any other run."""
        if not self.finished or self.finished.new_bugs is None:
            return None
        return [bug for bug in self.open_bugs if bug.id in self.new_ids]

    @property
    def asked_about(self) -> list[Finding]:
        """The findings that `reverify` was given, and the open bugs that their fixes brought in."""
        named = [each for each in self.findings if each.id in self.started.findings]
        fixes = {part for each in named for c in each.fix_checks for part in by_file(c.change)}
        return named + [bug for bug in self.open_bugs if bug.cause in fixes and bug not in named]

    @property
    def restless(self) -> list[ev.ShardCoverage]:
        return [shard for shard in self.shards if shard.state == "restless"]

    @property
    def skips(self) -> tuple[tuple[str, str], ...]:
        """Each path that is not audited, with the reason."""
        return self.finished.skips if self.finished else ()

    @property
    def problems(self) -> tuple[ev.Problem, ...]:
        return self.finished.problems if self.finished else ()

    @property
    def blocked(self) -> list[ev.Problem]:
        return [problem for problem in self.problems if problem.blocked]

    @property
    def remarks(self) -> list[str]:
        closing = self.finished.remarks if self.finished else ()
        return list(dict.fromkeys([*self.started.remarks, *closing, *self.owners.remarks]))

    def excerpt(self, finding: Finding, context: int = 4) -> list[tuple[int, str]]:
        """Numbered lines around a finding. Empty if the snapshot is gone or lacks its code."""
        return excerpt(self.snapshot, finding, context)

    def link(self, finding: Finding) -> str | None:
        """To its line on the repository's host."""
        place = finding.place
        return (
            self.hosting.link(place.file, place.line) if self.hosting and not place.gone else None
        )

    def exit_status(self, fail_on: Severity, new_only: bool) -> int:
        if not self.finished or self.outcome is Outcome.INCOMPLETE:
            return 3
        # A run without --since does not know which bugs are new, so all of them count.
        bugs = self.brought_in if new_only and self.brought_in is not None else self.open_bugs
        unchecked = {*self.finished.unchecked}
        if named := self.asked_about:
            bugs = [each for each in named if each.status.is_open]
            unchecked &= {*self.started.findings}
        if any(bug.claim.severity.weight >= fail_on.weight for bug in bugs):
            return 1
        if new_only and self.finished.new_bugs is not None:
            unchecked &= {*self.finished.new_bugs}
        return 3 if self.finished.cut_short or unchecked else 0


def excerpt(snapshot: Snapshot | None, finding: Finding, context: int = 4) -> list[tuple[int, str]]:
    place = finding.place
    if not snapshot or place.gone or place.file not in snapshot.files:
        return []
    lines = snapshot.lines(place.file)
    if not 1 <= place.line <= len(lines):
        return []
    if place.intact and squeezed(place.text) not in squeezed(lines[place.line - 1]):
        return []  # placed in another snapshot, as an imported finding is
    start = max(place.line - context, 1)
    return list(enumerate(lines[start - 1 : place.line + context], start))


def load_summary(workspace: Workspace, here: FindingsHere | None = None) -> Summary:
    """A run passes its own findings, which take seconds to load from a long ledger."""
    here, checkout = here or findings_here(workspace), workspace.checkout
    if (start := here.last_run) is None:
        raise workspace.not_audited()
    with workspace.ledger.transaction() as ledger:
        end = next(iter(ledger.read([ev.RunFinished], "run = ?", start.run)), None)
        [unreported] = ledger.query(FIRST_UNREPORTED, start.branch, start.run)
        signoffs = ledger.read([ev.SignedOff], "branch = ?", checkout.branch)
        rounds = figures.round_curve(ledger, start.branch)
        usage = figures.spending(ledger, start.run)
        lens_yields = figures.lens_yields(ledger)
    findings, interviews = here.book.ranked(), figures.interviews(workspace.home)
    since = min((end or start).at - NEWS_PERIOD, unreported["at"].replace(tzinfo=UTC))

    def changed_since(snapshot_id: str) -> int:
        """A snapshot that is no longer kept differs in one file at least."""
        if not here.snapshot or here.snapshot.id == snapshot_id:
            return 0
        if not (old := workspace.snapshots.load(snapshot_id)):
            return 1
        differing = [*old.unlike(here.snapshot).audited, *here.snapshot.unlike(old).audited]
        return len({file.path for file in differing})

    if start.event.since:
        rounds = _of_a_change(rounds, findings, start.run, end.event.new_bugs if end else None)
    last_dry = end.event.last_dry if end else None
    return Summary(
        project=checkout.project.name,
        branch=checkout.branch,
        run=start.run,
        started_at=start.at,
        started=start.event,
        finished_at=end.at if end else None,
        finished=end.event if end else None,
        rounds=rounds,
        findings=findings,
        # The base's bugs are no news of a change.
        changes=_news(findings, checkout.branch, Period(since, inherits=not start.event.since)),
        usage=usage,
        lens_yields=lens_yields,
        interviews=[each for each in interviews if each.model in start.event.verifiers],
        signoffs=[SignOff(entry.at, entry.event) for entry in signoffs],
        snapshot=here.snapshot,
        changed_since_dry=changed_since(last_dry.snapshot) if last_dry else None,
        changed_since_run=changed_since(start.event.snapshot),
        command=workspace.command,
        elsewhere="" if checkout.root == Path.cwd() else workspace.target,
        owners=Owners.read(checkout),
        hosting=Hosting(checkout, workspace.target),
    )


def _of_a_change(
    rounds: list[Round], findings: list[Finding], run: str, new: tuple[str, ...] | None
) -> list[Round]:
    """The curve without the base's bugs, which no round on the change found."""
    own = Counter(
        each.round
        for each in findings
        if (each.status.is_open and each.id in (new or ()))
        or any((told.run, told.news) == (run, News.NEW) for told in each.history)
    )
    return [replace(each, confirmed=own[each.number]) for each in rounds]


def _news(findings: list[Finding], branch: str, period: Period) -> RecentNews:
    found = period.tidings(findings, branch)
    return RecentNews(period.since, found.new, found.fixed, found.reopened)
