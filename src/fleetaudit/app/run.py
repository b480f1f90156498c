"""One run, put together from its parts. Tasks hand each stage only the parts that it needs."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache

from fleetaudit.app import opening
from fleetaudit.app.reproduce import open_reproducer
from fleetaudit.app.request import RunRequest
from fleetaudit.app.run_config import RunConfig, monthly_cap
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.dependencies import Dependencies
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Status, Subject
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.attempts import Attempts
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.ledger.journal import DryJournal, Journal
from fleetaudit.ledger.patch_log import PatchLog
from fleetaudit.ledger.worklog import Worklog
from fleetaudit.ledger.workspace import new_run_id
from fleetaudit.llm.budget import exact_dollars
from fleetaudit.llm.gateway import Gateway
from fleetaudit.llm.transports.routing import transport_for
from fleetaudit.process.memory import collect_seldom
from fleetaudit.sandbox.package_sources import is_excluded, package_sources
from fleetaudit.sandbox.readiness import Surveyor
from fleetaudit.sandbox.reproduce import Reproducer
from fleetaudit.schedule.agenda import Agenda
from fleetaudit.schedule.costs import Costs
from fleetaudit.schedule.defects import Defect, defects_among, ids_to_fix, to_patch
from fleetaudit.schedule.habits import Habits
from fleetaudit.schedule.harvest import Harvest
from fleetaudit.schedule.readings import Readings
from fleetaudit.snapshot.around import shards_around
from fleetaudit.snapshot.history import recent_changes
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.selection import user_globs
from fleetaudit.stages.dedup.admission import Admission
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.reverify.fix_check import baseline
from fleetaudit.tracking.lineage import Lineage
from fleetaudit.tracking.new_bugs import NewBugs
from fleetaudit.tracking.shared_decisions import SharedDecisions
from fleetaudit.tracking.since import change_since
from fleetaudit.tracking.tracker import Tracker


@dataclass
class Progress:
    """Through the readings of the round that is going on."""

    round: int | None = None
    done: int = 0
    total: int = 0


class Run:
    """Raises UsageError, before any model is called, for whatever is wrong with the request."""

    # With no __dict__, Prefect stores a placeholder where a subflow takes it as a parameter.
    __slots__ = (
        *("_cleanup", "request", "config", "workspace", "catalog", "interview_catalog", "remarks"),
        *("journal", "book", "worklog", "fleet", "progress", "running", "code", "since"),
        *("shared", "tracker", "agenda", "admission", "costs", "habits", "reproducer", "surveyor"),
        "patch_log",
    )

    def __init__(self, request: RunRequest, cleanup: ExitStack) -> None:
        collect_seldom()
        if request.command in ("reverify", "fix"):
            request.workspace.require_ledger()
        self.request, self.config, self._cleanup = request, RunConfig.of(request), cleanup
        settings, workspace = self.config.settings, request.workspace
        stores = request.command != "plan"
        workspace.home.folder(workspace.folder)
        began = time.monotonic()
        if stores:
            cleanup.enter_context(opening.alone(workspace, settings.max_time))
            workspace.pull()
        waited = time.monotonic() - began
        self.workspace, snapshot = opening.take_snapshot(workspace, settings)
        self.catalog, self.interview_catalog = self.config.catalogs(workspace, snapshot)
        ledger, branch = workspace.ledger, self.workspace.checkout.branch
        self.journal = (Journal if stores else DryJournal)(
            ledger, new_run_id(), branch, self.workspace.sender()
        )
        cleanup.callback(self.journal.flush)
        self.book, self.worklog = FindingBook(ledger, branch), Worklog(ledger)
        self.journal.listeners += [self.book.apply, self.worklog.apply]
        gateway = Gateway(settings, self.journal, request.replay or transport_for(settings))
        gateway.deadline -= waited
        self.fleet = Fleet(
            gateway, self.config.roster, workspace.subject, settings.language, settings.interview
        )
        self.remarks, self.progress = list(self.config.remarks), Progress()
        self.running = False
        """Its start is in the ledger, and its end is not."""
        if cap := settings.monthly_budget:
            gateway.budget.month = month = monthly_cap(self.workspace, cap, self.journal)
            cleanup.callback(month.close)
            if (left := month.left) < settings.budget:
                of_cap = f"of the monthly cap of {exact_dollars(cap)}"
                self.remarks.append(f"${left:.2f} {of_cap} was left.")
        self.patch_log = cache(lambda: PatchLog(ledger, self.journal))
        self.habits = Habits(ledger)
        self.journal.listeners.append(self.habits.apply)
        self._begin(snapshot)
        if workspace.sharing:  # a store that takes nothing must show before anything is paid for
            self.journal.flush()

    def renew(self) -> None:
        """Go on as a new run on a new snapshot, with what is left of the budget."""
        self.journal.flush()
        self.journal.run = new_run_id()
        self.workspace.pull()  # for what was decided during the pause
        self.shared.lift()
        self.workspace, snapshot = opening.take_snapshot(self.workspace, self.config.settings)
        self._begin(snapshot)

    def record(self, *events: ev.Event) -> None:
        """Store facts, and with them what they make of each finding's status."""
        self.journal.record(*events)
        named = [vars(event).get("finding") for event in events]
        if any(isinstance(event, ev.Found) for event in events):
            named += [finding.id for finding in self.shared.lay_over(self.book)]
        for finding in dict.fromkeys(filter(None, named)):
            self._restate(self.book[finding])

    def reload_decisions(self) -> None:
        """People may decide while an audit runs; what they settle needs no more votes."""
        for entry in self.workspace.ledger.read([ev.Decided]):
            finding = self.book.everywhere.get(entry.event.finding)
            if finding and entry.event.decision.id not in finding.decisions:
                self.book.apply(entry)
                self._restate(finding)

    def next_round(self) -> int | None:
        has_nothing_to_fix = self.request.command == "fix" and not self.agenda.named
        return None if self.fleet.stopped or has_nothing_to_fix else self.agenda.next_round()

    def new_bugs(self) -> NewBugs | None:
        """Tells which ones the change under --since brought in."""
        ref = self.request.since
        return NewBugs(self.since.changes, ref, self.tracker) if self.since and ref else None

    @property
    def patches_wanted(self) -> int:
        """How many the run is to end with, at most."""
        if self.request.command == "fix":
            return len(defects_among(map(self.book.__getitem__, self.agenda.named)))
        is_an_audit = self.request.command == "run" and self.workspace.subject is Subject.CODE
        return is_an_audit * (self.config.settings.fix or 0)

    def to_patch(self, most: int = 0) -> list[Defect]:
        if not (most := most or self.patches_wanted):
            return []
        self.reload_decisions()
        is_in_scope = new.includes if (new := self.new_bugs()) else self.agenda.is_in_scope
        return to_patch(self.agenda, most, is_in_scope, again=bool(self.request.findings))

    def _restate(self, finding: Finding) -> None:
        was_confirmed = finding.ever_confirmed
        self.journal.record(*self.tracker.restate(finding))
        shard = self.code.shard_at(finding.place.file, finding.place.line)
        by_votes = finding.status is Status.CONFIRMED and not finding.decision
        if by_votes and shard and not was_confirmed:
            deepest = max(finding.round, self.worklog.depth(shard.id, shard.digest).deepest)
            deeper = ev.Deepened(shard=shard.id, shard_digest=shard.digest, through=deepest + 1)
            self.journal.record(deeper)

    def _begin(self, snapshot: Snapshot) -> None:
        request, config, workspace = self.request, self.config, self.workspace
        settings, root = config.settings, workspace.checkout.root
        lineage = Lineage(workspace, snapshot)
        layout = lineage.layout_run.event.layout if lineage.layout_run else ""
        size = opening.shard_size(settings, [] if request.replay else config.roster.models)
        shards, new_layout = opening.cut_as_before(workspace.ledger, layout, snapshot, size)
        self.since = None
        if config.base:
            self.since = change_since(root, config.base, snapshot, config.why_left_out)
            shards += opening.cut_apart(snapshot.auditing(self.since.also_read), size)
            snapshot = snapshot.auditing(
                {*self.since.also_read, *(f.path for f in snapshot.audited)}
            )
        opening.require_work(workspace.subject, snapshot)
        around = shards_around(request.around, root, snapshot, shards)
        self.remarks += [each for each in opening.remarks_on(snapshot) if each not in self.remarks]

        private = user_globs(request.settings.exclude).match_file
        commit = workspace.checkout.commit or ""
        installed = Dependencies(
            lambda: package_sources(self.reproducer().workshop),
            lambda file: is_excluded(self.reproducer().workshop, file),
        )
        self.code = code = Codebase(
            snapshot, shards, settings.notes, commit, private, size, installed
        )
        code.whole.lookups.recall(workspace.lookups_file, workspace.snapshots)
        self.tracker = Tracker(
            self.book, code, lineage, config.voting_rules(workspace, self.catalog)
        )
        self.shared = SharedDecisions(workspace, config.base, on=settings.shared_decisions)
        self.shared.lay_over(self.book)
        survey = self.journal.entries(*self.tracker.survey())
        self.journal.tell(survey)  # stored only below, so that a mistyped id leaves no trace
        named = self._named()

        if request.command != "plan":
            workspace.prepare()
        if new_layout:
            layout = self.journal.record(new_layout)[0].id
        self.journal.record(self._started(layout, tuple(named)))
        self.journal.keep(survey)
        self.running = True

        changes = self.since.changes if self.since else None
        finder = config.roster.finder.name
        readings = Readings(
            workspace.subject,
            settings,
            self.catalog,
            finder,
            code,
            self.book,
            self.worklog,
            changes,
        )
        attempts = Attempts(self.journal, self.worklog, settings)
        in_rounds = request.command in ("run", "plan")
        self.reproducer = cache(self._new_reproducer)
        self.surveyor = cache(lambda: Surveyor(self.reproducer()))
        has_runner = cache(lambda path: self.surveyor().has_runner(path))
        self.agenda = Agenda(
            readings, config.roster, attempts, config.why_left_out, in_rounds, named, has_runner
        )
        self.agenda.choose_scope(recent_changes(root), around)
        self.admission = Admission(code, self.book, self.record)
        harvest = Harvest(readings)
        self.journal.listeners.append(harvest.apply)
        self.costs = Costs(self.fleet, readings, self.habits, harvest)
        self._warn_of_what_cannot_run()

    def _named(self) -> dict[str, bool]:
        """An open bug that a person names is checked after any change, even one far from it."""
        if self.request.command == "fix":
            ids = ids_to_fix(self.book, self.code, self.request.findings, self.request.settings.fix)
            return dict.fromkeys(ids, False)
        named = {}
        for finding in map(self.book.lookup, self.request.findings):
            changes = self.tracker.lineage.changes_from(baseline(finding))
            has_changed = finding.place.gone or not changes or bool(changes.paths)
            in_sight = not self.code.why_unseen(finding.place.file)
            named[finding.id] = finding.status.is_open and has_changed and in_sight
        return named

    def _started(self, layout: str, named: tuple[str, ...]) -> ev.RunStarted:
        request, settings, roster = self.request, self.config.settings, self.config.roster
        globs = {"Includes only": request.settings.include, "Excludes": request.settings.exclude}
        scope = [f"{verb} {', '.join(each)}." for verb, each in globs.items() if each]
        return ev.RunStarted(
            command=request.command,
            snapshot=self.code.snapshot.id,
            commit=self.workspace.checkout.commit,
            finder=roster.finder.name,
            verifiers=tuple(model.name for model in roster.verifiers),
            vendors=tuple(self.fleet.vendors),
            policy=settings.policy,
            budget=settings.budget,
            replay=request.replay is not None,
            calibrated=settings.interview,
            since=request.since,
            base=self.config.base,
            around=request.around,
            remarks=(*scope, *self.remarks),
            rules=self.tracker.rules,
            include=tuple(settings.include),
            exclude=tuple(settings.exclude),
            arguments=request.arguments,
            fingerprint=self.code.snapshot.fingerprint,
            findings=named,
            layout=layout,
        )

    def _new_reproducer(self) -> Reproducer:
        opened = open_reproducer(self.workspace, self.request.settings, self.code.whole.snapshot)
        return self._cleanup.enter_context(opened)

    def _warn_of_what_cannot_run(self) -> None:
        """Before anything is spent, since installing first gives more bugs a test."""
        audits_code = self.request.command == "run" and self.workspace.subject is Subject.CODE
        if audits_code and not self.request.replay and self.agenda.next_round() is not None:
            readiness = self.surveyor().readiness()
            if readiness.is_worth_a_warning and readiness.summary not in self.remarks:
                self.remarks.append(readiness.summary)
                self.fleet.gateway.remark(readiness.summary)


@contextmanager
def open_run(request: RunRequest) -> Iterator[Run]:
    with ExitStack() as cleanup:
        yield Run(request, cleanup)
