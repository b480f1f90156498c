"""The findings, as the events add up to them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime

from fleetaudit.domain.facts import Decision, Place
from fleetaudit.domain.findings import Finding, Sighting, Standing, StatusChange
from fleetaudit.domain.terms import Severity, Status
from fleetaudit.errors import UsageError
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.store import Ledger

JUDGEMENTS = (ev.Found, ev.Merged, ev.VoteRequested, ev.Voted, ev.FixChecked, ev.LateTested)
KINDS = (*JUDGEMENTS, ev.Patched, ev.Decided, ev.Placed, ev.StatusSet)
RECENT_BRANCHES = 8
# Each branch records where all findings stand. Of an old one, only what it found out is of use.
OF_USE = f"""kind NOT IN ('Placed', 'StatusSet') OR branch = $1
    OR branch = (SELECT mode(branch) FROM events WHERE kind = 'RunStarted')
    OR branch IN (
        SELECT branch FROM events WHERE kind = 'RunStarted'
        GROUP BY branch ORDER BY max("at") DESC LIMIT {RECENT_BRANCHES})
    OR (branch, CASE WHEN branch <> $1 THEN body ->> 'finding' END) IN (
        SELECT (branch, body ->> 'finding') FROM events
        WHERE branch <> $1 AND kind IN ('Found', 'Merged', 'Voted', 'FixChecked', 'Decided'))"""
OF_FINDINGS = "(body ->> 'finding') IN (SELECT unnest(?))"


class FindingBook:
    """It iterates over the findings that `branch` was last seen to have.

    With `only`, it has just those findings, but on every branch that there ever was.
    """

    def __init__(self, ledger: Ledger, branch: str, only: Collection[str] = ()) -> None:
        self.branch = branch
        self.everywhere: dict[str, Finding] = {}
        self._ever_in: defaultdict[str, set[str]] = defaultdict(set)
        self._decided_at: dict[str, datetime] = {}
        which = (OF_FINDINGS, list(only)) if only else (OF_USE, branch)
        for entry in ledger.read(KINDS, *which):
            self.apply(entry)

    def __iter__(self) -> Iterator[Finding]:
        return (finding for finding in list(self.everywhere.values()) if finding.here)

    def __getitem__(self, finding_id: str) -> Finding:
        return self.everywhere[finding_id]

    def in_file(self, path: str) -> list[Finding]:
        """The grounded findings in one file, from top to bottom."""
        found = (self[finding_id] for finding_id in self._ever_in.get(path, ()))
        here = (each for each in found if each.here and each.place.file == path)
        grounded = (each for each in here if each.origin.text)
        return sorted(grounded, key=lambda finding: (finding.place.line, finding.id))

    def ever_in(self, path: str, symbol: str) -> list[Finding]:
        found = (self[finding_id] for finding_id in self._ever_in.get(path, ()))
        return [each for each in found if any(v[:2] == (path, symbol) for v in each.in_version)]

    def open_ids(self) -> set[str]:
        return {finding.id for finding in self if finding.status.is_open}

    def ranked(self) -> list[Finding]:
        return sorted(self, key=Finding.rank)

    def lookup(self, typed: str) -> Finding:
        """Ids may be shortened, lose their "F-", and be typed in any letter case."""
        start = "F-" + typed.strip().lower().removeprefix("f-")
        matches = [finding for finding in self if finding.id.startswith(start)]
        matches = [finding for finding in matches if finding.id == start] or matches
        if not matches or start == "F-":
            raise UsageError(
                f"No finding has the id {typed}. `fleetaudit findings` lists them. "
                "For one in a document, begin the command with `fleetaudit --docs`."
            )
        if len(matches) > 1:
            ids = ", ".join(finding.id for finding in matches[:6])
            raise UsageError(f"{typed} could be any of {ids}. Type more of the id.")
        return matches[0]

    def apply(self, entry: ev.Entry) -> None:
        match event := entry.event:
            case ev.Found():
                self._found(entry.branch, event)
            case ev.Merged():
                self._reported_again(self[event.finding], event.lens, event.severity)
                self[event.finding].set_aside.add(event.contradicts)
                self[event.finding].other_reports += filter(None, [event.adds])
            case ev.VoteRequested():
                self[event.finding].vote_requested = True
                self[event.finding].set_aside.update(event.set_aside)
                _raise(self[event.finding], event.severity or Severity.LOW)
            case ev.Voted():
                self[event.finding].votes[event.vote.id] = event.vote
            case ev.FixChecked():
                self[event.finding].checks[event.check.id] = event.check
            case ev.LateTested():
                self[event.finding].late_test = event.reproduction
            case ev.Patched():
                self[event.finding].patches[event.patch.id] = event.patch
            case ev.Decided():
                self._decided(self[event.finding], entry, event)
            case ev.Placed():
                self._place(entry.branch, self[event.finding], event.place)
            case ev.StatusSet():
                self._set_status(self[event.finding], entry, event)

    def _found(self, branch: str, event: ev.Found) -> None:
        if known := self.everywhere.get(event.finding):  # on two machines
            self._reported_again(known, event.lens, event.claim.severity)
            return
        same = ("claim", "family", "round", "shard", "finder", "author", "cause")
        finding = self.everywhere[event.finding] = Finding(
            id=event.finding,
            origin=event.place,
            lenses=[event.lens],
            **{name: getattr(event, name) for name in same},
        )
        status = Status.UNVERIFIED if event.place.text else Status.UNGROUNDED
        standing = Standing(status=status, settled=status, reason=event.ungrounded)
        self._see(branch, finding, Sighting(event.place, standing))

    def _reported_again(self, finding: Finding, lens: str, severity: Severity) -> None:
        if lens not in finding.lenses:
            finding.lenses.append(lens)
        _raise(finding, severity)

    def _decided(self, finding: Finding, entry: ev.Entry, event: ev.Decided) -> None:
        self.add_decision(finding, event.decision, entry.at)
        _note_version(finding, event.decision.symbol_digest)

    def add_decision(self, finding: Finding, decision: Decision, at: datetime) -> None:
        """Decisions that knew nothing of each other are put in one order on every machine."""
        self._decided_at[decision.id] = at
        finding.decisions[decision.id] = decision
        order = sorted(finding.decisions, key=lambda each: (self._decided_at[each], each))
        finding.decisions = {each: finding.decisions[each] for each in order}

    def _place(self, branch: str, finding: Finding, place: Place | None) -> None:
        if place is None:
            finding.on_branch.pop(branch, None)
            finding.here = finding.on_branch.get(self.branch)
            return
        known = finding.in_version.get(place.version)
        earlier = finding.on_branch.get(branch) or known
        self._see(branch, finding, Sighting(place, earlier.standing if earlier else Standing()))
        if known:  # until this branch has a status for that version
            finding.in_version[place.version] = Sighting(place, known.standing)

    def _set_status(self, finding: Finding, entry: ev.Entry, event: ev.StatusSet) -> None:
        if not (seen := finding.on_branch.get(entry.branch)):
            return
        self._add_to_history(finding, entry, event, seen.standing)
        self._see(entry.branch, finding, Sighting(seen.place, event.standing))
        if not finding.standing.ask:  # until then, the other verifiers must not see it
            _reword(finding)

    def _add_to_history(
        self, finding: Finding, entry: ev.Entry, event: ev.StatusSet, before: Standing
    ) -> None:
        history = finding.history
        change = StatusChange(
            entry.at, entry.run, entry.branch, event.status, event.reason, event.news
        )
        if event.decision and history and not event.news:
            if (before.decision, before.status) == (event.decision, event.status):
                return
            last = history[-1]
            if (last.run, last.status, last.news) == (entry.run, event.status, None):
                # One decision reaches every branch at once. It is told of the one at hand.
                history[-1] = change if entry.branch == self.branch else last
                return
        own = [each.status for each in history if each.branch == entry.branch]
        told = own[-1:] or [each.status for each in history]  # a new branch only inherits
        is_decided = event.decision and before.status is not event.status
        if event.news or is_decided or event.status not in told:
            history.append(change)

    def _see(self, branch: str, finding: Finding, seen: Sighting) -> None:
        finding.on_branch[branch] = seen
        finding.here = finding.on_branch.get(self.branch)
        if not seen.place.gone:
            finding.in_version.pop(seen.place.version, None)  # so that the latest comes last
            finding.in_version[seen.place.version] = seen
            _note_version(finding, seen.place.symbol_digest)
        self._ever_in[seen.place.file].add(finding.id)


def _raise(finding: Finding, severity: Severity) -> None:
    if severity.weight > finding.claim.severity.weight:
        finding.claim = finding.claim.model_copy(update={"severity": severity})


def _reword(finding: Finding) -> None:
    """What a verifier established takes the place of what the finder suspected."""
    votes = filter(None, map(finding.votes.get, finding.standing.votes))
    if text := next((vote.description for vote in votes if vote.description), ""):
        finding.claim = finding.claim.model_copy(update={"description": text})


def _note_version(finding: Finding, symbol_digest: str) -> None:
    if symbol_digest not in finding.versions:
        finding.versions.append(symbol_digest)
