"""The summary that a run prints last, and lists of findings."""

from collections.abc import Sequence

from fleetaudit.app.summary import Summary
from fleetaudit.domain.findings import Finding, by_family
from fleetaudit.domain.terms import Due, Outcome, Severity, Status
from fleetaudit.domain.text import count, one_line
from fleetaudit.ledger.events import SignedOff
from fleetaudit.reports import wording
from fleetaudit.reports.screen import Screen
from fleetaudit.snapshot.owners import Owners

TOP = 10
BAR = 30
LONGEST_ALIGNED = 60
OUTCOME_STYLES = {Outcome.DRY: "green", Outcome.STOPPED: "yellow", Outcome.INCOMPLETE: "red"}
SEVERITY_STYLES = {Severity.HIGH: "bold red", Severity.MED: "yellow", Severity.LOW: "dim"}


def print_summary(summary: Summary) -> None:
    screen = Screen()
    doubts = summary.outcome is Outcome.DRY and (summary.disputed or summary.waived)
    screen.line(
        (summary.verdict, f"bold {'yellow' if doubts else OUTCOME_STYLES[summary.outcome]}")
    )
    if summary.outcome is Outcome.DRY:
        screen.line((wording.DRY_MEANS, "dim"))
    for news in filter(None, [wording.changes(summary), wording.brought_in(summary)]):
        screen.line(news)
    _print_curve(screen, summary)
    for title, findings in (
        ("Brought in by this change", summary.brought_in or ()),
        ("Open bugs", summary.open_bugs),
        ("Fixed", summary.changes.fixed),
        ("Disputed: a person decides", summary.disputed),
    ):
        if groups := grouped(findings):
            screen.heading(title)
            print_findings(screen, groups[:TOP])
            if len(groups) > TOP:
                screen.line(f"… and {sum(map(len, groups[TOP:])):,} more")
    _print_list(screen, "Shards that do not dry", [shard.name for shard in summary.restless])
    _print_failures(screen, summary)
    _print_list(screen, "Waived", summary.waived)
    _print_list(screen, "Left unread", [shard.name for shard in summary.unread])
    _print_list(screen, "Remarks", summary.remarks, len(summary.remarks))
    screen.line()
    screen.line(wording.coverage(summary))
    screen.line(wording.spending(summary))
    screen.heading("Next")
    steps = _next_steps(summary)
    width = max((len(each) for each in steps if len(each) <= LONGEST_ALIGNED), default=0)
    for command, purpose in steps.items():
        screen.line(f"  {command.ljust(width)}", (f"  # {purpose}", "dim"))


def grouped(findings: Sequence[Finding]) -> list[list[Finding]]:
    """A family once for each status that its members have."""
    statuses = dict.fromkeys(finding.status for finding in findings)
    return [
        members
        for status in statuses
        for members in by_family(finding for finding in findings if finding.status is status)
    ]


def print_findings(
    screen: Screen, groups: Sequence[Sequence[Finding]], owners: Owners | None = None
) -> None:
    for lead, *rest in groups:
        severity, grade = lead.claim.severity, wording.grade(lead)
        notes = [one_line(lead.where), f"{lead.status}, {grade}" if grade else lead.status]
        if patch := lead.patch:
            notes.append(f"patch: {patch.state}")
        if owners and (names := owners.of(lead.place.file)):
            notes.append(one_line(" ".join(names), 100))
        if rest:
            ids = " ".join(member.id for member in rest[:TOP]) + " …" * (len(rest) > TOP)
            notes.append(f"{count(len(rest), 'more place')}: {ids}")
        below = "\n" + " " * (len(lead.id) + 8)
        reason = one_line(wording.status_reason(lead), 200)
        is_plain_bug = lead.status is Status.CONFIRMED and lead.standing.due is Due.NOTHING
        screen.line(
            (lead.id, "cyan"),
            (f"  {severity:4}  ", SEVERITY_STYLES[severity]),
            one_line(lead.claim.title, 200),
            (below + "  ".join(notes), "dim"),
            below + reason if reason and not is_plain_bug else "",
        )


def _print_curve(screen: Screen, summary: Summary) -> None:
    if not summary.rounds:
        return
    screen.heading("Confirmed by round")
    scale = BAR / max(BAR, *(each.confirmed for each in summary.rounds))
    for each in summary.rounds:
        bar = "█" * max(round(each.confirmed * scale), each.confirmed > 0)
        screen.line(f"{each.number:3} {each.axis:10} {each.confirmed:4} ", (bar, "cyan"))


def _print_failures(screen: Screen, summary: Summary) -> None:
    failures = [
        f"{problem.work}: {one_line(problem.reason, 300)}"
        + (f" (blocked: {summary.command} waive {problem.key})" if problem.blocked else "")
        for problem in sorted(summary.problems, key=lambda problem: not problem.blocked)
    ]
    _print_list(screen, "Work that failed", failures)


def _print_list(screen: Screen, title: str, items: Sequence[str], most: int = 5) -> None:
    if items:
        screen.heading(title)
    for item in items[:most]:
        screen.line(f"  {one_line(item)}")
    if len(items) > most:
        screen.line(f"  … and {len(items) - most:,} more")


def _next_steps(summary: Summary) -> dict[str, str]:
    steps = {}
    if bugs := summary.brought_in or summary.open_bugs:
        steps[f"show {bugs[0].id}"] = "the code, the votes and the proof"
        steps["brief --top 3"] = "a hand-off for whoever fixes them"
    if summary.disputed:
        steps[f"decide {summary.disputed[0].id} confirm"] = "or: dismiss --why false"
    if summary.outcome is Outcome.DRY:
        steps["signoff"] = "record that you accept the result"
    else:
        steps["run"] = "go on; answers already paid for are kept"
    steps["report --format html --output report.html"] = "everything, on one page"
    return {summary.command_for(*words.split()): purpose for words, purpose in steps.items()}


def print_checked(summary: Summary, findings: Sequence[Finding]) -> None:
    """What `verify` or `reverify` made of the findings that it was asked about."""
    screen, named = Screen(), summary.started.findings
    for finding in findings:
        title = one_line(f"{finding.where}: {finding.claim.title}", 300)
        screen.line((finding.id, "cyan"), (f" is {finding.status}. ", "bold"), title)
        if named and finding.id not in named:
            screen.line("  It is listed because a fix that you asked about brought it in.")
        if reason := wording.status_reason(finding):
            screen.paragraph(reason, indent=2)
    if summary.outcome is Outcome.INCOMPLETE or (summary.finished and summary.finished.cut_short):
        stopped = f"Not finished: {summary.why} Run the command again to go on."
        screen.line((stopped, "bold red"))
    _print_failures(screen, summary)
    _print_list(screen, "Remarks", summary.remarks, len(summary.remarks))
    screen.line()
    screen.line((" ".join([f"In the whole project: {summary.tally}.", *summary.labels]), "dim"))
    screen.line((wording.spending(summary), "dim"))


def print_signoff(summary: Summary, signed: SignedOff) -> None:
    screen = Screen()
    commit = f" of commit {signed.commit[:12]}" if signed.commit else ""
    screen.line((f"{signed.by} signed off snapshot {signed.snapshot}{commit}.", "bold"))
    screen.line(summary.verdict)
    for title, ids in (
        ("Still open", signed.open_bugs),
        ("Still disputed", signed.disputed),
        ("Only reasoned: try these on a real device or run", signed.needs_a_real_run),
    ):
        if named := set(ids):
            screen.heading(title)
            print_findings(screen, grouped([f for f in summary.findings if f.id in named]))
    _print_list(screen, "Waived, and so never read", signed.waived)
    screen.line()
    screen.paragraph(
        "Reading cannot show timing under load, layout, hardware, or how outside services and "
        "production data behave. Those need a real run."
    )
