"""Phrases that every report words alike. They are plain text, which each format must escape."""

from collections import Counter
from datetime import datetime

from fleetaudit.app.summary import Summary
from fleetaudit.domain.findings import Finding, StatusChange
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.domain.terms import News, Status
from fleetaudit.domain.text import count, one_line
from fleetaudit.ledger.figures import Usage

DRY_MEANS = "Dry means that these models stopped finding things, not that no bug is left."
BEFORE_THE_FIX = "This is how it ran before the fix."


def grade(finding: Finding) -> str | None:
    """How a bug was shown. A finding that is not held to be a bug has no grade."""
    if not (finding.status.is_open or finding.status is Status.FIXED):
        return None
    return "reproduced" if finding.reproduced else "reasoned"


def status_change(change: StatusChange) -> str:
    status = f"{change.status} again" if change.news is News.REOPENED else change.status
    return one_line(f"{status} on {change.branch}" if change.branch else status)


def moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return "under $0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def cost(usage: Usage) -> str:
    if usage.cost is None and usage.known_cost:
        return f"unknown ({dollars(usage.known_cost)} for the priced models)"
    return dollars(usage.cost)


def spending(summary: Summary) -> str:
    latest, total = summary.usage.latest, summary.usage.total
    return (
        f"This run: {count(latest.calls, 'call')}, {latest.input_tokens:,} tokens in "
        f"({latest.cached_tokens:,} cached), {latest.output_tokens:,} out, cost {cost(latest)}. "
        f"All runs: {count(total.calls, 'call')}, cost {cost(total)}."
    )


def coverage(summary: Summary) -> str:
    if not summary.finished:
        return "Coverage is not known until the run finishes."
    lines = sum(shard.lines for shard in summary.shards)
    read = sum(shard.lines_read for shard in summary.shards)
    states = Counter(shard.state for shard in summary.shards)
    text = f"Read {read:,} of {count(lines, 'line')} in {count(len(summary.shards), 'shard')}"
    text += f" ({_tallied(states)})." if states else "."
    if left := sum(len(shard.lenses_left) for shard in summary.shards):
        text += f" Still to do: {count(left, 'reading')}."
    if summary.skips:
        reasons = Counter(reason for _, reason in summary.skips)
        text += f" Skipped {count(len(summary.skips), 'path')} ({_tallied(reasons)})."
    return text


def changes(summary: Summary) -> str:
    found = summary.changes
    return (
        f"Since {moment(found.since)}: {len(found.new):,} new, {len(found.fixed):,} fixed, "
        f"{len(found.reopened):,} reopened."
    )


def placing(test: Reproduction) -> str:
    """What goes before the test's path."""
    return "Add it to the end of" if test.appended else "Save it as"


def needs(test: Reproduction) -> str:
    return (
        f"It ran with {' and '.join(test.provided)}. Without them it may be skipped, which is "
        "not a pass. It may write to a database, so give it one that can be thrown away."
    )


def status_reason(finding: Finding) -> str:
    """Why it has its status, and what keeps that from being certain."""
    unknown = finding.standing.unknown
    return f"{unknown}. {finding.reason}".strip() if unknown else finding.reason


def brought_in(summary: Summary) -> str | None:
    if (bugs := summary.brought_in) is None or summary.hides_backlog:
        return None
    return f"Of the open bugs, this change brought in {len(bugs) or 'none'}."


def _tallied(counts: Counter[str], most: int = 6) -> str:
    parts = [f"{name}: {number:,}" for name, number in counts.most_common(most)]
    return ", ".join(parts + ["…"] * (len(counts) > most))


def marked(excerpt: list[tuple[int, str]], line: int) -> list[str]:
    """Numbered code, with an arrow at the cited line."""
    width = len(str(excerpt[-1][0]))
    return [f"{'>' if n == line else ' '} {n:{width}} | {text[:400]}" for n, text in excerpt]
