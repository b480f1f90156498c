"""The findings of the code as it is now, on any branch, with no model call and no run."""

from dataclasses import dataclass
from datetime import UTC, datetime

from fleetaudit.config.settings import load_settings
from fleetaudit.domain.policy import VotingRules
from fleetaudit.domain.terms import Policy, Subject
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import JUDGEMENTS, FindingBook
from fleetaudit.ledger.store import Stored
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.tracking.decided import after_decisions
from fleetaudit.tracking.shared_decisions import SharedDecisions

KINDS = ", ".join(f"'{kind.__name__}'" for kind in (*JUDGEMENTS, ev.Placed))
# Which patch stands after a decision depends on the code, and on the rest of the family.
ON_A_PATCH = """kind = 'Decided'
    AND (body ->> 'finding') IN (SELECT body ->> 'finding' FROM events WHERE kind = 'Patched')"""
LEARNT_SINCE = f"""SELECT count(*) AS events FROM events
    WHERE (kind IN ({KINDS}) OR ({ON_A_PATCH})) AND run <> ?
    AND (kind <> 'Placed' OR branch = ?) AND seq > (SELECT seq FROM events WHERE id = ?)"""


@dataclass(frozen=True)
class FindingsHere:
    book: FindingBook
    snapshot: Snapshot | None
    """Of the code as it is now. None only if the stored one has been lost."""
    last_run: Stored[ev.RunStarted] | None
    """On this branch, or else on the one that it starts from."""
    shared: SharedDecisions | None = None


def findings_here(workspace: Workspace) -> FindingsHere:
    workspace.require_ledger()
    ledger, checkout = workspace.ledger, workspace.checkout
    last = ledger.latest(ev.RunStarted, checkout.branch) or ledger.latest(ev.RunStarted)
    shared = shared_decisions(workspace, _base_of(workspace, last))
    if last and _is_current(workspace, last):
        book = FindingBook(ledger, last.branch)
        shared.lay_over(book)
        late = after_decisions(book, book, voting_rules(workspace, last))  # one may cross a run
        if not any(book[vars(each.event)["finding"]].patches for each in late):
            return FindingsHere(book, workspace.snapshots.load(last.event.snapshot), last, shared)
    return _surveyed(workspace, last, shared)


def shared_decisions(workspace: Workspace, base: str | None) -> SharedDecisions:
    shared = SharedDecisions(workspace, base)
    is_off = shared.verdicts() and not load_settings(workspace.home).shared_decisions
    return SharedDecisions(workspace, base, on=False) if is_off else shared


def _base_of(workspace: Workspace, run: Stored[ev.RunStarted] | None) -> str | None:
    """The reports that follow a pull request's audit must trust no more than it did."""
    checkout = workspace.checkout
    if not (run and run.event.since):
        return None
    is_of_this = (run.branch, run.event.commit) == (checkout.branch, checkout.commit)
    return run.event.base if is_of_this else None


def voting_rules(workspace: Workspace, last: Stored[ev.RunStarted] | None) -> VotingRules:
    if last and last.event.rules:
        return last.event.rules
    from fleetaudit.app.inputs import team_catalog
    from fleetaudit.config.lens_files import catalog_in

    settings, subject = load_settings(workspace.home), workspace.subject
    catalog = team_catalog(settings) if subject is Subject.CODE else catalog_in(subject.folder)
    return catalog.voting_rules(Policy(last.event.policy) if last else settings.policy)


def _is_current(workspace: Workspace, run: Stored[ev.RunStarted]) -> bool:
    """No file has been touched since that run, and no other has added to the facts."""
    [learnt] = workspace.ledger.query(LEARNT_SINCE, run.run, run.branch, run.id)
    now = workspace.snapshots.fingerprint(workspace.checkout.root, run.event.exclude)
    return now == run.event.fingerprint and not learnt["events"]


def _surveyed(
    workspace: Workspace, last: Stored[ev.RunStarted] | None, shared: SharedDecisions
) -> FindingsHere:
    # Imported here, since most commands follow a run and need no parser.
    from fleetaudit.codeindex.codebase import Codebase
    from fleetaudit.tracking.lineage import Lineage
    from fleetaudit.tracking.tracker import Tracker

    checkout, documents = workspace.checkout, workspace.subject is Subject.DOCS
    scope = (last.event.include, last.event.exclude) if last else ((), ())
    snapshot = workspace.snapshots.take(checkout.root, *scope, documents=documents, keep=False)
    code, lineage = Codebase(snapshot, commit=checkout.commit or ""), Lineage(workspace, snapshot)
    code.lookups.recall(workspace.lookups_file, workspace.snapshots)
    book = FindingBook(workspace.ledger, checkout.branch)
    shared.lay_over(book)
    for event in Tracker(book, code, lineage, voting_rules(workspace, lineage.parent)).survey():
        book.apply(ev.Entry(datetime.now(UTC), "", checkout.branch, event))
    return FindingsHere(book, snapshot, lineage.parent, shared)
