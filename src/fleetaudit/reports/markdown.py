"""The report as a pull request comment."""

from collections.abc import Iterator

from fleetaudit.app.summary import Summary
from fleetaudit.domain.findings import Finding, by_family
from fleetaudit.domain.terms import Outcome, Status
from fleetaudit.domain.text import clipped, count
from fleetaudit.reports import completion, wording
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
    yield f"**{prose(completion.first_line(summary), 600)}**"
    yield prose(summary.verdict, 3000)
    if summary.outcome is Outcome.DRY:
        yield wording.DRY_MEANS
    yield from _of_the_change(summary) if summary.started.since else _of_the_project(summary)
    yield _section("Shards that do not dry", [f"- {code(s.name)}" for s in summary.restless])
    failures = [
        f"- {code(problem.work)}: {prose(problem.reason, 240)}"
        + (f" Blocked; its key is {code(problem.key)}." if problem.blocked else "")
        for problem in sorted(summary.problems, key=lambda problem: not problem.blocked)
    ]
    yield _section("Work that failed", failures)
    if not summary.started.since:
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


def _of_the_project(summary: Summary) -> Iterator[str | None]:
    changes = summary.changes
    yield wording.changes(summary)
    if len(changes.new) < len(summary.open_bugs):  # or the list would come twice
        yield _section("New", [_item(each) for each in changes.new])
    yield _section("Reopened", [_item(each) for each in changes.reopened])
    yield _section("Fixed", [_item(each) for each in changes.fixed])
    yield _curve(summary)
    yield _section("Open bugs", _worst_in_full(summary, summary.open_bugs), ROOM_FOR_BUGS)
    yield from _undecided(summary.findings)


def _of_the_change(summary: Summary) -> Iterator[str | None]:
    """Whoever opened the pull request is told nothing about the older findings but their number."""
    bugs = summary.brought_in or []
    if len(summary.open_bugs) > len(bugs):
        yield f"{wording.brought_in(summary) or ''} The others are not listed here.".lstrip()
    yield _section("Brought in by this change", _worst_in_full(summary, bugs), ROOM_FOR_BUGS)
    yield _section("Fixed", [_item(each) for each in summary.changes.fixed])
    yield from _undecided([each for each in summary.findings if each.id in summary.new_ids])


def _undecided(findings: list[Finding]) -> Iterator[str | None]:
    disputed = [each for each in findings if each.status is Status.DISPUTED]
    disputes = [f"{_item(each)} — {prose(each.reason, 240)}" for each in disputed]
    yield _section("Disputed: a person decides", disputes, ROOM_FOR_DISPUTES)
    yield _section("Unverified", [_item(f) for f in findings if f.status is Status.UNVERIFIED])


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


def _worst_in_full(summary: Summary, bugs: list[Finding]) -> list[str]:
    """The details leave room for a line on each of the next bugs."""
    families = by_family(bugs)
    details = [_detail(members, summary.link(members[0])) for members in families[:TOP]]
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


def _detail(members: list[Finding], link: str | None) -> str:
    lead, *rest = members
    where = f"[{code(lead.where)}]({link})" if link else code(lead.where)
    parts = [
        f"#### {lead.claim.severity}: {prose(lead.claim.title, 160)}",
        f"{code(lead.id)} at {where}, {lead.status}, {wording.grade(lead)}. {lead.why_ranked}",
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
