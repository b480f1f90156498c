"""How much each model really reads, thinks and writes, learnt from the project's latest calls."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

from fleetaudit.config.model_settings import Effort
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.store import Ledger
from fleetaudit.llm.models import Model

LATEST_CALLS = 3000
BYTES_PER_TOKEN = 4
PROMPT_BYTES_PER_TOKEN = 4.15  # a prompt is measured as JSON, with its escapes
# Guesses, which the first call replaces.
USUAL_THINKING = {Effort.LOW: 300, Effort.MEDIUM: 1000, Effort.HIGH: 2000}
DEEPEST_THINKING = 5000
USUAL_SECONDS = 20
USUAL_CONVERSATIONS_PER_VOTE = 0.85
CALLS_THAT_SHOW_A_CACHE = 20
FIRST_READING = "find first"
COUNTS = ("input_tokens", "cached_tokens", "written_tokens", "output_tokens", "thinking_tokens")
SUMMED = (*COUNTS, "prompt_bytes", "answer_bytes", "seconds")
TOTALS = f"""
SELECT body ->> 'model' AS model, body ->> 'role' AS role, body ->> 'effort' AS effort,
    least((body ->> 'round')::INTEGER, 2) AS round, (body ->> 'opening')::BOOLEAN AS opening,
    count(*) AS calls, {", ".join(f"sum((body ->> '{name}')::DOUBLE) AS {name}" for name in SUMMED)}
FROM (SELECT body FROM events WHERE seq IN (
    SELECT seq FROM events WHERE kind = 'Called' ORDER BY seq DESC LIMIT {LATEST_CALLS}))
WHERE (body ->> 'error') = '' AND (body ->> 'prompt_bytes')::BIGINT > 0 GROUP BY ALL
"""
VOTES = f"""
SELECT count(*) AS votes FROM events WHERE kind IN ('Voted', 'RulingVoted') AND seq > (
    SELECT min(seq) FROM (
        SELECT seq FROM events WHERE kind = 'Called' ORDER BY seq DESC LIMIT {LATEST_CALLS}))
"""


class Sums:
    """A dataclass of numbers, which is added and scaled field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(sum, zip(vars(self).values(), vars(other).values(), strict=True)))

    def __mul__(self, times: float) -> Self:
        return type(self)(*(each * times for each in vars(self).values()))


@dataclass(frozen=True)
class Use(Sums):
    """The sums of some calls. `answer` is the output without the thinking."""

    calls: float = 0
    input: float = 0
    cached: float = 0
    written: float = 0
    answer: float = 0


@dataclass
class Mean:
    total: float = 0
    weight: float = 0

    def add(self, total: float, weight: float) -> None:
        self.total, self.weight = self.total + total, self.weight + weight

    def or_else(self, usual: float, trust: float = 0) -> float:
        """`usual` counts as much as `trust` observations do."""
        weight = self.weight + trust
        return (self.total + usual * trust) / weight if weight else usual


class Habits:
    def __init__(self, ledger: Ledger) -> None:
        self._uses: defaultdict[tuple[str, str, bool], Use] = defaultdict(Use)
        self._means: defaultdict[tuple[str, ...], Mean] = defaultdict(Mean)
        for row in ledger.query(TOTALS):
            self._learn(row)
        self._votes: int = ledger.query(VOTES)[0]["votes"] if self._uses else 0

    def apply(self, entry: ev.Entry) -> None:
        if isinstance(entry.event, ev.Called) and not entry.event.error:
            self._learn(vars(entry.event) | {"calls": 1})
        self._votes += isinstance(entry.event, ev.Voted | ev.RulingVoted)

    def conversations_per_vote(self) -> float:
        """Fewer than one, since related findings are judged together."""
        begun = sum(use.calls for key, use in self._uses.items() if key[1:] == ("vote", True))
        return min(1, Mean(begun, self._votes).or_else(USUAL_CONVERSATIONS_PER_VOTE, 10))

    def knows(self, model: Model) -> bool:
        return self._means["seconds", model.name].weight > 0

    def thinking(self, model: Model, role: str, effort: Effort | None) -> float:
        """Tokens in each call: as in this role, or else as at this effort, or else the usual."""
        usual = USUAL_THINKING.get(effort, DEEPEST_THINKING) if effort else 0
        at_effort = self._means["thinking", model.name, effort or ""].or_else(usual)
        return self._means["thinking", model.name, effort or "", role].or_else(at_effort)

    def density(self, model: Model) -> float:
        """Its tokens for each one that four bytes a token would give."""
        return self._means["density", model.name].or_else(1)

    def seconds(self, model: Model) -> float:
        return self._means["seconds", model.name].or_else(USUAL_SECONDS)

    def caches(self, model: Model) -> bool:
        hits = self._means["cached", model.name]
        return hits.total > 0 or hits.weight < CALLS_THAT_SHOW_A_CACHE

    def openings(self, model: Model, work: str) -> Use:
        return self._uses[model.name, work, True]

    def later_turns(self, model: Model, work: str) -> Use:
        return self._uses[model.name, work, False]

    def _learn(self, row: dict[str, Any]) -> None:
        model, role, calls = row["model"], row["role"], row["calls"]
        sent, cached, written, output, thinking = (row[name] for name in COUNTS)
        plain = row["prompt_bytes"] / PROMPT_BYTES_PER_TOKEN
        self._means["density", model].add(sent, plain)
        # A program's own prompt would pass for a dense tokenizer.
        visible = row["answer_bytes"] / BYTES_PER_TOKEN * min(sent / plain, 2)
        thinking = max(thinking, output - visible)
        self._means["thinking", model, row["effort"]].add(thinking, calls)
        self._means["thinking", model, row["effort"], role].add(thinking, calls)
        self._means["seconds", model].add(row["seconds"], calls)
        self._means["cached", model].add(cached, calls)
        work = FIRST_READING if (role, row["round"]) == ("find", 1) else role
        used = Use(calls, sent, cached, written, output - thinking)
        self._uses[model, work, row["opening"]] += used
