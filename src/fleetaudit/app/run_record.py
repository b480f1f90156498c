"""A run's last entries in the ledger: how each round, and the whole run, came out."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from fleetaudit.app.findings import FindingsHere
from fleetaudit.app.run import Run
from fleetaudit.app.summary import Summary, load_summary
from fleetaudit.domain.terms import Outcome, Status
from fleetaudit.domain.text import count, one_line
from fleetaudit.errors import UsageError
from fleetaudit.ledger import events as ev
from fleetaudit.ledger import figures
from fleetaudit.schedule.numbers import cited_numbers, remarks_on
from fleetaudit.schedule.outcome import FINISHED, coverage, outcome_of, ran_out, waived_work
from fleetaudit.schedule.outlook import outlook
from fleetaudit.schedule.readings import axis_of
from fleetaudit.snapshot.masking import mask
from fleetaudit.stages.reverify.fix_check import baseline

INTERRUPTED = "the run was interrupted; the next goes on from here"
BRANCHES_KEPT = 20


@contextmanager
def accounted_for(run: Run) -> Iterator[None]:
    """Whatever breaks a run off, the ledger says that it is incomplete, and why."""
    try:
        yield
    except BaseException as error:
        if run.running:
            cause = str(error) if isinstance(error, UsageError) else f"the run broke off: {error!r}"
            cause = cause if isinstance(error, Exception) else INTERRUPTED
            finish(run, failure=one_line(mask(cause), 500))
        raise


def end_round(run: Run, number: int) -> ev.RoundFinished:
    run.reload_decisions()
    wet = sum(each.state not in FINISHED for each in coverage(run.agenda.readings))
    finished = ev.RoundFinished(
        round=number, axis=axis_of(number), readings=run.progress.done, wet_shards=wet
    )
    run.record(finished)
    return finished


def finish(run: Run, *, failure: str = "", by_plan: str = "") -> ev.RunFinished:
    """`failure` says why the run was broken off, and `by_plan` why it was meant to end early."""
    run.reload_decisions()
    gateway, agenda, lineage = run.fleet.gateway, run.agenda, run.tracker.lineage
    branch = lineage.parent.branch if lineage.parent else run.book.branch
    earlier = run.workspace.ledger.latest(ev.RunFinished, branch)
    last_dry, last_read = (
        (earlier.event.last_dry, earlier.event.last_read) if earlier else (None, "")
    )
    shards = coverage(agenda.readings, lineage.changes_from(last_read))
    outcome, reason = outcome_of(agenda, run.fleet, shards, by_plan or _partial(run, shards))
    if failure := failure or gateway.halted:
        outcome, reason = Outcome.INCOMPLETE, failure
    if is_dry := outcome is Outcome.DRY:
        last_dry = ev.DryRun(at=datetime.now(UTC), snapshot=run.code.snapshot.id)
    if not any(run.worklog.has_changed(each.id, each.digest) for each in run.code.shards):
        last_read = run.code.snapshot.id
    numbers = cited_numbers(agenda.readings)
    lacks_money = gateway.budget.exhausted and not (is_dry or failure)
    more_money = outlook(agenda, run.costs) if lacks_money and agenda.goes_into_rounds else []
    if is_dry and (why := ran_out(run.fleet)):  # on a patch, say
        more_money = [f"Some work was left undone: {why}."]
    bugs = [each for each in run.book if each.ever_confirmed]
    finished = ev.RunFinished(
        outcome=outcome,
        reason=reason,
        cut_short=not is_dry and (gateway.budget.exhausted or gateway.out_of_time),
        interrupted=not is_dry and (bool(failure) or run.fleet.stopped),
        shards=tuple(shards),
        skips=tuple((skip.path, skip.reason) for skip in run.code.snapshot.skips),
        problems=tuple(agenda.attempts.problems.values()),
        numbers=numbers,
        remarks=(
            *gateway.remarks,
            *remarks_on(numbers),
            *_on_ungrounded(run),
            *run.shared.remarks(),
            *more_money,
        ),
        new_bugs=_new_bugs(run),
        not_read=run.since.remark if run.since else "",
        waived=waived_work(agenda),
        unchecked=tuple(
            each.id
            for each in bugs
            if each.status is Status.UNVERIFIED and not run.config.why_left_out(each.place.file)
        ),
        last_dry=last_dry,
        last_read=last_read,
    )
    run.record(finished)
    run.running = False
    run.journal.flush()
    run.code.whole.lookups.keep(run.workspace.lookups_file)
    _prune(run)
    return finished


def _on_ungrounded(run: Run) -> list[str]:
    """Such a report may be of a real bug, and no count of bugs holds it."""
    ids = [each.id for each in run.book if each.status is Status.UNGROUNDED]
    if not ids:
        return []
    named = ", ".join(ids[:5] + ["…"] * (len(ids) > 5))
    return [
        f"{count(len(ids), 'report')} quoted no code of this project or described nothing, and "
        f"got no vote (ungrounded): {named}. Look with `{run.workspace.command} show {ids[0]}`."
    ]


def _partial(run: Run, read: list[ev.ShardCoverage]) -> str:
    if run.request.command != "run":
        return f"only `{run.request.command}` was asked for"
    if around := run.request.around:
        near = (
            it
            for it, shard in zip(read, run.code.shards, strict=True)
            if shard.id in run.agenda.around
        )
        shards = f"{len(run.agenda.around):,} of {count(len(run.code.shards), 'shard')}"
        left = "" if all(each.state in FINISHED for each in near) else ", and not until dry"
        return (
            f"only the code around {one_line(', '.join(around), 150)} was audited ({shards}){left}"
        )
    return f"only the change since {run.request.since} was audited" if run.since else ""


def _new_bugs(run: Run) -> tuple[str, ...] | None:
    if not (new := run.new_bugs()):
        return None
    in_doubt = (Status.DISPUTED, Status.UNVERIFIED)
    live = (each for each in run.book if each.status.is_open or each.status in in_doubt)
    return tuple(finding.id for finding in live if new.includes(finding))


def _prune(run: Run) -> None:
    """Keep each branch's last snapshots, and those that a later change will be compared with."""
    keep = figures.latest_snapshots(run.workspace.ledger, BRANCHES_KEPT)
    for finding in run.book.everywhere.values():
        keep.update(decision.snapshot for decision in finding.decisions.values())
        if finding.standing.settled.is_or_was_a_bug and not finding.place.gone:
            keep.add(baseline(finding))
        if any(seen.standing.status.is_open for seen in finding.on_branch.values()):
            keep.add(baseline(finding))
            keep.update(vote.basis.snapshot for vote in list(finding.votes.values())[-1:])
    run.workspace.snapshots.prune(keep)


def summary_of(run: Run) -> Summary:
    [started] = run.workspace.ledger.read([ev.RunStarted], "run = ?", run.journal.run)
    return load_summary(run.workspace, FindingsHere(run.book, run.code.whole.snapshot, started))
