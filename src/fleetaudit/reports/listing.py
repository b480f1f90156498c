"""The list that `fleetaudit findings` prints."""

from collections import Counter
from collections.abc import Collection

from fleetaudit.app.findings import FindingsHere
from fleetaudit.app.summary import UNFINISHED, load_summary
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Outcome, Status
from fleetaudit.domain.text import one_line
from fleetaudit.ledger.events import RunFinished
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.reports.screen import Screen
from fleetaudit.reports.terminal import grouped, print_findings
from fleetaudit.snapshot.model import Snapshot
from fleetaudit.snapshot.owners import Owners

PRESSING = (Status.HALF_FIXED, Status.CONFIRMED, Status.DISPUTED, Status.UNVERIFIED)


def print_listing(
    findings: list[Finding],
    statuses: Collection[Status],
    owners: Owners,
    *,
    fold: bool,
    limit: int | None,
) -> None:
    screen = Screen()
    shown = [finding for finding in findings if finding.status in statuses]
    rows = grouped(shown) if fold else [[finding] for finding in shown]
    print_findings(screen, rows[:limit], owners)
    if limit and (beyond := sum(map(len, rows[limit:]))):
        screen.line(f"… and {beyond:,} more")
    counts = Counter(finding.status for finding in findings)
    listed = ", ".join(f"{counts[s]:,} {s}" for s in Status if s in statuses and counts[s])
    hidden = ", ".join(f"{counts[s]:,} {s}" for s in Status if s not in statuses and counts[s])
    screen.line(
        f"\n{listed}." if listed else "No findings to list.",
        hidden and f" With --all: {hidden}.",
    )


def print_left_out(
    findings: list[Finding], chosen: list[Finding], statuses: Collection[Status]
) -> None:
    before, after = (sum(f.status in statuses for f in each) for each in (findings, chosen))
    if before > after:
        Screen().line(f"The filters leave out {before - after:,} more.")


def caveat(workspace: Workspace, here: FindingsHere) -> str | None:
    """Why a short list is not good news, unless this very code is dry."""
    if (start := here.last_run) is None:
        return "No audit has run on this machine."
    ends = workspace.ledger.read([RunFinished], "run = ?", start.run)
    if not ends:
        return f"Not dry: {UNFINISHED}."
    if _has_changed(workspace, here.snapshot, start.event.snapshot):
        return (
            f"The code has changed since it was last audited. `{workspace.command} reverify` "
            f"checks fixes, and `{workspace.command} run` reads the changes."
        )
    if (end := ends[0].event).outcome is not Outcome.DRY:
        if (state := load_summary(workspace, here).state).startswith("Dry"):
            return f"{state}."
        return f"Not dry ({end.outcome}): {one_line(end.reason, 400)}"
    return None


def _has_changed(workspace: Workspace, now: Snapshot | None, audited: str) -> bool:
    """In code, or in another file that is audited. CODEOWNERS, for one, is neither."""
    if not now or now.id == audited:
        return False
    if not (then := workspace.snapshots.load(audited)):
        return True
    differing = [*then.unlike(now).files.values(), *now.unlike(then).files.values()]
    return any(file.audited or file.language for file in differing)
