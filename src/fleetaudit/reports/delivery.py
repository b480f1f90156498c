"""What `fix --branch` and `fix --pr` print, and the text of a draft pull request."""

from collections.abc import Sequence

from fleetaudit.app.delivery import Delivered
from fleetaudit.delivery.wording import harmless
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.patches import Patch
from fleetaudit.domain.text import one_line
from fleetaudit.reports.inert import code, prose
from fleetaudit.reports.screen import Screen


def print_delivered(each: Delivered) -> None:
    is_commit = "/" not in each.where
    where = (one_line(each.where[:12] if is_commit else each.where), "green")
    left_out = ("left out", "bold yellow")
    Screen().line(
        (f"  {each.finding}  ", "cyan"),
        where if each.where else left_out,
        f"  {one_line(each.remark, 500)}",
    )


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
