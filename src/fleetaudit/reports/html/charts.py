"""The geometry of the round curve, and the counts of the coverage grid."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from fleetaudit.ledger.events import ShardCoverage
from fleetaudit.ledger.figures import Round

TOP, FLOOR = 14, 78  # in percent of the chart's height


@dataclass(frozen=True)
class Point:
    """In percent, so that the chart stretches while its text keeps its size."""

    x: float
    y: float
    round: Round


@dataclass
class AreaCoverage:
    lines: int = 0
    states: Counter[str] = field(default_factory=Counter)
    read: Counter[str] = field(default_factory=Counter)
    """Shards by lens, as is `left`."""
    left: Counter[str] = field(default_factory=Counter)


def curve(rounds: Sequence[Round]) -> list[Point]:
    most = max([1, *(each.confirmed for each in rounds)])
    return [
        Point(
            round(100 * (index + 0.5) / len(rounds), 2),
            round(FLOOR - (FLOOR - TOP) * each.confirmed / most, 2),
            each,
        )
        for index, each in enumerate(rounds)
    ]


def grid(shards: Sequence[ShardCoverage]) -> tuple[list[str], dict[str, AreaCoverage]]:
    """The lenses in the order that they were met, and the areas from the largest down."""
    lenses: dict[str, None] = {}
    areas: defaultdict[str, AreaCoverage] = defaultdict(AreaCoverage)
    for shard in shards:
        lenses |= dict.fromkeys([*shard.lenses_read, *shard.lenses_left])
        area = areas[shard.area]
        area.lines += shard.lines
        area.states[shard.state] += 1
        area.read.update(set(shard.lenses_read))
        area.left.update(set(shard.lenses_left))
    return list(lenses), dict(sorted(areas.items(), key=lambda item: -item[1].lines))
