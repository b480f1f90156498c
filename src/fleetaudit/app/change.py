"""What may be said in public about a change: its own bugs, and nothing of those already there."""

from dataclasses import replace

from fleetaudit.app.summary import RecentNews, Summary
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.text import count
from fleetaudit.errors import UsageError


def without_backlog(summary: Summary) -> Summary:
    if not summary.started.since:
        raise UsageError(
            "--new-only needs the latest run to be of a change. "
            f"Start with `{summary.command} run --since REF`."
        )
    ids = summary.new_ids
    if finished := summary.finished:
        # A failure's reason can quote what a model said about any finding.
        failed = f"{count(len(finished.problems), 'piece')} of work failed"
        hidden = {
            "key": "",
            "work": "some work",
            "reason": "See the full report.",
            "blocked": False,
        }
        finished = finished.model_copy(
            update={
                "reason": failed if finished.problems else finished.reason,
                "problems": tuple(each.model_copy(update=hidden) for each in finished.problems),
                "remarks": (),
                "numbers": (),
            }
        )
    findings = [_alone(each, ids) for each in summary.findings if each.id in ids]
    return replace(
        summary,
        finished=finished,
        findings=findings,
        changes=RecentNews(
            summary.changes.since, [f for f in findings if f.status.is_open], [], []
        ),
        rounds=[],
        lens_yields=[],
        signoffs=[],
        hides_backlog=True,
    )


def _alone(finding: Finding, ids: frozenset[str]) -> Finding:
    """A patch for a whole family would point to its older members."""
    own = {id: patch for id, patch in finding.patches.items() if ids.issuperset(patch.findings)}
    return replace(finding, patches=own)
