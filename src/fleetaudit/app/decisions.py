"""What people write to the ledger: decisions on findings, waivers and sign-offs."""

import getpass
from collections.abc import Collection, Sequence
from datetime import date

from fleetaudit.app.filters import Filter
from fleetaudit.app.findings import FindingsHere, findings_here, voting_rules
from fleetaudit.app.summary import Summary
from fleetaudit.domain import lifecycle
from fleetaudit.domain.facts import Decision
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.reproduction import ReproState
from fleetaudit.domain.terms import Action, Dismissal, Status
from fleetaudit.domain.text import one_line
from fleetaudit.errors import UsageError
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.snapshot import git
from fleetaudit.snapshot.project import is_url
from fleetaudit.tracking import decision_files
from fleetaudit.tracking.decided import after_decisions
from fleetaudit.tracking.decision_files import MAX_NOTE, DecisionFile


def decide(
    workspace: Workspace,
    ids: Sequence[str],
    action: Action,
    why: Dismissal | None = None,
    by: str | None = None,
    note: str = "",
    until: date | None = None,
    *,
    share: bool = False,
) -> list[Finding]:
    """Settles all of them or none, and returns them as they now stand.

    With `share`, the decisions become files in the repository, and do not go into the ledger.
    """
    if not ids:
        raise UsageError("Name at least one finding. `fleetaudit findings` lists them.")
    require_sound(workspace, action, why, until, share=share)
    here, by, note = findings_here(workspace), _person(workspace, by), _checked(note)
    findings = list({finding.id: finding for finding in map(here.book.lookup, ids)}.values())
    events: list[ev.Decided] = []
    for finding in findings:
        if action is Action.CONFIRM and not finding.origin.text:
            raise UsageError(
                f"{finding.id} quotes code that is not there, so no fix could be checked. Report "
                "it at the right line with `fleetaudit verify FILE`. Nothing was decided."
            )
        decision = Decision(
            action=action,
            why=why,
            by=by,
            note=note,
            until=until,
            symbol_digest=finding.place.symbol_digest,
            snapshot=here.snapshot.id if here.snapshot else "",
            overrules=lifecycle.overruled_by(finding, why),
        )
        events.append(ev.Decided(finding=finding.id, decision=decision))
    if here.snapshot:  # a verifier is shown what has changed since
        workspace.snapshots.save(here.snapshot)
    if share:
        _write_files(workspace, here, events)
        book = findings_here(workspace).book
        return [book.everywhere[finding.id] for finding in findings]
    entries = workspace.record(*events)
    apply_decisions(workspace, entries)
    for entry in entries:
        here.book.apply(entry)
    after_decisions(here.book, findings, voting_rules(workspace, here.last_run))
    return findings


def require_sound(
    workspace: Workspace, action: Action, why: Dismissal | None, until: date | None, *, share: bool
) -> None:
    if action is Action.DISMISS and why is None:
        raise UsageError(f"Say why it is dismissed: --why {'|'.join(Dismissal)}.")
    if action is Action.CONFIRM and why is not None:
        raise UsageError("--why is for a dismissal. Explain a confirmation with --note.")
    if until and action is Action.CONFIRM:
        raise UsageError(
            "--until is for a dismissal. A confirmed bug stays open until it is fixed."
        )
    if until and until < (today := lifecycle.today()):
        raise UsageError(f"--until {until} has passed: it is {today} in UTC. Give a later date.")
    if share and is_url(workspace.target):
        raise UsageError("--share writes files for you to commit. Run it in your own checkout.")


def chosen_by(workspace: Workspace, wanted: Filter, statuses: Collection[Status]) -> list[Finding]:
    ranked = findings_here(workspace).book.ranked()
    return wanted.select((each for each in ranked if each.status in statuses), workspace.checkout)


def _write_files(workspace: Workspace, here: FindingsHere, events: Sequence[ev.Decided]) -> None:
    root, folder = workspace.checkout.root, decision_files.folder_for(workspace.subject)
    for event in events:
        finding = here.book[event.finding]
        earlier = here.shared.paths_about(finding) if here.shared else []
        for path in earlier or [f"{folder}/{finding.id}{decision_files.SUFFIX}"]:
            decision_files.write(root, path, DecisionFile.of(finding, event.decision))


def apply_decisions(workspace: Workspace, stored: Sequence[ev.Entry]) -> None:
    """Bring each branch's statuses in line with the decisions on these entries' findings."""
    ids = {vars(entry.event)["finding"] for entry in stored}
    book = FindingBook(workspace.ledger, "", ids)
    findings = [book[id] for id in ids]
    rules = voting_rules(workspace, workspace.ledger.latest(ev.RunStarted))
    workspace.keep(after_decisions(book, findings, rules))


def waive(workspace: Workspace, key: str, by: str | None = None, note: str = "") -> ev.Problem:
    """Lets blocked work stay undone. The key may be shortened."""
    latest = workspace.ledger.latest(ev.RunFinished, workspace.checkout.branch)
    blocked = {p.key: p for p in latest.event.problems if p.blocked} if latest else {}
    if not blocked:
        raise UsageError("No work is blocked. Work is blocked once it has failed in three runs.")
    typed = key.strip().lower()
    matches = [each for each in blocked if each.lower() == typed] or [
        each for each in blocked if typed and each.lower().startswith(typed)
    ]
    if len(matches) != 1:
        listed = "".join(f"\n  {p.key}  {one_line(p.work)}" for p in blocked.values())
        raise UsageError(f"{one_line(key)} does not name one piece of blocked work:{listed}")
    workspace.record(ev.Waived(key=matches[0], by=_person(workspace, by), note=_checked(note)))
    return blocked[matches[0]]


def sign_off(
    workspace: Workspace,
    summary: Summary,
    by: str | None = None,
    note: str = "",
    *,
    not_dry: bool = False,
) -> ev.SignedOff:
    if not (summary.is_dry or not_dry):
        raise UsageError(
            f"{summary.verdict}\nGo on with `fleetaudit run`, or sign it as it is with --not-dry."
        )
    unproven = [
        *(bug for bug in summary.open_bugs if not bug.reproduced),
        *(fix for fix in summary.with_status(Status.FIXED) if not _seen_to_pass(fix)),
    ]
    signed = ev.SignedOff(
        by=_person(workspace, by),
        note=_checked(note),
        snapshot=summary.started.snapshot,
        commit=summary.started.commit,
        outcome=summary.outcome,
        waived=summary.waived,
        open_bugs=tuple(finding.id for finding in summary.open_bugs),
        disputed=tuple(finding.id for finding in summary.disputed),
        needs_a_real_run=tuple(finding.id for finding in unproven),
    )
    workspace.record(signed)
    return signed


def _seen_to_pass(fix: Finding) -> bool:
    rerun = fix.fix_checks[-1].reproduction if fix.fix_checks else None
    return fix.reproduced and rerun is not None and rerun.state is ReproState.passes


def _person(workspace: Workspace, named: str | None) -> str:
    name = one_line(named or "") or git.ask(workspace.checkout.root, "config", "user.name")
    try:
        return one_line(name or getpass.getuser(), 200)
    except (KeyError, OSError):  # a container's user may have no name
        raise UsageError("Say who you are with --by NAME.") from None


def _checked(note: str) -> str:
    if len(note) > MAX_NOTE:
        raise UsageError(f"The note has {len(note):,} characters. Shorten it to {MAX_NOTE:,}.")
    return note.strip()
