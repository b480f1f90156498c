"""What is still to do, from the snapshot and the ledger.

Resuming, the nightly run, a spent budget and `plan` all come down to these questions.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Due
from fleetaudit.domain.text import digest
from fleetaudit.ledger.attempts import Attempts, Work
from fleetaudit.ledger.worklog import Candidate
from fleetaudit.llm.models import Roster
from fleetaudit.schedule.promise import Yields, signals
from fleetaudit.schedule.readings import FOLLOW_UP, Readings
from fleetaudit.snapshot.shards import Shard
from fleetaudit.stages.find.finder import Reading
from fleetaudit.stages.ground.grounding import ground
from fleetaudit.stages.vote.verifier import Ballot, ballots

NAMING = Work(digest("areas"), "name the areas")


class Batch:
    """One shard's work in one round. It is paid for, and cached, together."""

    def __init__(self, shard_id: str, name: str) -> None:  # Prefect would walk a dataclass
        self.shard_id, self.name = shard_id, name
        self.queue_position = 0
        self.readings: list[Reading] = []
        self.unsorted: list[Candidate] = []
        self.unvoted: list[str] = []


@dataclass(frozen=True, eq=False)
class Recheck(Work):
    finding: str


class LateTest(Recheck):
    """Asks for the test of a bug that was only reasoned."""


def invention(number: int) -> Work:
    return Work(digest("invent", number), f"invent lenses · round {number}", has_fallback=True)


def merging(batch: Batch, candidates: Iterable[Candidate]) -> Work:
    key = digest("merge", *sorted(each.id for each in candidates))
    return Work(key, f"dedup · {batch.name}", has_fallback=True, topic=f"dedup {batch.shard_id}")


@dataclass
class Agenda:
    readings: Readings
    roster: Roster
    attempts: Attempts
    why_left_out: Callable[[str], str]
    """Knows --include and --exclude."""
    goes_into_rounds: bool = True
    named: Mapping[str, bool] = field(default_factory=dict)
    """The only findings to look at, if any; and for each, whether a check is forced."""
    has_runner: Callable[[str], bool] = lambda path: False
    scope: list[Shard] = field(default_factory=list)
    """The shards that this run may read, the most pressing first."""
    around: frozenset[str] = frozenset()
    """The ids of the only shards to work on, if any."""

    def __post_init__(self) -> None:
        self.code, self.book = self.readings.code, self.readings.book

    def rounds(self) -> range:
        return self.readings.rounds()[: self.readings.settings.max_rounds]

    def next_round(self) -> int | None:
        """The lowest round with work that this run has not tried: breadth comes before depth."""
        if self.batches(FOLLOW_UP) or self.rechecks():
            return FOLLOW_UP
        numbers = self.rounds() if self.goes_into_rounds else ()
        return next((n for n in numbers if self.batches(n) or self.needs_invention(n)), None)

    def needs_areas(self, number: int) -> bool:
        """They are named once, and again when the repository has doubled."""
        named, files = self.readings.worklog.areas, len(self.code.snapshot.audited)
        due = number == 1 and (not named or files > 2 * named.files + 10)
        return due and self.readings.subject.has_rounds and self.attempts.may_try(NAMING)

    def needs_invention(self, number: int) -> bool:
        lacking = any(self.readings.lacks_lenses(shard, number) for shard in self.scope)
        return lacking and self.attempts.may_try(invention(number))

    def batches(self, number: int) -> list[Batch]:
        """The round's work that may still be tried, the most pressing shard first."""
        shards = {shard.id: shard.name for shard in [*self.scope, *self.code.shards]}
        loose = self.loose_candidates()
        names = shards | {each: "other files" for each in ["", *loose] if each not in shards}
        by_shard = {shard_id: Batch(shard_id, name) for shard_id, name in names.items()}
        due = [each for shard in self.scope for each in self.readings.pending(shard, number)]
        due += [each for each in self.readings.pending_sweeps(number) if self._is_near(each.shard)]
        for reading in sorted(filter(self.attempts.may_try, due), key=self._lens_order):
            by_shard[reading.shard.id].readings.append(reading)
        for shard_id, candidates in loose.items():
            batch = by_shard[shard_id]
            if batch.readings or self.attempts.may_try(merging(batch, candidates)):
                batch.unsorted = candidates if batch.readings or number == FOLLOW_UP else []
        for finding in self.book if number == FOLLOW_UP else ():
            if finding.standing.ask and self.is_in_scope(finding) and self.ballots(finding):
                shard = self.code.shard_at(finding.place.file, finding.place.line)
                by_shard[shard.id if shard else ""].unvoted.append(finding.id)
        busy = [
            each for each in by_shard.values() if each.readings or each.unsorted or each.unvoted
        ]
        for position, batch in enumerate(busy):
            batch.queue_position = position
        return busy

    def loose_candidates(self) -> dict[str, list[Candidate]]:
        """Claims about this branch's code that are not yet part of a finding, by shard."""
        code, digests = self.code, {shard.digest for shard in self.code.shards}
        by_shard = defaultdict(list)
        for candidate in self.readings.worklog.candidates.values():
            reading = candidate.reading
            ours = reading.snapshot == code.snapshot.id or reading.shard_digest in digests
            if not ours and candidate.branch == self.book.branch:
                ours = not ground(code, candidate.claim)[1]  # or other code would use it up
            if ours and not code.hides(candidate.claim.file):
                by_shard[candidate.reading.shard].append(candidate)
        return by_shard

    def ballots(self, finding: Finding) -> list[Ballot]:
        """The votes that can still change its status, and that may be tried."""
        if not finding.standing.ask or not self.can_work_on(finding):
            return []
        occasion = finding.place.symbol_digest, len(finding.set_aside & finding.votes.keys())
        questions = self.readings.catalog.questions
        asked = ballots(self.roster, questions, finding.standing.ask, finding.id, *occasion)
        return list(filter(self.attempts.may_try, asked))

    def to_vote_on(self, ids: Iterable[str]) -> list[Finding]:
        return list(filter(self.ballots, map(self.book.__getitem__, dict.fromkeys(ids))))

    def rechecks(self) -> list[Recheck]:
        due = filter(self._is_to_be_checked, self.book)
        work = (
            Recheck(self._recheck_key(each), f"recheck · {each.id}", each.id)
            for each in sorted(due, key=Finding.rank)
        )
        late = (
            LateTest(digest("late test", each.id), f"test · {each.id}", each.id)
            for each in filter(self._is_to_be_tested, self.book)
        )
        return list(filter(self.attempts.may_try, [*work, *late]))

    def can_work_on(self, finding: Finding) -> bool:
        file = finding.place.file
        if finding.standing.unknown or self.code.hides(file):
            return False
        asked_for = finding.id in self.named or (finding.vote_requested and finding.standing.ask)
        return bool(asked_for) or not self.why_left_out(file)

    def is_in_scope(self, finding: Finding) -> bool:
        """Under --since or --around, the rest of the backlog is not this run's to pay for."""
        since = self.readings.since
        if self.named:
            return finding.id in self.named or bool(finding.cause)
        shard = self.code.shard_at(finding.place.file, finding.place.line)
        if self.around:
            return self._is_near(shard) or finding.shard in self.around
        if not since or finding.place.file in since.paths or finding.cause:
            return True
        # A change elsewhere may have undone a fix, or the reason for a refutation.
        was_no_bug = finding.votes and not finding.status.is_open
        return bool(was_no_bug) or any(shard is each for each in self.scope)

    def choose_scope(self, recent: Mapping[str, float], around: frozenset[str]) -> None:
        """`recent` weighs each file by its latest commits."""
        code, readings, self.around = self.code, self.readings, around
        shards = list(filter(self._is_near, code.shards))
        if since := readings.since:
            touched = (code.shard_at(path, n) for path in since.paths for n in since.touched(path))
            ids = {shard.id for shard in touched if shard}
            shards = [shard for shard in shards if shard.id in ids]
        self.scope, self._signals = shards, signals(readings, recent)
        self.put_in_order()
        if limit := readings.settings.limit:
            behind = {shard: self._first_unfinished(shard) for shard in self.scope}
            self.scope = sorted(filter(behind.get, behind), key=behind.__getitem__)[:limit]

    def put_in_order(self) -> None:
        """Changed code comes first, then what promises most, by its text and its yield so far."""
        self._yields = yields = Yields(self.readings)

        def urgency(shard: Shard) -> tuple[bool, float]:
            has_changed = self.readings.worklog.has_changed(shard.id, shard.digest)
            return has_changed, self._signals[shard.id] * yields.of_shard(shard)

        self.scope.sort(key=urgency, reverse=True)

    def _lens_order(self, reading: Reading) -> tuple[bool, float]:
        """Those that share the plain source come first, so that they run while it is cached."""
        return reading.lens.blank_comments, -self._yields.of_lens(reading.lens)

    def _is_near(self, shard: Shard | None) -> bool:
        return not self.around or (shard is not None and shard.id in self.around)

    def _first_unfinished(self, shard: Shard) -> int:
        for number in self.rounds():
            due = self.readings.pending(shard, number)
            if any(map(self.attempts.may_try, due)) or self.readings.lacks_lenses(shard, number):
                return number
        return 0

    def _is_to_be_checked(self, finding: Finding) -> bool:
        if self.named.get(finding.id):
            return not self.code.hides(finding.place.file)
        due = finding.awaits_reproduction or finding.standing.due in (Due.FIX_CHECK, Due.REVIEW)
        return due and self.can_work_on(finding) and self.is_in_scope(finding)

    def _is_to_be_tested(self, finding: Finding) -> bool:
        """Unless a person names it, only if its verifier is known to have had no runner."""
        attempts = (vote.reproduction for vote in finding.counted)
        wanted = finding.id in self.named or any(it and it.lacked_runner for it in attempts)
        if not (wanted and finding.lacks_test) or self._is_to_be_checked(finding):
            return False
        in_reach = self.can_work_on(finding) and self.is_in_scope(finding)
        return in_reach and self.has_runner(finding.place.file)

    def _recheck_key(self, finding: Finding) -> str:
        doubts = len(finding.set_aside & finding.checks.keys())
        return digest("recheck", finding.id, finding.place.symbol_digest, doubts)
