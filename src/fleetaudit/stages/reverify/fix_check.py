"""Whether a bug is really gone: the parse gate, its reproduction, and then the hunt."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from fleetaudit.codeindex.basis import basis_of, lines_cited, same_code
from fleetaudit.codeindex.changes import Changes
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.domain.facts import Basis, FixCheck, Place, Trace
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.reproduction import Reproduction, ReproState
from fleetaudit.domain.terms import Due, Status, Subject, Verdict
from fleetaudit.ledger import events as ev
from fleetaudit.process.background import in_background, in_sandbox
from fleetaudit.sandbox.reproduce import Reproducer, SandboxAccess
from fleetaudit.snapshot.selection import states_intent
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.reverify.hunter import HOW_TO_TEST, Hunt, hunt
from fleetaudit.stages.vote.sandbox_access import access_to

MOST_REGIONS = 40
UNCHANGED = "Only tests or documents have changed."


def baseline(finding: Finding) -> str:
    """The snapshot in which a model last judged the finding."""
    judged = [each.basis for each in finding.fix_checks if each.model]
    judged = [*(vote.basis for vote in finding.counted), *judged]
    return judged[-1].snapshot if judged else finding.origin.snapshot


class FixChecker:
    """`changes` leads here from the finding's baseline, if that is still kept.

    `files` are those that the fix is known to lie in, as a patch's are.
    """

    def __init__(
        self,
        code: Codebase,
        finding: Finding,
        changes: Changes | None,
        reproducer: Callable[[], Reproducer],
        files: Sequence[str] = (),
    ) -> None:
        self._code, self._finding, self._changes = code, finding, changes
        self._reproducer, self._place = reproducer, finding.place
        self._before = finding.standing.settled
        self._bases = [each.basis for each in finding.fix_checks[-1:] or finding.counted]
        self._shown = finding.reproduction if finding.reproduced else None
        self._files = files or (self._files_involved(changes) if changes else [])
        self._diff = changes.diff(self._files) if changes else ""

    async def check(self, fleet: Fleet, copies: Sequence[Finding]) -> list[ev.Event]:
        place, changes, is_open = self._place, self._changes, self._before.is_open
        if is_open and changes:
            if error := await self.parse_error():
                # The error may be mended anywhere, so this holds for this snapshot alone.
                basis = Basis(snapshot=self._code.snapshot.id, symbol_digest=place.symbol_digest)
                return self._checked(self._before, f"the change does not parse: {error}", basis)
            certain = place.gone and not self._finding.standing.unknown
            if certain and not any(map(changes.added, changes.paths)):
                basis = basis_of(self._code, place)
                return self._checked(Status.FIXED, "its code was deleted", basis, change=self._diff)
        rerun = await self.rerun()
        untouched = all(same_code(self._code, basis, place) for basis in self._bases)
        if is_open and untouched and self._fails_as_before(rerun):
            reason = "its reproduction still shows it"
            return self._checked(self._before, reason, self._basis(), reproduction=rerun)
        last = next(reversed(self._finding.fix_checks), None)
        undoubted = last and last.id not in self._finding.set_aside and not place.intact
        if last and undoubted and not is_open and _is(rerun, ReproState.passes):
            return self._checked(Status.FIXED, last.reason, self._basis(), reproduction=rerun)
        found = await self.hunt(fleet, copies, rerun)
        as_it_was = bool(changes and untouched and not self._diff and fleet.subject is Subject.CODE)
        return self._after(found, rerun, as_it_was)

    async def parse_error(self) -> str:
        changes = self._changes
        for path in filter(changes.new.files.__contains__, self._files) if changes else ():
            if changes and (errors := await in_background(changes.parse_errors, path)):
                return f"{path}, {errors[0]}"
        return ""

    async def hunt(
        self,
        fleet: Fleet,
        copies: Sequence[Finding],
        rerun: Reproduction | None,
    ) -> Hunt:
        sandbox = SandboxAccess()
        if not self._place.gone:
            sandbox = await access_to(self._reproducer(), self._code, self._finding, HOW_TO_TEST)
        return await hunt(fleet, self._code, self._finding, copies, self._diff, rerun, sandbox)

    async def try_reproduction(self) -> list[ev.Event]:
        """Closes a fix that lacked only a run of its reproduction. It asks no model."""
        if not _is(rerun := await self.rerun(), ReproState.passes):
            return []
        basis, reason = self._bases[-1], "its reproduction passes, and the verifier found no fault"
        change = self._finding.fix_checks[-1].change
        return self._checked(Status.FIXED, reason, basis, reproduction=rerun, change=change)

    def _after(self, found: Hunt, rerun: Reproduction | None, as_it_was: bool) -> list[ev.Event]:
        still = self._before if self._before.is_open else Status.CONFIRMED
        half = Status.HALF_FIXED if self._before.is_open else still
        answer, own, place, doubt = found.answer, found.reproduction, self._place, ""
        status, reason, moves = Status.FIXED, answer.reason, list[ev.Event]()
        if answer.verdict is Verdict.STANDS:
            partly = answer.extent == "part" or _is(rerun, ReproState.passes)
            status = half if partly else still
            cited = next((each for each in found.citations if self._code.audits(each.file)), None)
            if place.gone and cited:
                place = self._code.place(cited.file, cited.line)
                moves.append(ev.Placed(finding=self._finding.id, place=place))
        elif doubt := UNCHANGED if as_it_was and self._before.is_open else self._doubt(rerun, own):
            partly = _is(rerun, ReproState.passes) and _is(own, ReproState.reproduced)
            status = half if partly and not as_it_was else still
            reason = f"{doubt} The verifier thinks that it is fixed: {answer.reason}"
        elif place.gone:
            reason = f"its code is gone. {answer.reason}"
        awaits = doubt not in ("", UNCHANGED) and _is(rerun, ReproState.not_run)
        is_a_fix = awaits or (status is not Status.CONFIRMED and self._before.is_open)
        lines = [(each.file, each.line) for each in found.citations]
        return moves + self._checked(
            status,
            reason,
            self._basis(place, lines, found.traces, rests_on_the_change=is_a_fix),
            model=found.model,
            citations=found.citations,
            reproduction=own if own and own.state is not ReproState.inconclusive else rerun or own,
            change=self._diff if is_a_fix else "",
            awaits_reproduction=awaits,
        )

    def _doubt(self, rerun: Reproduction | None, own: Reproduction | None) -> str:
        """Why a verifier's word is not enough: a bug that a program showed is closed by one."""
        if _is(own, ReproState.reproduced) or self._fails_as_before(rerun):
            return "A reproduction still shows it."
        passes = _is(rerun, ReproState.passes) or _is(own, ReproState.passes)
        if not rerun or passes or self._before is Status.FIXED:
            return ""
        return f"Its reproduction does not pass ({rerun.state}). {rerun.reason}"

    def _checked(self, status: Status, reason: str, basis: Basis, **more: Any) -> list[ev.Event]:
        standing = self._finding.standing
        check = FixCheck(
            status=status,
            reason=reason,
            basis=basis,
            previous=standing.check,
            overrules=() if standing.due is Due.FIX_CHECK else standing.holding,
            **more,
        )
        return [ev.FixChecked(finding=self._finding.id, check=check)]

    def _basis(
        self,
        place: Place | None = None,
        lines: Iterable[tuple[str, int]] = (),
        traces: Iterable[Trace] = (),
        *,
        rests_on_the_change: bool = False,
    ) -> Basis:
        """A fix holds only while it is there, whether or not the verifier cited it."""
        whole, relied_on = self._code.whole, list(lines)
        untouched = all(same_code(whole, each, self._place) for each in self._bases)
        if rests_on_the_change and untouched and not self._changes:  # where it is, is not known
            return Basis(snapshot=whole.snapshot.id, symbol_digest=self._place.symbol_digest)
        if rests_on_the_change:
            relied_on += self._lines_of_the_fix()
        elif self._before is Status.FIXED or not relied_on:
            for file, text, region in (each for basis in self._bases for each in basis.cited):
                found = lines_cited(whole, file, text, region) or whole.lines_like(file, text)
                relied_on += [(file, line) for line in found[:1]]
        return basis_of(whole, place or self._place, dict.fromkeys(relied_on), traces)

    def _lines_of_the_fix(self) -> list[tuple[str, int]]:
        """One in each changed symbol that the bug's code names, or in all if it is unchanged."""
        code, place, changes = self._code.whole, self._place, self._changes
        if not changes:
            return []
        elsewhere = place.gone or all(same_code(code, each, place) for each in self._bases)
        own = "" if place.gone else code.text(code.region(place.file, place.line))
        words = set(re.findall(r"\w+", own))
        regions = {
            code.region(path, line): (path, line)
            for path in dict.fromkeys([*self._files, *changes.paths])
            for line in sorted(changes.touched(path))
            if elsewhere or code.symbol_at(path, line).rpartition(".")[2] in words
        }
        return list(regions.values())[:MOST_REGIONS]

    async def rerun(self) -> Reproduction | None:
        if not self._shown or self._place.gone:
            return None
        rerun = self._reproducer().rerun
        return await in_sandbox(rerun, self._shown, self._place.file, self._place.line)

    def _fails_as_before(self, rerun: Reproduction | None) -> bool:
        same = rerun and self._shown and rerun.observed == self._shown.observed
        return bool(same) and _is(rerun, ReproState.reproduced)

    def _files_involved(self, changes: Changes) -> list[str]:
        """The changed files that bear on the finding, its own first."""
        code, place = self._code, self._place
        cited = (file for basis in self._bases for file, _, _ in basis.cited)
        callers = (piece.path for piece in code.mentions(place.file, place.symbol))
        near = [p for p in (*callers, *cited) if not (changes.spares(p) or states_intent(p))]
        own = [path for path in (place.file, self._finding.origin.file) if not changes.spares(path)]
        files = [*own, *near, *(changes.paths if place.gone or not own + near else ())]
        return [path for path in dict.fromkeys(files) if not code.hides(path)]


def _is(run: Reproduction | None, state: ReproState) -> bool:
    return run is not None and run.state is state
