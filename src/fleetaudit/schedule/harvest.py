"""How many findings a reading is likely to bring, learnt from the project's earlier readings."""

from collections import defaultdict
from collections.abc import Sequence

from fleetaudit.config.lenses import Axis, Lens
from fleetaudit.domain.terms import Severity
from fleetaudit.ledger import events as ev
from fleetaudit.schedule.habits import Mean
from fleetaudit.schedule.readings import Readings
from fleetaudit.snapshot.shards import Shard

INVENTED = Lens(id="invented", question="?" * 1000)
"""Stands for a lens that a model invents."""
YIELD_WHEN_READ_AGAIN = 0.02  # an edit changes few lines, and the rest has been reported on
CONFIRMED_SHARE = 0.7
TRUST = 2
"""The usual yield weighs as much as readings in which this many findings were expected."""


class Harvest:
    """Counts only HIGH and MED findings, since only they are voted on."""

    def __init__(self, readings: Readings) -> None:
        self._lenses, self._log = readings.catalog.lenses, readings.worklog
        self._book = readings.book
        self._lines = {shard.id: shard.lines for shard in readings.code.shards}
        self._read: set[tuple[str, str]] = set()
        self._against_usual: defaultdict[tuple[bool, bool], Mean] = defaultdict(Mean)
        """By whether the lens is the first round's, and whether it had read the shard before."""
        self.readings = 0
        became = self._log.became
        self._distinct = Mean(len(set(became.values())), len(became)).or_else(1, TRUST)
        for answers in self._log.readings.values():
            for answer in answers:
                self._learn(answer)

    def apply(self, entry: ev.Entry) -> None:
        if isinstance(entry.event, ev.Read):
            self._learn(entry.event)

    def expected(self, shard: Shard, lenses: Sequence[Lens]) -> float:
        seen = self._against_usual
        first = seen[True, False].or_else(1, TRUST)
        fresh = {True: first, False: seen[False, False].or_else(first, TRUST)}
        total = 0.0
        for lens in lenses:
            broad = lens.axis is Axis.DOMAIN
            rate = fresh[broad]
            if (shard.id, lens.id) in self._read:
                rate = seen[broad, True].or_else(rate * YIELD_WHEN_READ_AGAIN, TRUST)
            total += rate * lens.expected_yield
        return total * shard.lines / 1000 * self._distinct

    def confirmed_share(self) -> float:
        """Of the findings that are voted on."""
        voted = [each.ever_confirmed for each in self._book if each.votes and not each.standing.ask]
        return Mean(sum(voted), len(voted)).or_else(CONFIRMED_SHARE, 5 * TRUST)

    def _learn(self, read: ev.Read) -> None:
        if lines := self._lines.get(read.shard):
            lens = self._lenses.get(read.lens, INVENTED)
            kind = lens.axis is Axis.DOMAIN, (read.shard, read.lens) in self._read
            found = sum(claim.severity is not Severity.LOW for claim in read.claims)
            self._against_usual[kind].add(found, lens.expected_yield * lines / 1000)
            self._read.add((read.shard, read.lens))
            self.readings += 1
