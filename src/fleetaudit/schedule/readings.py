"""Which readings each round asks of a shard, and whether each has been answered."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import PurePosixPath

from fleetaudit.codeindex.changes import Changes
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.diffs import by_file, file_of
from fleetaudit.config.lenses import Axis, Catalog, Lens, Occasion
from fleetaudit.config.settings import Settings
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.terms import Status, Subject
from fleetaudit.domain.text import digest
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.ledger.worklog import Depth, Worklog
from fleetaudit.snapshot.shards import Piece, Shard
from fleetaudit.stages.find.finder import Reading, system_text

FOLLOW_UP = 0
"""The round for what earlier runs and people left: fixes to check, findings to vote on."""
FAMILY_ROUND = 3
FIRST_FREE_ROUND = 5
EARLIEST_DRY_ROUND = 6
MOST_FREE_ROUNDS = 4
FIXES_SHOWN_TOGETHER = 4


def axis_of(number: int) -> str:
    return list(Axis)[min(number, FIRST_FREE_ROUND) - 1] if number else "follow-up"


def title_of(number: int) -> str:
    return f"Round {number} ({axis_of(number)})" if number else "Follow-up"


@dataclass(frozen=True)
class Readings:
    subject: Subject
    settings: Settings
    catalog: Catalog
    finder: str
    code: Codebase
    book: FindingBook
    worklog: Worklog
    since: Changes | None

    @property
    def seats(self) -> int:
        """How many lenses share a sitting. Each lens for documents needs look-ups of its own."""
        return self.settings.lenses_per_sitting if self.subject.has_rounds else 1

    def horizon(self, shard: Shard) -> int:
        """The last round that this shard is to be read in, as things stand."""
        if not self.subject.has_rounds:
            return 1
        depth = self.worklog.depth(shard.id, shard.digest)
        return min(max(EARLIEST_DRY_ROUND, depth.owed, depth.deepest), _ceiling(depth))

    def rounds(self) -> range:
        horizons = map(self.horizon, self.code.shards)
        return range(1, max([*horizons, *self.worklog.hunts], default=0) + 1)

    def is_restless(self, shard: Shard) -> bool:
        """It confirmed a bug in the last free round that it may have."""
        depth = self.worklog.depth(shard.id, shard.digest)
        return self.subject.has_rounds and depth.owed > _ceiling(depth)

    def lacks_lenses(self, shard: Shard, number: int) -> bool:
        """The shard is due in a free round whose lenses have not been invented yet."""
        free = FIRST_FREE_ROUND <= number <= self.horizon(shard)
        return free and number not in self.worklog.invented

    def asked_of(self, shard: Shard, number: int) -> list[Reading]:
        """Those that share the plain source come first, so that they run while it is cached."""
        lenses = self._lenses(number) if 0 < number <= self.horizon(shard) else []
        readings = [
            self._reading(number, shard, lens)
            for lens in sorted(lenses, key=lambda lens: (lens.blank_comments, lens.id))
            if self.code.triggers(lens, shard)
        ]
        return [each for each in readings + self._sibling_hunts(shard, number) if self._shows(each)]

    def pending(self, shard: Shard, number: int) -> list[Reading]:
        unanswered = (each for each in self.asked_of(shard, number) if not self.is_answered(each))
        return list(map(self._narrowed, unanswered))

    def pending_sweeps(self, number: int) -> list[Reading]:
        """What changes call for: a sweep for regressions at once, for interactions in round 3."""
        occasion = {FOLLOW_UP: Occasion.CHANGE, FAMILY_ROUND: Occasion.FIXES}.get(number)
        if not (lens := occasion and self.catalog.lens_for(occasion)):
            return []
        fixes = {
            change: finding
            for finding in self.book
            for change in by_file(_last_fix(finding))  # fixes that share a file share its sweep
            if not self.code.hides(file_of(change))
        }
        sweeps = []
        for change, finding in fixes.items():
            if shard := self._shard_of_fix(finding):
                others = [each for each in fixes if each != change][-FIXES_SHOWN_TOGETHER:]
                beside = others if number == FAMILY_ROUND else []
                sweeps.append(self._sweep(number, shard, lens, [change, *beside], finding.id))
        if (since := self.since) and number == FOLLOW_UP:
            for path in since.paths:
                if path in since.old.files and (change := since.diff([path])):
                    shard = self._shard_of_edit(since, path)
                    sweeps.append(self._sweep(number, shard, lens, [change], path))
        return list({each.key: each for each in sweeps if not self.is_answered(each)}.values())

    def is_answered(self, reading: Reading) -> bool:
        return reading.key in self.worklog.waived or self.answer_to(reading) is not None

    def answer_to(self, reading: Reading) -> ev.Read | None:
        """The latest answer that still holds."""
        earlier = self.worklog.readings.get(reading.key, [])
        if reading.change:
            return next(reversed(earlier), None)
        if self.settings.refresh:
            earlier = [each for each in earlier if each.wording == reading.wording]
        code, blanked = self.code.whole, reading.lens.blank_comments
        holding = (
            each
            for each in reversed(earlier)
            if each.snapshot == code.snapshot.id
            or all(code.lookups.still_true(trace, each.snapshot, blanked) for trace in each.traces)
        )
        return next(holding, None)

    @cached_property
    def _wording(self) -> Callable[[Lens], str]:
        system, notes, language = (
            system_text(self.subject),
            self.settings.notes,
            self.settings.language,
        )
        return cache(lambda lens: digest(system, lens.brief(), notes, language))

    def _lenses(self, number: int) -> list[Lens]:
        known, axis = self.catalog.lenses, axis_of(number)
        invented = [Lens(**fields) for fields in self.worklog.invented.get(number, ())]
        if number > FIRST_FREE_ROUND:  # one that became a file stays, or the round is empty
            return [known.get(lens.id, lens) for lens in invented]
        fixed = [lens for lens in known.values() if lens.axis == axis and not lens.scheduled]
        return fixed + [lens for lens in invented if lens.id not in known]

    def _reading(self, number: int, shard: Shard, lens: Lens) -> Reading:
        key, name = digest(shard.digest, lens.digest, self.finder), f"find {lens.id} · {shard.name}"
        return Reading(key, name, number, shard, lens, shard.pieces, self._wording(lens))

    def _narrowed(self, reading: Reading) -> Reading:
        """To what its lens is shown. That parses the shard, so it waits until one is to be made."""
        if not reading.lens.skips_reported_code:
            return reading
        return replace(reading, pieces=self._unreported(reading.shard))

    def _shows(self, reading: Reading) -> bool:
        """Its lens leaves some code to be read."""
        if not reading.lens.skips_reported_code:
            return True
        shard = reading.shard
        reported = [(piece, self._reported_lines(piece.path)) for piece in shard.pieces]
        return self.code.whole.lookups.once(lambda: bool(self._unreported(shard)), reported)

    def _reported_lines(self, path: str) -> list[int]:
        return [each.place.line for each in self.book.in_file(path) if not each.place.gone]

    def _unreported(self, shard: Shard) -> tuple[Piece, ...]:
        """The shard without the symbols that hold a finding."""
        left = []
        for piece in shard.pieces:
            regions = {self.code.region(piece.path, n) for n in self._reported_lines(piece.path)}
            start = piece.start
            for region in sorted(regions, key=lambda region: region.start):
                left.append(Piece(piece.path, start, min(region.start - 1, piece.end)))
                start = max(start, region.end + 1)
            left.append(Piece(piece.path, start, piece.end))
        return tuple(
            each for each in left if each.start <= each.end and self.code.text(each).strip()
        )

    def _sibling_hunts(self, shard: Shard, number: int) -> list[Reading]:
        hunts = [each for each in self.worklog.hunts.get(number, ()) if shard.id in each.shards]
        if not (hunts and (lens := self.catalog.lens_for(Occasion.CONFIRMED_BUG))):
            return []
        plain = self._reading(number, shard, lens)
        return [
            replace(
                plain,
                key=digest(plain.key, bug.id),
                name=f"find siblings of {bug.id} · {shard.name}",
                sibling_of=bug.id,
                pattern=hunt.pattern,
                angle=bug.id,
            )
            for hunt, bug in ((each, self.book[each.finding]) for each in hunts)
            if bug.status.is_open and not self.code.hides(bug.place.file)
        ]

    def _sweep(
        self, number: int, shard: Shard, lens: Lens, changes: list[str], angle: str
    ) -> Reading:
        return replace(
            self._narrowed(self._reading(number, shard, lens)),
            key=digest(lens.digest, changes[0]),
            particulars="# The change\n" + "\n\n".join(changes),
            change=changes[0],
            angle=angle,
        )

    def _shard_of_edit(self, since: Changes, path: str) -> Shard:
        """Its own shard or, where the file is gone, one that names it."""
        own = self.code.shard_at(path, min(since.touched(path), default=0))
        return own or self._shard_of_caller(path, PurePosixPath(path).stem) or self.code.shards[0]

    def _shard_of_fix(self, finding: Finding) -> Shard | None:
        """Its own shard or, where the code is gone, that of a caller."""
        file, line, symbol = finding.place.file, finding.place.line, finding.place.symbol
        own = self.code.shard_at(file, line) or self.code.shard_at(file, 1)
        return own or self._shard_of_caller(file, symbol)

    def _shard_of_caller(self, path: str, symbol: str) -> Shard | None:
        shards = (self.code.shard_at(at.path, at.start) for at in self.code.callers(path, symbol))
        return next(filter(None, shards), None)


def _ceiling(depth: Depth) -> int:
    return max(depth.inherited, FIRST_FREE_ROUND - 1) + MOST_FREE_ROUNDS


def _last_fix(finding: Finding) -> str:
    """Its diff. A later check that met no new one does not call off its sweeps."""
    for check in reversed(finding.fix_checks):
        if check.change or check.status is Status.CONFIRMED:
            return check.change
    return ""
