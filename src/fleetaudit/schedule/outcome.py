"""How far each shard has been read, and so whether a run is dry, stopped or incomplete."""

from fleetaudit.codeindex.changes import Changes
from fleetaudit.domain.terms import Due, Outcome
from fleetaudit.domain.text import count, one_line
from fleetaudit.ledger import events as ev
from fleetaudit.llm.budget import exact_dollars
from fleetaudit.schedule.agenda import Agenda
from fleetaudit.schedule.readings import FAMILY_ROUND, FOLLOW_UP, Readings
from fleetaudit.snapshot.shards import Shard
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.plan.mapper import areas_of

FINISHED = ("dry", "waived")
GOES_ON = "the next run goes on from here"


def outcome_of(
    agenda: Agenda, fleet: Fleet, shards: list[ev.ShardCoverage], by_plan: str
) -> tuple[Outcome, str]:
    """With its reason. `by_plan` says why the run was never meant to go on until it was dry."""
    if problems := list(agenda.attempts.problems.values()):
        first = f"{problems[0].work}: {one_line(problems[0].reason, 200)}"
        failed = count(len(problems), "piece")
        return Outcome.INCOMPLETE, f"{failed} of work failed, such as {first}"
    loose = _loose_ends(agenda)
    if loose or any(each.state not in FINISHED for each in shards):
        unread = sum(each.state == "unread" for each in shards) * agenda.goes_into_rounds
        left = [f"{count(unread, 'shard')} unread", *loose] if unread else loose
        leaving = f", with {' and '.join(left)}" if left else ""
        restless = not loose and all(each.state in (*FINISHED, "restless") for each in shards)
        reason = ran_out(fleet, leaving) or by_plan or _capped(agenda, restless, leaving)
        return Outcome.STOPPED, reason
    if fleet.subject.has_rounds:
        return Outcome.DRY, "no shard confirmed a bug in its last free round"
    return Outcome.DRY, "every document was read through every lens"


def coverage(readings: Readings, since_read: Changes | None = None) -> list[ev.ShardCoverage]:
    """`since_read` leads here from the last snapshot in which no shard had changed unread."""
    sweeps = [each for n in (FOLLOW_UP, FAMILY_ROUND) for each in readings.pending_sweeps(n)]
    numbers, shards = readings.rounds(), []
    for shard in readings.code.shards:
        read, waived, left = [], False, [each.lens.id for each in sweeps if each.shard is shard]
        for number in numbers:
            for reading in readings.asked_of(shard, number):
                if readings.answer_to(reading):
                    read.append(reading.lens.id)
                elif reading.key in readings.worklog.waived:
                    waived = True
                else:
                    left.append(reading.lens.id)
            if readings.lacks_lenses(shard, number):
                left.append(f"free round {number}")
        if read:
            state = "wet" if left else "restless" if readings.is_restless(shard) else "dry"
        else:
            state = "waived" if waived and not left else "unread"
        has_changed = readings.worklog.has_changed(shard.id, shard.digest)
        read_before = _unchanged_lines(shard, since_read) if has_changed and since_read else 0
        shards.append(
            ev.ShardCoverage(
                name=shard.name,
                area=next((area.name for area in areas_of(readings.worklog.areas, shard)), ""),
                files=tuple(dict.fromkeys(piece.path for piece in shard.pieces)),
                lines=shard.lines,
                lines_read=shard.lines if read else read_before,
                state=state,
                lenses_read=tuple(dict.fromkeys(read)),
                lenses_left=tuple(dict.fromkeys(left)),
            )
        )
    return shards


def waived_work(agenda: Agenda) -> tuple[str, ...]:
    """What this code calls for, and a person has let go undone."""
    readings, waived = agenda.readings, agenda.readings.worklog.waived
    shards = readings.code.shards if waived else ()
    asked = (each for s in shards for n in readings.rounds() for each in readings.asked_of(s, n))
    return tuple(each.name for each in asked if each.key in waived and not readings.answer_to(each))


def _unchanged_lines(shard: Shard, changes: Changes) -> int:
    edited = (piece for piece in shard.pieces if not changes.spares(piece.path))
    return shard.lines - sum(p.start <= n <= p.end for p in edited for n in changes.added(p.path))


def _loose_ends(agenda: Agenda) -> list[str]:
    due = [each.standing.due for each in agenda.book if agenda.can_work_on(each)]
    numbers = {
        "to be sorted": sum(map(len, agenda.loose_candidates().values())),
        "without votes": due.count(Due.VOTES),
        "to be checked again": due.count(Due.FIX_CHECK) + due.count(Due.REVIEW),
    }
    return [f"{count(number, 'finding')} {what}" for what, number in numbers.items() if number]


def ran_out(fleet: Fleet, leaving: str = "") -> str:
    """Of money or time. Empty if it did not."""
    gateway, budget = fleet.gateway, fleet.gateway.budget
    if not budget.exhausted:
        return f"the time was up{leaving}; {GOES_ON}" if gateway.out_of_time else ""
    if budget.month and budget.is_bound_by_month:
        cap = f"monthly cap of {exact_dollars(budget.month.dollars)}"
        return f"the {cap} was reached{leaving}; raise monthly_budget, or wait for the next month"
    cap = f"budget of {exact_dollars(budget.dollars)}"
    if fleet.unpriced:
        cap = f"limit of {budget.token_limit:,} tokens"
    if not gateway.answered:
        return f"what is left of the {cap} cannot pay for one call{leaving}; raise --budget"
    return f"the {cap} was reached{leaving}; {GOES_ON}"


def _capped(agenda: Agenda, restless: bool, leaving: str) -> str:
    settings = agenda.readings.settings
    if restless:
        return "some shards still confirm bugs after four free rounds; a person should look"
    if settings.limit == len(agenda.scope) < len(agenda.code.shards):
        return f"--limit {settings.limit} was reached{leaving}"
    if settings.max_rounds:
        return f"--max-rounds {settings.max_rounds} was reached{leaving}"
    return f"work was waived{leaving}"
