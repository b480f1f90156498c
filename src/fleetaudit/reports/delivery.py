"""What `fix --branch` and `fix --pr` print, and the text of a draft pull request."""

import shlex
from collections.abc import Mapping, Sequence

from fleetaudit.app.delivery import Delivered
from fleetaudit.app.fixing import defects_asked_for
from fleetaudit.app.summary import Summary
from fleetaudit.delivery.wording import harmless
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.patches import Patch, PatchState
from fleetaudit.domain.text import one_line
from fleetaudit.reports.inert import code, prose
from fleetaudit.reports.screen import Screen
from fleetaudit.snapshot.project import is_url


def print_delivered(each: Delivered) -> None:
    is_commit = "/" not in each.where
    where = (one_line(each.where[:12] if is_commit else each.where), "green")
    left_out = ("left out", "bold yellow")
    Screen().line(
        (f"  {each.finding}  ", "cyan"),
        where if each.where else left_out,
        f"  {one_line(each.remark, 500)}",
    )


def print_next(summary: Summary, branch: str | None, told: Mapping[str, list[Delivered]]) -> None:
    """How to take the proven patches from where they now are."""
    proven = [each for each in defects_asked_for(summary) if each.state is PatchState.PROVEN]
    if not proven:
        return
    is_folder = bool(summary.elsewhere) and not is_url(summary.elsewhere)
    git = shlex.join(["git", *["-C", summary.elsewhere] * is_folder])
    steps = [summary.command_for("show", proven[0].name)]
    if branch and any(each.where for each in told.get("commits", ())):
        steps += [f"{git} log --patch HEAD..{shlex.quote(branch)}"]
        steps += [f"{git} merge {shlex.quote(branch)}", summary.command_for("reverify")]
    elif not any(each.where for each in told.get("pull_requests", ())):
        steps += [f"{summary.command_for('patch', *(each.name for each in proven))} | {git} apply"]
        steps += [summary.command_for("reverify")]
    screen = Screen()
    screen.heading("Next")
    screen.block("\n".join(steps))


def describe(patch: Patch, findings: Sequence[Finding]) -> str:
    """What was wrong, the test, and what was run."""
    places = ", ".join(f"{code(harmless(each.where))} ({each.id})" for each in findings)
    tests = ", ".join(code(harmless(path)) for path in patch.tests)
    checks = "\n".join(
        f"- {each.step.capitalize()}: {prose(harmless(each.detail, 300))}"
        for each in patch.evidence
    )
    parts = [
        prose(harmless(patch.summary or findings[0].claim.title)),
        f"**Where:** {places}",
        tests and f"**Test:** {tests}",
        f"**What was run:**\n\n{checks}",
        "fleetaudit's models wrote and checked this patch. No person has reviewed it.",
    ]
    return "\n\n".join(filter(None, parts))
