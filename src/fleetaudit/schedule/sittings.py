"""Which of a shard's readings share one conversation."""

import math
from collections import defaultdict
from collections.abc import Sequence

from fleetaudit.config.lenses import Axis, Lens, Occasion
from fleetaudit.stages.find.finder import Reading, Sitting

HUNTS_PER_SEAT = 8
"""A sibling hunt comes with the lines to look at, so this many weigh as much as one lens."""


def seating(lenses: Sequence[Lens], seats: int) -> list[list[int]]:
    """Their positions, in as few groups as have room for them, of even size and in order."""
    by_form: defaultdict[object, list[list[int]]] = defaultdict(list)
    hunts = [n for n, lens in enumerate(lenses) if lens.occasion is Occasion.CONFIRMED_BUG]
    seated = [[n] for n in range(len(lenses)) if n not in hunts] + _split(hunts, HUNTS_PER_SEAT)
    for seat in seated:
        lens = lenses[seat[0]]
        # The open reading needs all of the finder's mind, and each sweep has a diff of its own.
        alone = lens.axis is Axis.DOMAIN or lens.occasion in (Occasion.CHANGE, Occasion.FIXES)
        by_form[seat[0] if alone else (lens.blank_comments, lens.skips_reported_code)].append(seat)
    return [
        [n for index in group for n in form[index]]
        for form in by_form.values()
        for group in _split(range(len(form)), seats)
    ]


def sittings(readings: Sequence[Reading], seats: int) -> list[list[Sitting]]:
    """In rows. Each sitting of a row is told what those before it reported, and repeats none."""
    groups = seating([each.lens for each in readings], seats)
    every = [Sitting.of([readings[n] for n in group]) for group in groups]
    row = [each for each in every if each.first.round > 1 and not each.first.change]
    return [row] * bool(row) + [[each] for each in every if each not in row]


def apart(sitting: Sitting, left: Sequence[Reading]) -> list[Sitting]:
    """What is `left` of it, by lens. Hunts that failed together are asked in two halves."""
    lenses = dict.fromkeys(each.lens.id for each in left)
    groups = [[each for each in left if each.lens.id == id] for id in lenses]
    if groups == [list(sitting.readings)]:
        groups = [groups[0][::2], groups[0][1::2]]
    return list(map(Sitting.of, groups))


def _split(items: Sequence[int], most: int) -> list[list[int]]:
    parts, size = math.ceil(len(items) / most), len(items)
    return [list(items[n * size // parts : (n + 1) * size // parts]) for n in range(parts)]
