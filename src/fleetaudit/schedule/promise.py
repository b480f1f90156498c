"""Which shards and lenses promise the most harmful bugs for the money. No model is involved."""

import math
from collections import defaultdict
from collections.abc import Mapping

from fleetaudit.config.lenses import Lens
from fleetaudit.domain.terms import Severity, Status
from fleetaudit.schedule.habits import Mean
from fleetaudit.schedule.harvest import INVENTED
from fleetaudit.schedule.readings import Readings
from fleetaudit.snapshot.shards import Shard

HARM = {Severity.HIGH: 3, Severity.MED: 1, Severity.LOW: 0}
TRUST = 2
# Lower-case fragments that mean the same in most languages. Counting them is all but free.
DECISIONS = (
    "if ",
    "if(",
    "else",
    "for ",
    "while",
    "case ",
    "catch",
    "except",
    "return",
    "&&",
    "||",
)
WRITES = (
    "save(",
    "delete",
    "update",
    "insert",
    "commit",
    "transaction",
    "unlink",
    "rename",
    "write",
)
GUARDS = ("permission", "owner", "auth", "password", "secret", "session", "payment", "price")
LOGIC_FLOOR = 0.01


def signals(readings: Readings, recent: Mapping[str, float]) -> dict[str, float]:
    """By shard: dense logic holds the bugs, more so where it changes often or has much at stake."""
    busy, logic, stakes = {}, {}, {}
    for shard in readings.code.shards:
        text, lines = "\n".join(map(readings.code.text, shard.pieces)).lower(), shard.lines or 1
        logic[shard.id] = sum(map(text.count, DECISIONS)) / lines + LOGIC_FLOOR
        stakes[shard.id] = sum(map(text.count, WRITES + GUARDS)) / lines
        changes = (recent.get(p.path, 0) * (p.end - p.start + 1) for p in shard.pieces)
        busy[shard.id] = sum(changes) / lines
    busy, stakes = _weights(busy), _weights(stakes)
    return {id: logic[id] * busy[id] * stakes[id] for id in logic}


def _weights(measures: Mapping[str, float]) -> dict[str, float]:
    """Against the mean, and damped, so that no one signal decides."""
    mean = Mean(sum(measures.values()), len(measures)).or_else(1) or 1
    return {id: 0.5 + math.sqrt(each / mean) for id, each in measures.items()}


class Yields:
    """The harm that readings have turned up so far, against what their lenses usually do."""

    def __init__(self, readings: Readings) -> None:
        self._shards: defaultdict[str, Mean] = defaultdict(Mean)
        self._lenses: defaultdict[str, Mean] = defaultdict(Mean)
        lines, everywhere = {shard.id: shard.lines for shard in readings.code.shards}, Mean()

        def add(shard: str, lens: str, harm: float, usual: float) -> None:
            for mean in (self._shards[shard], self._lenses[lens], everywhere):
                mean.add(harm, usual)

        for shard, lens in {
            (a[0].shard, a[0].lens) for a in readings.worklog.readings.values() if a
        }:
            usual = readings.catalog.lenses.get(lens, INVENTED).expected_yield
            add(shard, lens, 0, usual * lines.get(shard, 0) / 1000)
        for finding in readings.book:
            is_bug = finding.ever_confirmed and finding.status is not Status.DISMISSED
            if is_bug or finding.status is Status.UNVERIFIED:
                add(finding.shard, finding.lenses[0], HARM[finding.claim.severity], 0)
        self._usual = everywhere.or_else(1, TRUST)

    def of_shard(self, shard: Shard) -> float:
        return self._shards[shard.id].or_else(self._usual, TRUST)

    def of_lens(self, lens: Lens) -> float:
        return lens.expected_yield * self._lenses[lens.id].or_else(self._usual, TRUST)
