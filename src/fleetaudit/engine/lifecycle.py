"""A run's first and last entries in the ledger: what it looks at, and how it came out."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from fleetaudit.documents.numbers import cited_numbers, remarks_on
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Outcome, Status
from fleetaudit.domain.text import count, one_line, squeezed
from fleetaudit.engine import agenda, readings, reverify
from fleetaudit.engine.changes import Changes
from fleetaudit.engine.codebase import symbol_at
from fleetaudit.engine.planning import areas_of
from fleetaudit.engine.session import Session
from fleetaudit.engine.tracking import track
from fleetaudit.errors import UsageError
from fleetaudit.ledger import events as ev
from fleetaudit.snapshot.masking import mask
from fleetaudit.snapshot.shards import Shard

INTERRUPTED = "the run was interrupted; the next goes on from here"
BRANCHES_KEPT = 20
LATEST_SNAPSHOTS = f"""SELECT arg_max("snapshot", started_at) AS id FROM runs
    GROUP BY branch ORDER BY max(started_at) DESC LIMIT {BRANCHES_KEPT}"""


def begin(session: Session) -> None:
    order, settings, checkout = session.order, session.settings, session.workspace.checkout
    last = session.workspace.ledger.latest(ev.RunStarted, checkout.branch)
    changes = session.changes_from(last.event.snapshot) if last else None
    scope = [
        f"{verb} {', '.join(globs)}."
        for verb, globs in (
            ("Includes only", order.settings.include),
            ("Excludes", order.settings.exclude),
        )
        if globs
    ]
    started = ev.RunStarted(
        command=order.command,
        snapshot=session.code.snapshot.id,
        commit=checkout.commit,
        finder=session.roster.finder.name,
        verifiers=tuple(model.name for model in session.roster.verifiers),
        vendors=tuple(sorted({model.vendor for model in session.roster.models})),
        policy=settings.policy,
        budget=settings.budget,
        replay=order.replay is not None,
        calibrated=settings.interview,
        since=order.since,
        remarks=(*scope, *session.remarks),
    )
    session.journal.record(started, *track(session.book, session.code, changes))
    session.running = True
    session.scope = agenda.choose_scope(session)


@contextmanager
def accounted_for(session: Session) -> Iterator[None]:
    """Whatever breaks a run off, the ledger says that it is incomplete, and why."""
    try:
        yield
    except BaseException as error:
        if session.running:
            cause = str(error) if isinstance(error, UsageError) else f"the run broke off: {error!r}"
            cause = cause if isinstance(error, Exception) else INTERRUPTED
            finish(session, failure=one_line(mask(cause), 500))
        raise


def end_round(session: Session, number: int) -> ev.RoundFinished:
    session.hear_decisions()
    wet = sum(each.state != "dry" for each in coverage(session))
    finished = ev.RoundFinished(
        round=number, axis=readings.axis_of(number), readings=session.progress.done, wet_shards=wet
    )
    session.journal.record(finished)
    return finished


def finish(session: Session, *, failure: str = "", pause: str = "") -> ev.RunFinished:
    """`failure` says why the run was broken off, and `pause` why it ends early by plan."""
    gateway, shards = session.gateway, coverage(session)
    loose = _loose_ends(session)
    problems = tuple(session.attempts.problems.values())
    if failure := failure or gateway.halted:
        outcome, reason = Outcome.INCOMPLETE, failure
    elif problems:
        first = f"{problems[0].work}: {one_line(problems[0].reason, 200)}"
        outcome = Outcome.INCOMPLETE
        reason = f"{count(len(problems), 'piece')} of work failed, such as {first}"
    elif not loose and all(each.state == "dry" for each in shards):
        outcome, reason = Outcome.DRY, "no shard confirmed a bug in its last free round"
        reason = reason if session.of_code else "every document was read through every lens"
    else:
        outcome, reason = Outcome.STOPPED, pause or _why_stopped(session, shards, loose)
    numbers = () if session.of_code else cited_numbers(session)
    finished = ev.RunFinished(
        outcome=outcome,
        reason=reason,
        cut_short=outcome is not Outcome.DRY and (gateway.budget.exhausted or gateway.out_of_time),
        interrupted=outcome is not Outcome.DRY and (bool(failure) or session.stopped),
        shards=tuple(shards),
        skips=tuple((skip.path, skip.reason) for skip in session.code.snapshot.skips),
        problems=problems,
        numbers=numbers,
        remarks=remarks_on(numbers),
        new_bugs=tuple(_brought_in(session, session.since)) if session.since else None,
    )
    session.journal.record(finished)
    session.running = False
    session.journal.flush()
    session.code.replay.keep(session.searches_file)
    _prune(session)
    return finished


def coverage(session: Session) -> list[ev.ShardCoverage]:
    numbers = agenda.rounds(session)
    sweeps = [
        reading
        for number in (readings.FOLLOW_UP, readings.FAMILY_ROUND)
        for reading in agenda.pending_sweeps(session, number)
    ]
    return [_coverage_of(session, shard, numbers, sweeps) for shard in session.code.shards]


def _coverage_of(
    session: Session, shard: Shard, numbers: range, sweeps: list[readings.Reading]
) -> ev.ShardCoverage:
    read, left = [], [each.lens.id for each in sweeps if each.shard is shard]
    waived = False
    for number in numbers:
        for reading in readings.asked_of(session, shard, number):
            if reading.key in session.log.waived:
                waived = True
            elif readings.answered(session, reading):
                read.append(reading.lens.id)
            else:
                left.append(reading.lens.id)
        if agenda.lacks_lenses(session, shard, number):
            left.append(f"free round {number}")
    if not read and not waived:
        state = "unread"
    else:
        state = "wet" if left else "restless" if readings.restless(session, shard) else "dry"
    return ev.ShardCoverage(
        name=shard.name,
        area=next((area.name for area in areas_of(session, shard)), ""),
        files=tuple(dict.fromkeys(piece.path for piece in shard.pieces)),
        lines=shard.lines,
        state=state,
        lenses_read=tuple(dict.fromkeys(read)),
        lenses_left=tuple(left),
    )


def _loose_ends(session: Session) -> list[str]:
    ours = [each for each in session.book if not session.code.leaves_out(each.place.file)]
    numbers = {
        "to be sorted": sum(map(len, agenda.loose_candidates(session).values())),
        "without votes": sum(each.status is Status.UNVERIFIED for each in ours),
        "to be checked again": sum(bool(reverify.recheck_due(session, each)) for each in ours),
    }
    return [f"{count(number, 'finding')} {what}" for what, number in numbers.items() if number]


def _why_stopped(session: Session, shards: list[ev.ShardCoverage], loose: list[str]) -> str:
    settings, order, budget = session.settings, session.order, session.gateway.budget
    unread = [each for each in shards if each.state == "unread"]
    left = [f"{count(len(unread), 'shard')} unread"] * bool(unread) + loose
    leaving = f", with {' and '.join(left)}" if left else ""
    if budget.exhausted:
        priced = not session.unpriced
        cap = (
            f"budget of ${settings.budget:,.2f}"
            if priced
            else f"limit of {budget.token_limit:,} tokens"
        )
        if not session.gateway.answered:
            return f"what is left of the {cap} cannot pay for one call{leaving}; raise --budget"
        return f"the {cap} was reached{leaving}; the next run goes on from here"
    causes = {
        f"the time was up{leaving}; the next run goes on from here": session.gateway.out_of_time,
        f"only `{order.command}` was asked for": order.command != "run",
        f"only the change since {order.since} was audited": order.since,
        "some shards still confirm bugs after four free rounds; a person should look": all(
            each.state in ("dry", "restless") for each in shards
        )
        and not loose,
        f"--limit {settings.limit} was reached{leaving}": settings.limit
        and len(session.scope) == settings.limit < len(shards),
        f"--max-rounds {settings.max_rounds} was reached{leaving}": settings.max_rounds,
    }
    return next(
        (cause for cause, applies in causes.items() if applies), f"work was waived{leaving}"
    )


def _brought_in(session: Session, since: Changes) -> list[str]:
    """Findings on a line that the change wrote, or that it broke in the code around or a caller."""
    code = session.code
    touched = {(path, line) for path in since.paths for line in since.touched(path)}
    names = {code.symbol_at(*at).rpartition(".")[2] for at in touched} - {""}
    regions = {code.region(*at) for at in touched}
    added = {(path, line) for path in since.paths for line in since.added(path)}
    before = {
        (symbol_at(since.old, path, number), squeezed(line))
        for path in since.old.files
        for number, line in enumerate(since.old.lines(path), 1)
    }

    def is_new(finding: Finding) -> bool:
        place = finding.place
        if not place.text or place.gone or not code.audits(place.file):
            return False
        at, region = (place.file, place.line), code.region(place.file, place.line)
        if at in added:
            # `text` is the line as first cited, which another branch may have edited long ago.
            seen = finding.sightings.items()
            older = any(at[0] != session.book.branch and not each.intact for at, each in seen)
            is_ours = place.intact or not older
            return is_ours and (place.symbol, squeezed(place.text)) not in before
        calls_it = names & set(re.findall(r"\w+", code.text(region)))
        broken = finding.lenses[0] == "regression" and bool(region in regions or calls_it)
        return broken or at in touched

    return [finding.id for finding in session.book if is_new(finding)]


def _prune(session: Session) -> None:
    """Keep each branch's last snapshot, and those that an open bug's fix will be compared with."""
    keep = {row["id"] for row in session.workspace.ledger.query(LATEST_SNAPSHOTS)}
    for finding in session.book.everywhere.values():
        if finding.on_branch and finding.status.is_open:
            keep.add(reverify.baseline(finding))
        elif finding.ever_confirmed and finding.votes:  # it may be open on another branch
            keep.add(finding.votes[-1].basis.snapshot)
    session.workspace.snapshots.prune(keep)
