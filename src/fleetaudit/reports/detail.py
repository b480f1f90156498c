"""One finding in full, for a terminal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fleetaudit.app.findings import FindingsHere
from fleetaudit.app.summary import excerpt
from fleetaudit.domain.facts import Citation
from fleetaudit.domain.findings import Finding, by_family
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.domain.terms import Status
from fleetaudit.domain.text import count, one_line
from fleetaudit.ledger.workspace import Workspace
from fleetaudit.reports import wording
from fleetaudit.reports.patches import print_patch
from fleetaudit.reports.screen import Screen
from fleetaudit.reports.terminal import SEVERITY_STYLES
from fleetaudit.snapshot.owners import Owners


@dataclass(frozen=True)
class Case:
    finding: Finding
    siblings: list[Finding]
    excerpt: list[tuple[int, str]]
    command: str
    owners: tuple[str, ...] = ()


def cases_of(workspace: Workspace, here: FindingsHere, findings: Iterable[Finding]) -> list[Case]:
    families = {each[0].family: each for each in by_family(here.book.ranked())}
    owners = Owners.read(workspace.checkout)
    return [
        Case(
            finding,
            [member for member in families[finding.family] if member.id != finding.id],
            excerpt(here.snapshot, finding),
            workspace.command,
            owners.of(finding.place.file),
        )
        for finding in findings
    ]


def print_case(case: Case) -> None:
    screen, finding = Screen(), case.finding
    _print_claim(screen, case)
    _print_votes(screen, finding)
    if reproduction := finding.reproduction:
        runtime = one_line(reproduction.runtime)
        screen.heading(f"Reproduction ({runtime})" if runtime else "Reproduction")
        if reproduction.program:
            screen.block(reproduction.program)
            screen.line()
        if finding.status is Status.FIXED:
            screen.line((wording.BEFORE_THE_FIX, "yellow"))
        print_outcome(screen, reproduction)
        if reproduction.path:
            screen.line(f"{wording.placing(reproduction)} {one_line(reproduction.path)}")
            screen.line(f"Its command: {one_line(reproduction.command)}")
        if reproduction.provided:
            screen.paragraph(one_line(wording.needs(reproduction)))
        if reproduction.program:
            screen.line(f"To run it again: fleetaudit reproduce {finding.id}")
    if patch := finding.patch:
        print_patch(screen, patch, finding.id)
    if finding.fix_checks:
        screen.heading("Checks of fixes")
    for check in finding.fix_checks:
        screen.line((check.status, "bold"), (f"  {one_line(check.model)}", "dim"))
        _print_reasoning(screen, check.reason, check.citations)
    if case.siblings:
        screen.heading("The same defect elsewhere")
    for sibling in case.siblings:
        screen.line((sibling.id, "cyan"), f"  {one_line(sibling.where)}  {sibling.status}")
    _print_history(screen, finding)


def print_outcome(screen: Screen, reproduction: Reproduction) -> None:
    screen.line((reproduction.state, "bold"), f": {one_line(reproduction.reason)}")
    screen.block(reproduction.output)


def _print_claim(screen: Screen, case: Case) -> None:
    finding = case.finding
    claim, place = finding.claim, finding.place
    screen.line(
        (finding.id, "cyan"),
        (f"  {claim.severity}  ", SEVERITY_STYLES[claim.severity]),
        (one_line(claim.title), "bold"),
    )
    screen.line(one_line(finding.where + (place.symbol and f" in {place.symbol}")))
    if case.owners:
        screen.line(one_line(f"Owned by {', '.join(case.owners)}"))
    impact = None if finding.why_ranked else finding.impact
    harm = f"harm: {impact.harm}, users who meet it: {impact.reach}" if impact else ""
    screen.line(", ".join(filter(None, [finding.status, wording.grade(finding), harm])))
    for reason in filter(None, [finding.why_ranked, wording.status_reason(finding)]):
        screen.paragraph(reason)
    screen.line()
    screen.paragraph(claim.description)
    for other in finding.other_reports:
        screen.paragraph(one_line(f"Also reported at {other.where}: {other.claim.title}"))
    if case.excerpt:
        screen.line()
        for row in wording.marked(case.excerpt, place.line):
            screen.line((row, "bold red" if row.startswith(">") else ""))
    if not (case.excerpt and place.intact):
        screen.heading("Evidence, as it was reported")
        screen.block(claim.evidence)


def _print_votes(screen: Screen, finding: Finding) -> None:
    if finding.votes:
        screen.heading("Votes")
    for vote in finding.counted:
        screen.line(
            f"{one_line(vote.question)}: ",
            (vote.verdict, "bold red" if vote.objects else "bold green"),
            (f"  {one_line(vote.model)}{'' if vote.calibrated else ', uncalibrated'}", "dim"),
        )
        _print_reasoning(screen, vote.reason, vote.citations)
    if others := len(finding.votes) - len(finding.counted):
        screen.line((f"Not counted in this status: {count(others, 'other vote')}.", "dim"))


def _print_reasoning(screen: Screen, reason: str, citations: Sequence[Citation]) -> None:
    screen.paragraph(reason, indent=2)
    for cited in citations:
        screen.line(("  " + one_line(f"{cited.where}: {cited.quote}", 300), "dim"))


def _print_history(screen: Screen, finding: Finding) -> None:
    screen.heading("History")
    if finding.author:
        screen.line(f"Written by {one_line(finding.author)}.")
    when = f" in round {finding.round}" if finding.round else ""
    screen.line(one_line(f"Found by {finding.finder}{when}, through {', '.join(finding.lenses)}."))
    for change in finding.history:
        said = f"  {wording.status_change(change)}  {one_line(change.reason, 200)}"
        screen.line((wording.moment(change.at), "dim"), said.rstrip())
