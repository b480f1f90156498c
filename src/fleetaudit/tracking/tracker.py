"""Looks at the code at hand for the state machine, and says what the ledger must learn from it."""

from collections.abc import Iterator, Mapping

from fleetaudit.codeindex.basis import holds, lines_cited
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.diffs import by_file, lacks_change
from fleetaudit.domain import lifecycle
from fleetaudit.domain.facts import FixCheck, Place, Vote
from fleetaudit.domain.findings import Finding, Sighting, Standing
from fleetaudit.domain.lifecycle import Observation
from fleetaudit.domain.policy import VotingRules
from fleetaudit.domain.terms import Status
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.tracking.following import in_same_version
from fleetaudit.tracking.lineage import Lineage
from fleetaudit.tracking.patches import with_patch
from fleetaudit.tracking.whereabouts import Whereabouts

NO_GIT = "its file is missing, and without git nothing says that it was deleted"
MOVED_OUT_OF_SIGHT = "its file has been moved to where it cannot be read"
PART_OF_THE_TREE = "its code is not in the part of the tree that is checked out"


class Tracker:
    def __init__(
        self, book: FindingBook, code: Codebase, lineage: Lineage, rules: VotingRules
    ) -> None:
        self.book, self.code, self.lineage, self.rules = book, code.whole, lineage, rules
        self._whereabouts = Whereabouts(book, code, lineage)

    def survey(self) -> list[ev.Event]:
        """What makes this branch's record agree with the code at hand."""
        known = self.book.everywhere
        seen = {id: it for id, each in known.items() if (it := self._sighting(each))}
        return [event for each in known.values() for event in self._survey(each, seen)]

    def restate(self, finding: Finding) -> list[ev.Event]:
        """After a new fact about a finding that is here."""
        if not (here := finding.here):
            return []
        own, known = Sighting(here.place, self._standing(finding, here, here)), self.book.everywhere
        now = with_patch(
            finding, own, lambda id: known[id].here if id in known else None, self.code.snapshot
        )
        return [] if now == here.standing else [ev.StatusSet.of(finding.id, now, here.standing)]

    def _sighting(self, finding: Finding) -> Sighting | None:
        if not (found := self._whereabouts.locate(finding)):
            return None
        now = self._standing(finding, found, self._whereabouts.last_seen(finding))
        return None if lifecycle.lapses(found.place, now) else Sighting(found.place, now)

    def _survey(self, finding: Finding, seen: Mapping[str, Sighting]) -> Iterator[ev.Event]:
        recorded = finding.here
        if not (found := seen.get(finding.id)):
            if recorded:
                yield ev.Placed(finding=finding.id, place=None)
            return
        now = with_patch(finding, found, seen.get, self.code.snapshot)
        if not recorded or _timeless(recorded.place) != _timeless(found.place):
            yield ev.Placed(finding=finding.id, place=found.place)
        if not recorded or recorded.standing != now:
            last = self._whereabouts.last_seen(finding)
            before = last.standing if last else Standing()
            yield ev.StatusSet.of(finding.id, now, now if self.lineage.is_guess else before)

    def _standing(self, finding: Finding, found: Sighting, last: Sighting | None) -> Standing:
        place, prior = found
        if unseen := self.code.why_unseen(place.file):
            seen = self._out_of_sight(finding, found, unseen)
        else:
            holding = holding_in(self.code, finding, place)
            if self.code.not_checked_out:
                holding = {
                    each.id for each in finding.judgements if self._holds_unseen(each, prior)
                } & holding
            unknown = ""
            if place.gone and last and last.place.gone and prior.settled is Status.FIXED:
                holding.add(prior.check)  # no later change can touch code that is not there
            elif place.gone and self.code.not_checked_out:
                unknown = PART_OF_THE_TREE
            elif place.gone and not self.lineage.checkout.commit:
                unknown = "" if place.file in self.code.snapshot.files else NO_GIT
            elif place.gone and place.commit and place.file not in self.code.snapshot.files:
                moved_to = self.lineage.renames(place.commit).get(place.file, place.file)
                unknown = MOVED_OUT_OF_SIGHT * bool(self.code.why_unseen(moved_to))
            seen = Observation(place, holding, self.code.audits(place.file), unknown)
        return lifecycle.standing(finding, seen, prior, self.rules)

    def _holds_unseen(self, judgement: Vote | FixCheck, prior: Standing) -> bool:
        """A sparse checkout revives no judgement, and git vouches for the files that it lacks."""
        if judgement.basis.not_checked_out == self.code.not_checked_out:
            return True
        unseen = (each for each in judgement.basis.cited if self.code.why_unseen(each[0]))
        return judgement.id in prior.holding and all(
            (committed := self._whereabouts.unseen(each[0])) and lines_cited(committed, *each)
            for each in unseen
        )

    def _out_of_sight(self, finding: Finding, found: Sighting, why: str) -> Observation:
        """It keeps its standing. But it is called fixed only if git shows the fix to be there."""
        holding, committed = set(found.standing.holding), self._whereabouts.unseen(found.place.file)
        if not (committed and in_same_version(committed, found.place)):
            holding -= {c.id for c in finding.checks.values() if c.status is Status.FIXED}
        return Observation(found.place, holding, unknown=f"its file cannot be read here: {why}")


def holding_in(code: Codebase, finding: Finding, place: Place) -> set[str]:
    return {
        each.id
        for each in finding.judgements
        # Code that is gone has no text to compare, and may be gone for another reason elsewhere.
        if not place.gone or each.basis.cited or each.basis.snapshot == code.snapshot.id
        if holds(code, each.id, each.basis, place) and not _lacks_fix(code, each)
    }


def _lacks_fix(code: Codebase, judgement: Vote | FixCheck) -> bool:
    """A fix may leave no line to cite, as when it deletes a file."""
    if not isinstance(judgement, FixCheck) or judgement.basis.snapshot == code.snapshot.id:
        return False
    return any(lacks_change(code.whole.snapshot, part) for part in by_file(judgement.change))


def _timeless(place: Place) -> Place:
    return place.model_copy(update={"snapshot": "", "commit": ""})
