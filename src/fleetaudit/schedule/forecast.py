"""What `run` would do and cost, worked out by the steps that `run` takes, with no model call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fleetaudit.config.lenses import Lens, Occasion
from fleetaudit.llm.models import Model
from fleetaudit.sandbox.readiness import Readiness
from fleetaudit.schedule.agenda import Agenda, Batch
from fleetaudit.schedule.costs import TRUST, Costs, Estimate
from fleetaudit.schedule.habits import Mean
from fleetaudit.schedule.harvest import INVENTED
from fleetaudit.schedule.readings import FOLLOW_UP, axis_of
from fleetaudit.snapshot.shards import Shard
from fleetaudit.stages.interview.exam import FIRST_PAIRS
from fleetaudit.stages.plan.inventor import LENSES_PER_FREE_ROUND

CACHE_LIFE_S = 300
CALLS_IN_A_ROW = 6
"""In one round: a reading with its tool turn, and two sets of votes with theirs."""
USUAL_SHARDS_PER_HUNT = 5


@dataclass
class RoundForecast:
    number: int
    shards: dict[str, Estimate] = field(default_factory=dict)
    """The whole bill of each shard that is read, in the order of reading."""
    readings: int = 0
    reading: Estimate = field(default_factory=Estimate)
    votes: Estimate = field(default_factory=Estimate)
    errands: Estimate = field(default_factory=Estimate)
    """Interviews, planning and merging."""
    findings: float = 0

    @property
    def axis(self) -> str:
        return axis_of(self.number)

    @property
    def total(self) -> Estimate:
        return self.reading + self.votes + self.errands

    def seconds(self, concurrency: int) -> float:
        total = self.total
        in_a_row = min(1, CALLS_IN_A_ROW / total.calls) if total.calls else 0
        return total.seconds * max(1 / concurrency, in_a_row)


@dataclass(frozen=True)
class Purchase:
    """What the money of one run buys."""

    dollars: float
    findings: float
    """Those that it puts to the vote."""
    whole_rounds: list[int]
    last_round: int | None = None
    """The round in which the money runs out, if it does."""
    shards: Sequence[str] = ()
    """Those that it pays for in that round, with their votes."""


@dataclass(frozen=True)
class Forecast:
    rounds: list[RoundForecast]
    reused: int
    reworded: int
    """Of the reused answers, those that --refresh would redo."""
    readiness: Readiness
    concurrency: int

    @property
    def reading(self) -> Estimate:
        return sum((each.reading for each in self.rounds), Estimate())

    @property
    def votes(self) -> Estimate:
        return sum((each.votes for each in self.rounds), Estimate())

    @property
    def total(self) -> Estimate:
        return sum((each.total for each in self.rounds), Estimate())

    @property
    def hours(self) -> float:
        return sum(each.seconds(self.concurrency) for each in self.rounds) / 3600


def bought_with(rounds: Sequence[RoundForecast], money: float) -> Purchase:
    left, whole, findings = money, list[int](), 0.0
    for each in rounds:
        if each.total.dollars > left:
            findings += each.findings * left / each.total.dollars
            left -= each.total.dollars - sum(bill.dollars for bill in each.shards.values())
            paid = []
            for name, bill in each.shards.items():
                if bill.dollars <= left:
                    paid.append(name)
                    left -= bill.dollars
            return Purchase(money, findings, whole, each.number, paid)
        left, findings = left - each.total.dollars, findings + each.findings
        whole.append(each.number)
    return Purchase(sum((each.total for each in rounds), Estimate()).dollars, findings, whole)


def forecast(
    agenda: Agenda, costs: Costs, to_interview: Sequence[Model], readiness: Readiness
) -> Forecast:
    readings = agenda.readings
    rounds = list(rounds_ahead(agenda, costs))
    for model in to_interview if rounds else ():
        rounds[0].errands += costs.of_errand("interview", model) * (2 * FIRST_PAIRS)
    reused = [
        answer.wording == each.wording
        for number in readings.rounds()
        for shard in agenda.scope
        for each in readings.asked_of(shard, number)
        if (answer := readings.answer_to(each))
    ]
    concurrency = readings.settings.concurrency
    return Forecast(rounds, len(reused), reused.count(False), readiness, concurrency)


def rounds_ahead(agenda: Agenda, costs: Costs) -> Iterator[RoundForecast]:
    readings, hunted = agenda.readings, agenda.readings.worklog.hunted_families
    unhunted: float = len({f.family for f in agenda.book if f.status.is_open} - hunted)
    clock, concurrency = 0.0, readings.settings.concurrency
    last_sent: dict[tuple[str, bool], float] = {}
    for number in [FOLLOW_UP, *agenda.rounds()]:
        batches, this = agenda.batches(number), RoundForecast(number)
        due = {b.readings[0].shard: [r.lens for r in b.readings] for b in batches if b.readings}
        for shard in agenda.scope:
            if readings.lacks_lenses(shard, number):
                due[shard] = due.get(shard, []) + [INVENTED] * LENSES_PER_FREE_ROUND
        if number > 1 and due:
            for shard, hunts in _sibling_hunts(agenda, unhunted).items():
                due[shard] = due.get(shard, []) + hunts
            unhunted = 0
        if number == FOLLOW_UP:
            _add_what_waits(this, agenda, costs, batches)
        if not due and not this.total.calls:
            continue
        for shard, lenses in due.items():
            sent = {form: last_sent.get((shard.id, form)) for form in (False, True)}
            warm = [f for f, at in sent.items() if at is not None and clock - at < CACHE_LIFE_S]
            _add_shard(this, costs, shard, lenses, warm)
            last_sent |= {(shard.id, lens.blank_comments): clock for lens in lenses}
        if agenda.needs_areas(number) or agenda.needs_invention(number):
            this.errands += costs.of_errand("map" if number == 1 else "invent")
        unhunted += costs.harvest.confirmed_share() * this.findings
        clock += this.seconds(concurrency)
        yield this


def _add_what_waits(
    this: RoundForecast, agenda: Agenda, costs: Costs, batches: list[Batch]
) -> None:
    for batch in batches:
        this.findings += len(batch.unsorted)
        this.votes += costs.of_votes(len(batch.unsorted))
        for finding in map(agenda.book.__getitem__, batch.unvoted):
            this.findings += not finding.ever_confirmed
            this.votes += costs.of_votes(1, [vote.question for vote in finding.counted])
    this.votes += costs.of_recheck() * len(agenda.rechecks())


def _add_shard(
    this: RoundForecast, costs: Costs, shard: Shard, lenses: list[Lens], warm: list[bool]
) -> None:
    found = costs.harvest.expected(shard, lenses)
    reading, votes = costs.of_reading(shard, lenses, warm), costs.of_votes(found)
    merging = costs.of_errand("merge") * min(1, found)
    this.shards[shard.name] = reading + votes + merging
    this.readings += len(lenses)
    this.reading += reading
    this.votes += votes
    this.errands += merging
    this.findings += found


def _sibling_hunts(agenda: Agenda, families: float) -> dict[Shard, list[Lens]]:
    """What newly confirmed bugs add to a round, spread evenly over the shards."""
    lens, shards = agenda.readings.catalog.lens_for(Occasion.CONFIRMED_BUG), agenda.code.shards
    if not (lens and shards):
        return {}
    log = agenda.readings.worklog
    past = sum(len(hunt.shards) for each in log.hunts.values() for hunt in each)
    usual = min(len(shards) / 2, USUAL_SHARDS_PER_HUNT)
    each = families * Mean(past, len(log.hunted_families)).or_else(usual, TRUST) / len(shards)
    hunts = {s: round(each * (n + 1)) - round(each * n) for n, s in enumerate(agenda.scope)}
    return {shard: [lens] * number for shard, number in hunts.items() if number}
