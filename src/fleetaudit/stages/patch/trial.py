"""A patch on trial: it is applied to a copy of the code, and checked as any fix would be."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fleetaudit.codeindex import hunks
from fleetaudit.codeindex.changes import Changes
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.codeindex.real_bytes import spliced
from fleetaudit.config.lenses import Lens
from fleetaudit.domain.findings import Finding, Sighting
from fleetaudit.domain.patches import Evidence, Result, Step
from fleetaudit.domain.reproduction import Reproduction, ReproState
from fleetaudit.domain.terms import Severity, Verdict
from fleetaudit.domain.text import count, one_line
from fleetaudit.ledger.findings import FindingBook
from fleetaudit.process.background import in_sandbox
from fleetaudit.sandbox.grading import FAILED_ELSEWHERE
from fleetaudit.sandbox.job import UnavailableError
from fleetaudit.sandbox.reproduce import Reproducer
from fleetaudit.sandbox.whole_suite import compare, suites_of
from fleetaudit.snapshot.shards import Shard
from fleetaudit.stages.find import finder
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.ground.grounding import ground
from fleetaudit.stages.patch.assembly import can_join_the_suite
from fleetaudit.stages.patch.reviewer import review
from fleetaudit.stages.patch.surroundings import changed_functions
from fleetaudit.stages.patch.writer import the_defect
from fleetaudit.stages.reverify.fix_check import FixChecker

NAMES_SHOWN = 3


async def failing_tests(
    code: Codebase, members: Sequence[Finding], reproducer: Reproducer
) -> tuple[dict[str, Reproduction], Evidence]:
    """By finding, the reproductions that show the bug in the code as it is."""
    reruns = {e.id: await FixChecker(code, e, None, lambda: reproducer).rerun() for e in members}
    failing = {id: it for id, it in reruns.items() if it and it.state is ReproState.reproduced}
    for id, rerun in reruns.items():
        if rerun and rerun.state is ReproState.not_run:
            detail = f"The test of {id} could not be run. {rerun.reason}"
            return failing, _evidence(Step.TEST_FAILS, Result.NOT_RUN, detail)
    if tests := [each for each in failing.values() if can_join_the_suite(each)]:
        detail = f"Without the patch, `{tests[0].command}` fails. {tests[0].reason}"
        if untested := [id for id in reruns if id not in failing]:
            detail = f"No test shows {', '.join(untested)}. {detail}"
        return failing, _evidence(Step.TEST_FAILS, Result.HELD, detail)
    detail = "No test shows the bug."
    if failing:
        detail = "The program that shows the bug cannot join a suite, so the patch holds no test."
    elif rerun := next(filter(None, reruns.values()), None):
        detail = f"Its test no longer shows the bug ({rerun.state}). {rerun.reason}"
    return failing, _evidence(Step.TEST_FAILS, Result.NOT_RUN, detail)


class Trial:
    """Raises DoesNotApply. `tested` are the ids of the members whose tests failed beforehand."""

    def __init__(
        self,
        code: Codebase,
        reproducer: Reproducer,
        diff: str,
        members: Sequence[Finding],
        tested: Sequence[str],
    ) -> None:
        old, shop = code.whole.snapshot, reproducer.workshop
        new, placed = hunks.patched(old, diff), hunks.placed(old, diff)
        self.diff, self._tested = diff, tested
        self.code = Codebase(new, (), code.notes, code.commit, code.hides)
        self._new_files = [path for path in placed if path not in old.files]
        self._changes = Changes(old, new, placed.keys() - self._new_files)
        self._reproducer = reproducer.edited(
            {
                path: spliced(path, shop.read(path) if path in old.files else b"", replacements)
                for path, replacements in placed.items()
            }
        )
        self._members = {each.id: self._followed(each) for each in members}

    async def parse_gate(self) -> Evidence:
        if error := await self._checker(next(iter(self._members))).parse_error():
            return _evidence(Step.PARSE_GATE, Result.FAILED, f"It does not parse: {error}")
        return _evidence(Step.PARSE_GATE, Result.HELD, "It brings in no plain error of syntax.")

    async def tests_pass(self) -> tuple[Evidence, dict[str, Reproduction]]:
        reruns = {id: it for id in self._tested if (it := await self._checker(id).rerun())}
        result, detail = Result.HELD, f"With the patch, {count(len(reruns), 'trigger')} passed."
        for id, rerun in reruns.items():
            if rerun.state is ReproState.not_run:
                result, detail = Result.NOT_RUN, rerun.reason
            elif rerun.state is not ReproState.passes:
                detail = f"The test of {id} does not pass. {rerun.reason} {rerun.output}"
                return _evidence(Step.TEST_PASSES, Result.FAILED, detail), reruns
        if not reruns:
            result, detail = Result.NOT_RUN, "There is no test to run."
        return _evidence(Step.TEST_PASSES, result, detail), reruns

    async def suite(self) -> Evidence:
        try:
            return await in_sandbox(self._suite)
        except (UnavailableError, OSError) as problem:
            return _evidence(Step.SUITE, Result.NOT_RUN, str(problem))

    async def hunt(
        self,
        fleet: Fleet,
        member: str,
        reruns: Mapping[str, Reproduction],
        held_back: Reproduction | None,
    ) -> tuple[Evidence, Reproduction | None]:
        """With the hunter's own test, if that failed. `held_back` is the one that failed before."""
        place, doubt = self._members[member].place, ""
        if held_back:
            again = await in_sandbox(self._reproducer.rerun, held_back, place.file, place.line)
            if _fails(again):
                detail = f"The test that stopped the first attempt still fails. {again.reason}"
                return _evidence(Step.HUNT, Result.FAILED, detail), again
            if again.state is not ReproState.passes:
                doubt = f"The test that stopped the first attempt gave no result. {again.reason} "
        others = [each for id, each in self._members.items() if id != member]
        found = await self._checker(member).hunt(fleet, others, reruns.get(member))
        own, detail = found.reproduction, f"{found.model}: {found.answer.reason}"
        if shown := own if own and _fails(own) else None:
            detail += f" Its own test fails. {shown.reason}"
        elif found.answer.verdict is not Verdict.STANDS:
            passed = own and own.state is ReproState.passes
            tested = "Its own test passes." if passed else "It ran no test of its own."
            detail = f"{doubt}{detail} {tested}"
            return _evidence(Step.HUNT, Result.NOT_RUN if doubt else Result.HELD, detail), None
        lines = tuple(each.where for each in found.citations)
        return _evidence(Step.HUNT, Result.FAILED, detail).model_copy(
            update={"lines": lines}
        ), shown

    async def review(self, fleet: Fleet) -> Evidence:
        members = list(self._members.values())
        answer = await review(fleet, self.code, members, self._fix(context=0))
        name = fleet.roster.verifier(1).name
        if answer.fault == "none":
            return _evidence(Step.REVIEW, Result.HELD, f"{name}: {answer.reason}")
        return _evidence(Step.REVIEW, Result.FAILED, f"{name}, {answer.fault}: {answer.reason}")

    async def sweep(self, fleet: Fleet, lens: Lens | None, book: FindingBook) -> Evidence:
        if not lens:
            return _evidence(Step.SWEEP, Result.NOT_RUN, "The regression lens is switched off.")
        pieces = changed_functions(self.code, self._changes)
        reading = finder.Reading(
            *("", "sweep", 0, Shard("", "", pieces, "", 0, 0), lens, pieces, ""),
            particulars=f"{the_defect(list(self._members.values()))}\n\n# Its fix\n{self._fix()}",
            change=self._fix(),
        )
        reads = await finder.read(fleet, self.code, finder.Sitting.of([reading]), book, ())
        name = fleet.roster.finder.name
        for claim in (claim for read in reads for claim in read.claims):
            if claim.severity is not Severity.LOW and not ground(self.code, claim)[1]:
                detail = f"{name}: {claim.file}:{claim.line}: {claim.title}. {claim.description}"
                return _evidence(Step.SWEEP, Result.FAILED, detail)
        return _evidence(Step.SWEEP, Result.HELD, f"{name} found no HIGH or MED regression.")

    def _fix(self, context: int = 3) -> str:
        new = self._changes.new
        return hunks.diff_of(
            self._changes.old, {p: new.text(p) for p in self._changes.paths}, context
        )

    def _checker(self, member: str) -> FixChecker:
        finding, changes = self._members[member], self._changes
        return FixChecker(self.code, finding, changes, lambda: self._reproducer, changes.paths)

    def _followed(self, finding: Finding) -> Finding:
        """As it would be in the patched code."""
        before = finding.place
        line, intact = self._changes.follow(before.file, before.line)
        kept = {"text": before.text, "intact": intact and before.intact}
        place = self.code.whole.place(before.file, line).model_copy(update=kept)
        return replace(finding, here=Sighting(place, finding.standing))

    def _suite(self) -> Evidence:
        files = [*(each.place.file for each in self._members.values()), *self._changes.paths]
        suites, told = suites_of(self._reproducer, files), []
        for suite, file in suites.items():
            found = compare(self._reproducer.workshop, suite, file, self._new_files)
            if broken := [f"{name}: {what}" for name, what in found.broken.items()]:
                worse = f"{count(len(broken), 'test')} of `{found.command}` did worse than before"
                detail = f"{worse}. {'; '.join(broken[:NAMES_SHOWN])}"
                return _evidence(Step.SUITE, Result.FAILED, detail)
            told.append(f"`{found.command}`: {found.passed:,} passed, and none did worse.")
            if found.failing_before:
                told.append(f"{found.failing_before:,} fail without the patch too.")
            if found.flaky:
                told.append(f"Flaky when run again: {', '.join(found.flaky[:NAMES_SHOWN])}.")
        if not suites:
            return _evidence(Step.SUITE, Result.NOT_RUN, "No test runner was found for this code.")
        return _evidence(Step.SUITE, Result.HELD, " ".join(told))


def _fails(test: Reproduction) -> bool:
    """A patch may have led the failing input round the line that was cited."""
    return test.state is ReproState.reproduced or FAILED_ELSEWHERE in test.reason


def _evidence(step: Step, result: Result, detail: str) -> Evidence:
    return Evidence(step=step, result=result, detail=one_line(detail))
