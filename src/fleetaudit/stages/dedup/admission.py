"""Turn grounded claims into findings: one for each defect, joined into families."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cache, partial
from itertools import chain, product

from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.domain.facts import Claim, OtherReport, Place
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.lifecycle import covers_both_ends
from fleetaudit.domain.terms import Status
from fleetaudit.domain.text import digest, squeezed
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.llm.calls import Stopped, WorkFailure
from fleetaudit.stages.dedup import kinship, merger
from fleetaudit.stages.dedup.kinship import Report
from fleetaudit.stages.dedup.merger import MergerAnswer, Reports
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.ground.grounding import Grounded
from fleetaudit.stages.vote import second_look

NEW_PER_CALL = 40
IMPORTED = "imported"
"""Stands for the lens of findings from elsewhere, which are voted on whatever their severity."""


class Admission:
    """Each claim is recorded as soon as it is sorted, since the next is compared with it."""

    def __init__(self, code: Codebase, book: FindingBook, record: Callable[..., object]) -> None:
        self._code, self._book, self._record = code, book, record
        self._report = cache(partial(Report, code))
        self._being_sorted: dict[asyncio.Event, list[Report]] = {}

    async def sort(self, fleet: Fleet | None, grounded: Sequence[Grounded]) -> None:
        """With no `fleet`, only identical claims merge. The order of the claims does not matter."""
        ordered = sorted(grounded, key=_order)
        for each in ordered:
            if each.problem:
                self._admit(each)
        waiting = [each for each in ordered if not each.problem]
        async with self._turn([self._report(each.candidate.claim, each.place) for each in waiting]):
            for start in range(0, len(waiting), NEW_PER_CALL):
                await self._sort(fleet, waiting[start : start + NEW_PER_CALL])

    @asynccontextmanager
    async def _turn(self, reports: list[Report]) -> AsyncIterator[None]:
        """Two shards can report one defect at once, and must not both find it new."""
        ahead = [
            done
            for done, theirs in self._being_sorted.items()
            if any(kinship.may_be_one(*pair) for pair in product(reports, theirs))
        ]
        self._being_sorted[ours := asyncio.Event()] = reports
        try:
            for done in ahead:
                await done.wait()
            yield
        finally:
            del self._being_sorted[ours]
            ours.set()

    async def _sort(self, fleet: Fleet | None, grounded: list[Grounded]) -> None:
        distinct: dict[tuple[str, int, str], Grounded] = {}
        for each in grounded:
            if not self._identical(each):
                distinct.setdefault(_spot(each), each)
        new = {f"N{number}": each for number, each in enumerate(distinct.values(), 1)}
        fresh = {name: self._report(each.candidate.claim, each.place) for name, each in new.items()}
        beside = self._beside(fresh.values())
        related = self._related(new, fresh, beside)
        findings = {name: self._book[name] for name in [*related, *beside] if name not in new}
        reports = {**beside, **related, **fresh}
        answer = MergerAnswer(duplicates=[], families=[])
        try:
            if fleet and related:
                earlier = {name: each for name, each in related.items() if name not in new}
                answer = await merger.ask(fleet, fresh, earlier, beside, grounded[0].candidate)
        except (WorkFailure, Stopped):
            # A claim with no neighbour is seldom a duplicate, and must not stay out of sight.
            for name, one in fresh.items():
                if not any(kinship.are_near(one, reports[n]) for n in reports if n != name):
                    self._admit(new[name])
            raise
        same, kin = merger.groups(answer, reports)
        worse = {pair.id for pair in answer.duplicates if pair.worse}
        later = {pair.id for pair in answer.duplicates if pair.other_end or pair.worse}
        became = {}
        for name in sorted(new, key=later.__contains__):  # the entry is made at the cause
            twins = (findings[other] for other in same[name] if other in findings)
            twin = next(filter(partial(self._covers, fresh[name]), twins), None)
            family = next(
                (findings[other].family for other in kin[name] if other in findings), None
            )
            finding = self._admit(new[name], twin, family, worse=name in worse)
            findings[name] = became[_spot(new[name])] = finding
            if name in answer.raised and second_look.is_unvoted_low(finding):
                self._record(second_look.raising(finding.id))
        for each in grounded:
            if distinct.get(_spot(each)) is not each:
                self._admit(each, became.get(_spot(each)))

    def _covers(self, new: Report, twin: Finding) -> bool:
        return covers_both_ends(twin) or kinship.are_near(new, self._report(twin.claim, twin.place))

    def _beside(self, fresh: Iterable[Report]) -> dict[str, Report]:
        """The findings in the files of their shards."""
        places = [each.place for each in fresh]
        shards = filter(None, (self._code.shard_at(at.file, at.line) for at in places))
        files = [*(at.file for at in places), *(p.path for shard in shards for p in shard.pieces)]
        there = (each for path in dict.fromkeys(files) for each in self._book.in_file(path))
        return {each.id: self._report(each.claim, each.place) for each in there}

    def _related(self, new: Mapping[str, Grounded], fresh: Reports, beside: Reports) -> Reports:
        """The reports, new or from any shard, with which a new one could merge or make a family."""
        elsewhere = {
            each.id: self._report(each.claim, each.place)
            for each in (self._book if new else ())
            if each.origin.text and not each.place.gone and not self._code.hides(each.place.file)
        }
        related = {}
        for name, one in fresh.items():
            parent = self._book.everywhere.get(new[name].candidate.reading.sibling_of)
            for id, other in {**beside, **elsewhere, **fresh}.items():
                if not parent:
                    one_shard = id in beside or id in fresh
                    could = kinship.may_be_one(one, other)
                    could = could or kinship.may_be_copies(one, other, one_shard=one_shard)
                else:  # a hunt's find has its family already, and speaks as the others do
                    could = kinship.are_near(one, other)
                if could and id != name:
                    related[id] = other
        return related

    def _admit(
        self,
        each: Grounded,
        twin: Finding | None = None,
        family: str | None = None,
        *,
        worse: bool = False,
    ) -> Finding:
        """As another report of `twin` or of an identical finding, or else as a new finding."""
        twin = twin or self._identical(each)
        id = twin.id if twin else self._id_for(each)
        twin = self._book.everywhere.get(id)
        events = (
            self._reported_again(twin, each, worse) if twin else [self._found(id, each, family)]
        )
        if each.candidate.reading.lens == IMPORTED and not each.problem:
            events.append(ev.VoteRequested(finding=id))
        self._record(*events)
        return self._book[id]

    def _reported_again(self, twin: Finding, each: Grounded, worse: bool) -> list[ev.Event]:
        claim, place, is_here = each.candidate.claim, each.place, twin.here and not twin.place.gone
        worse = worse or claim.severity.weight > twin.claim.severity.weight
        near = kinship.are_near(self._report(claim, place), self._report(twin.claim, twin.place))
        placed = claim.model_copy(update={"file": place.file, "line": place.line})
        is_news = worse or (is_here and not near and not _has_other_report(twin, each))
        events: list[ev.Event] = [
            ev.Merged(
                finding=twin.id,
                candidate=each.candidate.id,
                severity=claim.severity,
                lens=each.candidate.reading.lens,
                contradicts=twin.standing.check if twin.status is Status.FIXED else "",
                adds=OtherReport(claim=placed, worse=worse) if is_news else None,
            )
        ]
        if not is_here:
            events.append(ev.Placed(finding=twin.id, place=place))
        if twin.refuted_by_doubt and twin.set_aside.isdisjoint(twin.votes):
            events.append(ev.VoteRequested(finding=twin.id, set_aside=tuple(twin.votes)))
        elif worse and twin.status is Status.NOTED and twin.impact:
            events.append(ev.VoteRequested(finding=twin.id, set_aside=(twin.impact.id,)))
        return events

    def _found(self, id: str, each: Grounded, family: str | None) -> ev.Event:
        reading = each.candidate.reading
        parent = self._book.everywhere.get(reading.sibling_of)
        return ev.Found(
            finding=id,
            candidate=each.candidate.id,
            claim=each.candidate.claim,
            place=each.place,
            family=family or (parent and parent.family) or self._copy_of(each) or id,
            round=reading.round,
            shard=reading.shard,
            lens=reading.lens,
            finder=reading.model,
            author=each.author,
            cause=reading.change,
            ungrounded=each.problem,
        )

    def _identical(self, each: Grounded) -> Finding | None:
        if each.problem:
            return None
        there = self._book.in_file(each.place.file)
        alike = (f for f in there if (f.place.line, _gist(f.claim)) == _spot(each)[1:])
        ends = (f for f in self._book if f.other_reports and covers_both_ends(f))
        return next(chain(alike, (f for f in ends if _has_other_report(f, each))), None)

    def _copy_of(self, each: Grounded) -> str | None:
        """The family of a finding that says the same of the same line of code, anywhere."""
        new = self._report(each.candidate.claim, each.place)
        for other in (it for it in self._book if squeezed(it.place.text) == new.line):
            if kinship.are_plain_copies(new, self._report(other.claim, other.place)):
                return other.family
        return None

    def _id_for(self, each: Grounded) -> str:
        """The same on every machine. It grows longer only where another finding has taken it."""

        def identity(claim: Claim, place: Place) -> str:
            line = squeezed(place.text) or place.line
            return digest(place.file, place.symbol, line, place.occurrence, _gist(claim))

        def has_moved_away(holder: Finding) -> bool:
            moved = holder.place.version[:2] != each.place.version[:2]
            return moved and not holder.place.gone

        own = identity(each.candidate.claim, each.place)
        for length in range(6, len(own)):
            holder = self._book.everywhere.get(f"F-{own[:length]}")
            if not holder or (
                identity(holder.claim, holder.origin) == own and not has_moved_away(holder)
            ):
                return f"F-{own[:length]}"
        return f"F-{own}"


def _has_other_report(finding: Finding, each: Grounded) -> bool:
    others = (other.claim for other in finding.other_reports)
    return any((other.file, other.line, _gist(other)) == _spot(each) for other in others)


def _spot(each: Grounded) -> tuple[str, int, str]:
    return each.place.file, each.place.line, _gist(each.candidate.claim)


def _gist(claim: Claim) -> str:
    return " ".join(re.findall(r"\w+", claim.title.casefold()))


def _order(each: Grounded) -> tuple[str, int, int, str, str]:
    claim = each.candidate.claim
    return each.place.file, each.place.line, -claim.severity.weight, claim.title, claim.description
