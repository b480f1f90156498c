"""The report as a pull request comment."""

from collections.abc import Iterator

from fleetaudit.app.summary import Summary
from fleetaudit.domain.findings import Finding, by_family
from fleetaudit.domain.terms import Outcome, Status
from fleetaudit.domain.text import clipped, count
from fleetaudit.reports import wording
from fleetaudit.reports.inert import block, code, paragraphs, prose
from fleetaudit.reports.patches import patch_as_markdown

# GitHub takes 65,536 characters. The sections' rooms add up to 56,000, and the rest is bounded.
ROOM_FOR_BUGS = 24_000
ROOM_FOR_DISPUTES = 8_000
ROOM_FOR_OTHERS = 2_400
TOP = 10
LONGEST_DIFF = 2_400
MOST_SIBLINGS = 12
MOST_ROUNDS = 30


def as_markdown(summary: Summary) -> str:
    return "\n\n".join(filter(None, _parts(summary))) + "\n"


def _parts(summary: Summary) -> Iterator[str | None]:
    yield f"## fleetaudit: {code(summary.project, 100)}"
    yield f"**{prose(summary.verdict, 3000)}**"
    if summary.outcome is Outcome.DRY:
        yield wording.DRY_MEANS
    yield wording.changes(summary)
    yield wording.brought_in(summary)
    yield _section("Brought in by this change", [_item(bug) for bug in summary.brought_in or ()])
    if len(summary.changes.new) < len(summary.open_bugs):  # or the list would come twice
        yield _section("New", [_item(each) for each in summary.changes.new])
    yield _section("Reopened", [_item(each) for each in summary.changes.reopened])
    yield _section("Fixed", [_item(each) for each in summary.changes.fixed])
    yield _curve(summary)

    families = by_family(summary.open_bugs)
    yield _section("Open bugs", _worst_in_full(families), ROOM_FOR_BUGS)
    disputes = [f"{_item(each)} — {prose(each.reason, 240)}" for each in summary.disputed]
    yield _section("Disputed: a person decides", disputes, ROOM_FOR_DISPUTES)
    yield _section("Unverified", [_item(each) for each in summary.with_status(Status.UNVERIFIED)])
    yield _section("Shards that do not dry", [f"- {code(s.name)}" for s in summary.restless])
    failures = [
        f"- {code(problem.work)}: {prose(problem.reason, 240)}"
        + (f" Blocked; its key is {code(problem.key)}." if problem.blocked else "")
        for problem in sorted(summary.problems, key=lambda problem: not problem.blocked)
    ]
    yield _section("Work that failed", failures)
    yield _section("Left unread", [f"- {code(shard.name)}" for shard in summary.unread])
    yield _section("Remarks", [f"- {prose(remark, 400)}" for remark in summary.remarks])
    signoffs = [
        f"- {code(each.record.by)} on {wording.moment(each.at)}, "
        f"snapshot {code(each.record.snapshot)}"
        for each in reversed(summary.signoffs)
    ]
    yield _section("Signed off", signoffs)
    yield "### Coverage and cost"
    yield prose(wording.coverage(summary), 500)
    yield wording.spending(summary).replace("$", r"\$")
    verifiers = code(", ".join(summary.started.verifiers))
    yield (
        f"Snapshot {code(summary.started.snapshot)}, read by {code(summary.started.finder, 100)} "
        f"and verified by {verifiers}. `{summary.command} show ID` has the votes and the proof."
    )


def _section(title: str, entries: list[str], room: int = ROOM_FOR_OTHERS) -> str | None:
    if not entries:
        return None
    kept: list[str] = []
    for entry in entries:
        room -= len(entry) + 1
        if room < 0:
            left = len(entries) - len(kept)
            kept.append(f"\n{left:,} more in `fleetaudit report --format html`.")
            break
        kept.append(entry)
    return "\n".join([f"### {title}\n", *kept]).rstrip()


def _worst_in_full(families: list[list[Finding]]) -> list[str]:
    """The details leave room for a line on each of the next bugs."""
    details = [_detail(members) for members in families[:TOP]]
    while sum(map(len, details)) > ROOM_FOR_BUGS - ROOM_FOR_OTHERS:
        details.pop()
    return details + [_item(lead, len(rest)) for lead, *rest in families[len(details) :]]


def _curve(summary: Summary) -> str | None:
    rows = [f"| {r.number} | {r.axis} | {r.confirmed} |" for r in summary.rounds[:MOST_ROUNDS]]
    head = ["| Round | Axis | Confirmed |", "| --: | --- | --: |"]
    return "\n".join(head + rows) if rows else None


def _item(finding: Finding, siblings: int = 0) -> str:
    claim = finding.claim
    more = f" and {count(siblings, 'more place')}" if siblings else ""
    patch = f", patch: {finding.patch.state}" if finding.patch else ""
    return (
        f"- {code(finding.id)} {claim.severity} {prose(claim.title, 160)} "
        f"at {code(finding.where)}{more}{patch}"
    )


def _detail(members: list[Finding]) -> str:
    lead, *rest = members
    parts = [
        f"#### {lead.claim.severity}: {prose(lead.claim.title, 160)}",
        f"{code(lead.id)} at {code(lead.where)}, {lead.status}, {wording.grade(lead)}",
        paragraphs(lead.claim.description, 900),
        block(clipped(lead.claim.evidence, 400)),
    ]
    if lead.status is Status.HALF_FIXED:
        parts.append(f"Still wrong: {prose(lead.reason, 400)}")
    if rest:
        places = ", ".join(code(member.where, 100) for member in rest[:MOST_SIBLINGS])
        left = len(rest) - MOST_SIBLINGS
        parts.append(f"Also at {places}" + (f" and {left:,} more" if left > 0 else ""))
    if lead.patch:
        parts.append(patch_as_markdown(lead.patch, lead.id, LONGEST_DIFF))
    return "\n\n".join(parts) + "\n"
