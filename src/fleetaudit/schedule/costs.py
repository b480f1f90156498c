"""What work is likely to cost. Shards are admitted by it, and `plan` reports it."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from fleetaudit.codeindex.briefing import usual_extra
from fleetaudit.config.lenses import Axis, Lens, Occasion, Question
from fleetaudit.domain.terms import Subject
from fleetaudit.llm.effort import effort_for
from fleetaudit.llm.models import Model, Tokens
from fleetaudit.schedule.habits import FIRST_READING, Habits, Mean, Sums, Use
from fleetaudit.schedule.harvest import Harvest
from fleetaudit.schedule.readings import Readings
from fleetaudit.schedule.sittings import seating
from fleetaudit.snapshot.shards import Shard
from fleetaudit.stages.find.finder import system_text
from fleetaudit.stages.fleet import Fleet

TOOLS_AND_SCHEMA_TOKENS = 450
KNOWN_LIST_TOKENS, HUNT_TOKENS = 400, 200
SHARD_SLACK = 1.09  # a shard's size errs on the high side, so that it fits
FINDER_OUTPUT_TOKENS, PASS_TOKENS, CLAIM_TOKENS = 30, 60, 220
LINES_PER_FINDING = 40
MOST_LEANING = 1.3
# What is assumed until the ledger knows better, and how many observations each guess is worth.
TOOL_TURNS = {FIRST_READING: 0.5, "find": 0.25}
TOOL_RESULT_TOKENS = {FIRST_READING: 4000, "find": 1500}
VOTE_TOOL_TURNS, VOTE_RESULT_TOKENS, VOTE_ANSWER_TOKENS = 0.35, 3000, 400
DOSSIER_SHARE_OF_SHARD, QUESTION_TOKENS = 0.45, 1000
DOSSIERS_CACHED = 1 / 3  # two of the three questions are shown the same text
WEIGHED_SHARE, CLOSING_SHARE = 0.92, 0.75
ERRANDS = {
    "map": Use(1, 3000, answer=1500),
    "invent": Use(1, 5000, answer=600),
    "merge": Use(1, 2500, answer=50),
    "interview": Use(1, 1800, answer=200),
}
TRUST, TRUST_IN_SIZES = 2, 0.5


@dataclass(frozen=True)
class Estimate(Sums):
    """`dollars` is at the budget's prices, so an unpriced model counts against the token limit."""

    conversations: float = 0
    calls: float = 0
    opening_tokens: float = 0
    """The input of the readings' first calls."""
    thinking_tokens: float = 0
    dollars: float = 0
    seconds: float = 0
    """If the calls were made one after another."""


def _usual_share(number: int, question: Question) -> float:
    return 1 if not number else WEIGHED_SHARE if question.judges_harm else CLOSING_SHARE


class Costs:
    def __init__(self, fleet: Fleet, readings: Readings, habits: Habits, harvest: Harvest) -> None:
        self.fleet, self.habits, self.harvest = fleet, habits, harvest
        self._questions, shards = readings.catalog.questions, readings.code.shards
        self._usual_shard = Mean(sum(shard.tokens for shard in shards), len(shards)).or_else(0)
        finds = fleet.subject is not Subject.CLAIMS
        fixed = (system_text(fleet.subject) if finds else "") + readings.code.preamble
        self._fixed = len(fixed) // 4 + TOOLS_AND_SCHEMA_TOKENS
        self._findings_in = Counter(finding.shard for finding in readings.book)
        self._first_lenses = [e for e in readings.catalog.lenses.values() if e.axis is Axis.DOMAIN]
        self._code, self._seats = readings.code, readings.seats
        self._briefs: dict[str, int] = {}
        voted = [f.counted for f in readings.book if f.counted and not f.standing.ask]
        asked = Counter(vote.question for votes in voted for vote in votes)
        self._shares = {
            q.id: Mean(asked[q.id], len(voted)).or_else(_usual_share(n, q), TRUST)
            for n, q in enumerate(self._questions)
        }
        """Of the findings, those that get as far as each question."""
        self._leaning = self._learn_leaning(readings)

    def of_reading(
        self, shard: Shard, lenses: Sequence[Lens], warm: Collection[bool] = ()
    ) -> Estimate:
        """`warm` tells which forms of the shard are cached: with comments blanked, or without."""
        model = self.fleet.roster.finder
        work = FIRST_READING if lenses[0].axis is Axis.DOMAIN else "find"
        sittings = [lenses[group[0]] for group in seating(lenses, self._seats)]
        calls, density = len(sittings), self.habits.density(model)
        source = shard.tokens / SHARD_SLACK + usual_extra(self._code, shard) * self._leaning
        shared = (source + self._fixed) * density
        # The first call with each form writes it to the cache, and the rest read it.
        sharing = [lens for lens in sittings if not lens.skips_reported_code]
        alone = (calls - len(sharing)) * shared * self._unreported_share(shard)
        own = calls * KNOWN_LIST_TOKENS + sum(map(self._own_tokens, lenses))
        sent = len(sharing) * shared + alone + own * density
        writes = len({lens.blank_comments for lens in sharing}.difference(warm))
        passes = sum(not lens.scheduled for lens in lenses) * PASS_TOKENS
        claims = self.harvest.expected(shard, lenses) * CLAIM_TOKENS
        said = calls * FINDER_OUTPUT_TOKENS + passes + claims
        openings = Use(calls, sent, (len(sharing) - writes) * shared, writes * shared, said)
        use = openings + self._tool_turns(model, work, shared) * calls
        if not self.habits.caches(model):
            use = replace(use, cached=0, written=0)
        return replace(self._priced(model, "find", use, calls), opening_tokens=sent)

    def of_votes(self, findings: float, already_cast: Collection[str] = ()) -> Estimate:
        total = Estimate()
        reached = min((self._shares.get(each, 1) for each in already_cast), default=1)
        for number, question in enumerate(self._questions):
            if question.id not in already_cast:
                model = self.fleet.roster.verifier(number)
                votes = findings * min(1, self._shares[question.id] / reached)
                vote = self._priced(model, "vote", self._vote(model))
                total += vote * (votes * self.habits.conversations_per_vote())
        return total

    def of_recheck(self) -> Estimate:
        model = self.fleet.roster.verifier(0)
        return self._priced(model, "recheck", self._learnt(model, "recheck", self._vote(model)))

    def of_errand(self, role: str, model: Model | None = None) -> Estimate:
        model = model or self.fleet.roster.finder
        return self._priced(model, role, self._learnt(model, role, ERRANDS[role]))

    def _learn_leaning(self, readings: Readings) -> float:
        """The definitions that came with this project's first readings, against the usual."""
        model, code = self.fleet.roster.finder, readings.code
        seen = self.habits.openings(model, FIRST_READING)
        read = [
            each for each in code.shards if readings.worklog.depth(each.id, each.digest).deepest
        ]
        usual = sum(usual_extra(code, each) for each in read)
        if not (seen.calls and usual):
            return 1
        sent = seen.input / seen.calls / self.habits.density(model)
        task = self._fixed + KNOWN_LIST_TOKENS + sum(map(self._own_tokens, self._first_lenses))
        extra = sum(sent - task - each.tokens / SHARD_SLACK for each in read)
        return min(max(extra / usual, 0), MOST_LEANING)

    def _unreported_share(self, shard: Shard) -> float:
        """Roughly what is left of it without the functions that hold a finding."""
        findings = self._findings_in[shard.id] + self.harvest.expected(shard, self._first_lenses)
        return math.exp(-findings * LINES_PER_FINDING / max(shard.lines, 1))

    def _own_tokens(self, lens: Lens) -> int:
        if lens.occasion is Occasion.CONFIRMED_BUG:
            return HUNT_TOKENS
        if lens.id not in self._briefs:
            self._briefs[lens.id] = len(lens.brief()) // 4
        return self._briefs[lens.id]

    def _tool_turns(self, model: Model, work: str, shared: float) -> Use:
        """Of one reading. Each sends the shard again, from the cache."""
        later, begun = self.habits.later_turns(model, work), self.habits.openings(model, work)
        turns = Mean(later.calls, begun.calls).or_else(TOOL_TURNS[work], TRUST)
        resent = later.cached if self.habits.caches(model) else later.calls * shared
        fresh = Mean(max(0, later.input - resent), later.calls).or_else(
            TOOL_RESULT_TOKENS[work], TRUST_IN_SIZES
        )
        return Use(1, shared + fresh, shared, fresh, 2 * FINDER_OUTPUT_TOKENS) * turns

    def _vote(self, model: Model) -> Use:
        shared, fresh = self._usual_shard * DOSSIER_SHARE_OF_SHARD + self._fixed, VOTE_RESULT_TOKENS
        sent, cached = shared + QUESTION_TOKENS, shared * DOSSIERS_CACHED
        opening = Use(1, sent, cached, shared - cached, VOTE_ANSWER_TOKENS)
        later = Use(1, sent + fresh, shared, QUESTION_TOKENS + fresh, 2 * FINDER_OUTPUT_TOKENS)
        usual = opening + later * VOTE_TOOL_TURNS
        return self._learnt(model, "vote", usual)

    def _learnt(self, model: Model, role: str, usual: Use) -> Use:
        """One conversation."""
        begun = self.habits.openings(model, role)
        seen = begun + self.habits.later_turns(model, role)
        return (seen + usual * TRUST_IN_SIZES) * (1 / (begun.calls + TRUST_IN_SIZES))

    def _priced(self, model: Model, role: str, use: Use, conversations: float = 1) -> Estimate:
        gateway = self.fleet.gateway
        thinking = self.habits.thinking(model, role, effort_for(gateway.settings, model, role))
        # Priced by the call, or a sum of prompts would pass for one long and dearer prompt.
        one = use * (1 / use.calls)
        tokens = Tokens(*map(round, (one.input, one.answer + thinking, one.cached, one.written)))
        dollars = gateway.budget.price(model, tokens, model.flex, datetime.now(UTC))
        call = Estimate(0, 1, 0, thinking, dollars, self.habits.seconds(model))
        return replace(call * use.calls, conversations=conversations)
