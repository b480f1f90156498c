"""A report's first line: whether the audit finished and what it left out, in plain words."""

from collections import Counter

from fleetaudit.app.summary import Summary
from fleetaudit.domain.terms import Outcome, Status
from fleetaudit.domain.text import count


def first_line(summary: Summary) -> str:
    return f"{how_far(summary)}. {left_out(summary)}"


def how_far(summary: Summary) -> str:
    finished, started = summary.finished, summary.started
    if not finished or summary.outcome is Outcome.INCOMPLETE:
        return "The audit did not finish"
    if finished.cut_short:
        return "The audit ran out of money or time"
    if summary.outcome is Outcome.DRY:
        return "The audit finished"
    if started.command != "run":
        return "The last run only checked known findings"
    if started.since:
        return "The audit covered this change only"
    return "The audit covered part of the code" if started.around else "The audit stopped early"


def left_out(summary: Summary) -> str:
    if not summary.finished:
        return "What it left out is not known."
    lines = sum(shard.lines for shard in summary.shards)
    unread = lines - sum(shard.lines_read for shard in summary.shards)
    readings = sum(len(shard.lenses_left) for shard in summary.shards if shard.state == "wet")
    unvoted = len(summary.with_status(Status.UNVERIFIED))
    reasons = [reason for reason, _ in Counter(why for _, why in summary.skips).most_common(4)]
    kinds = "; ".join(reasons[:3] + ["…"] * (len(reasons) > 3))
    parts = {
        f"{unread:,} of {count(lines, 'line')}": unread,
        f"{count(readings, 'further reading')}": readings and not summary.is_partial,
        f"the votes on {count(unvoted, 'finding')}": unvoted,
        f"{count(len(summary.problems), 'piece')} of work that failed": summary.problems,
        count(len(summary.waived), "waived reading"): summary.waived,
        f"later changes to {count(summary.changed_since_run, 'file')}": summary.changed_since_run,
        f"{count(len(summary.skips), 'skipped path')} ({kinds})": summary.skips,
    }
    if not (named := [part for part, applies in parts.items() if applies]):
        return "It left no code unread."
    return f"It left out {' and '.join(filter(None, [', '.join(named[:-1]), named[-1]]))}."
