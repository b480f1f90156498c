"""The digest for a terminal, for Prefect's UI, for a script and for a chat."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from fleetaudit.app.digest import Digest, ProjectNews
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.text import clipped, count, one_line
from fleetaudit.reports import wording
from fleetaudit.reports.inert import code, prose
from fleetaudit.reports.screen import Screen

KINDS = ("new", "reopened", "fixed", "patched")
COLUMNS = ("Project", "Audit", "News", "Open bugs", "Disputed", "Cost")
MOST_LISTED = 50
MOST_IN_A_CHAT = 8
CHAT_ROOM = 2900  # a Slack section takes 3,000 characters


def headline(digest: Digest) -> str:
    troubles = Counter(each.health for each in _troubled(digest))
    news = digest.tidings.headline or ("" if troubles else "nothing new")
    return ", ".join(filter(None, [news, *(f"{n:,} {health}" for health, n in troubles.items())]))


def opening(digest: Digest) -> str:
    projects = count(len({each.slug for each in digest.projects}), "project")
    return (
        f"{projects} since {wording.moment(digest.since)}: {headline(digest)}. "
        f"Cost: {wording.cost(digest.usage)}."
    )


def print_digest(digest: Digest) -> None:
    screen = Screen()
    screen.line((opening(digest), "bold"))
    if troubled := _troubled(digest):
        screen.heading("Not audited to the end")
        for project in troubled:
            screen.paragraph(_trouble(project), indent=2)
    for kind, shown, more in _sections(digest):
        screen.heading(kind.capitalize())
        for project, bug in shown:
            screen.line(f"  {_item(project, bug)}")
        if more:
            screen.line(f"  {more}")
    screen.line()
    screen.table(COLUMNS, map(_row, digest.projects))


def digest_page(digest: Digest, address: Callable[[ProjectNews], str | None]) -> str:
    """In Markdown. `address` gives the page of a project's findings, if it has one."""

    def linked(project: ProjectNews) -> str:
        return f"[{code(project.title)}]({to})" if (to := address(project)) else code(project.title)

    lines = [f"**{opening(digest)}**"]
    if troubled := _troubled(digest):
        lines += ["\n## Not audited to the end\n"]
        lines += [f"- {code(p.title)} {p.health}: {prose(p.reason)}" for p in troubled]
    for kind, shown, more in _sections(digest):
        lines += [f"\n## {kind.capitalize()}\n"]
        lines += [
            f"- {bug.claim.severity} {code(bug.id)} in {linked(project)}, {code(bug.where)}: "
            f"{prose(bug.claim.title, 160)}{_patch(bug)}"
            for project, bug in shown
        ]
        lines += [f"\n{more}"] * bool(more)
    rows = [(linked(project), *_row(project)[1:]) for project in digest.projects]
    lines += ["\n## Projects\n"]
    for row in (COLUMNS, ["---"] * len(COLUMNS), *rows):
        lines += ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"]
    return "\n".join(lines) + "\n"


def as_text(digest: Digest) -> str:
    """Short enough for one message in a chat. It is plain text, and must be sent as such."""
    bugs = sorted([*digest.listed("new"), *digest.listed("reopened")], key=lambda x: x[1].rank())
    lines = [opening(digest)]
    for part in ([*map(_trouble, _troubled(digest))], [_item(*each) for each in bugs]):
        lines += [one_line(line, 160) for line in part[:MOST_IN_A_CHAT]]
        lines += [f"… and {len(part) - MOST_IN_A_CHAT:,} more."] * (len(part) > MOST_IN_A_CHAT)
    return clipped("\n".join(lines), CHAT_ROOM)


def totals(digest: Digest) -> dict[str, Any]:
    return {
        "since": digest.since.isoformat(),
        "until": digest.until.isoformat(),
        "headline": headline(digest),
        "cost": digest.usage.cost,
        "needs_attention": [each.title for each in _troubled(digest)],
    }


def as_json(digest: Digest) -> dict[str, Any]:
    def finding(project: ProjectNews, bug: Finding) -> dict[str, object]:
        return {
            "project": project.name,
            "subject": project.subject,
            "id": bug.id,
            "severity": bug.claim.severity,
            "title": bug.claim.title,
            "file": bug.place.file,
            "line": bug.place.line,
            "patch": bug.patch and {"state": bug.patch.state},
        }

    projects = [
        {
            "project": each.name,
            "subject": each.subject,
            "branch": each.branch,
            "audit": each.health,
            "reason": each.reason,
            "last_run": each.last_run and each.last_run.isoformat(),
            **{kind: len(getattr(each.tidings, kind)) for kind in KINDS},
            "open_bugs": each.open_bugs,
            "disputed": each.disputed,
            "cost": each.usage.cost,
        }
        for each in digest.projects
    ]
    lists = {kind: [finding(*pair) for pair in digest.listed(kind)] for kind in KINDS}
    return totals(digest) | {"projects": projects} | lists


def _troubled(digest: Digest) -> list[ProjectNews]:
    return [each for each in digest.projects if each.health.needs_attention]


def _sections(digest: Digest) -> Iterator[tuple[str, list[tuple[ProjectNews, Finding]], str]]:
    for kind in KINDS:
        if listed := digest.listed(kind):
            left = len(listed) - MOST_LISTED
            more = f"`fleetaudit digest --json` lists {left:,} more." if left > 0 else ""
            yield kind, listed[:MOST_LISTED], more


def _trouble(project: ProjectNews) -> str:
    return f"{project.title} {project.health}: {project.reason}"


def _item(project: ProjectNews, bug: Finding) -> str:
    claim = bug.claim
    place = one_line(f"{project.title}, {bug.where}", 300)
    return f"{claim.severity} {bug.id} in {place}: {one_line(claim.title, 160)}{_patch(bug)}"


def _patch(bug: Finding) -> str:
    return f" ({bug.patch.state} patch)" if bug.patch and bug.patch.state.is_usable else ""


def _row(project: ProjectNews) -> tuple[str, ...]:
    counts = (f"{n:,}" if project.last_run else "?" for n in (project.open_bugs, project.disputed))
    news = project.tidings.headline or "-"
    return project.title, project.health, news, *counts, wording.cost(project.usage)
