"""The text of a draft pull request: what was wrong, the test, and what was run."""

from collections.abc import Sequence

from fleetaudit.delivery.wording import harmless
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.patches import Patch
from fleetaudit.reports.inert import code, prose


def describe(patch: Patch, findings: Sequence[Finding]) -> str:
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
