"""The steps of a patch. Those that are paid for or slow are kept, and never done twice."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from fleetaudit.app.run import Run
from fleetaudit.codeindex.hunks import DoesNotApply, fits
from fleetaudit.config.lenses import Occasion
from fleetaudit.domain.patches import Evidence, Patch, Proposal, Rejected, Result, Step
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.domain.text import digest, one_line
from fleetaudit.ledger import events as ev
from fleetaudit.ledger.attempts import Work
from fleetaudit.orchestration.steps import Output, agent, step
from fleetaudit.process.background import in_sandbox
from fleetaudit.sandbox.job import UnavailableError
from fleetaudit.schedule.defects import Defect
from fleetaudit.stages.fleet import Fleet
from fleetaudit.stages.patch import assembly, writer
from fleetaudit.stages.patch.edits import beside_any_other
from fleetaudit.stages.patch.trial import Trial, failing_tests

log = logging.getLogger(__name__)


class Attempt:
    """What the steps of one try at a defect hand to each other."""

    trial: Trial

    def __init__(  # Prefect would walk a dataclass
        self, defect: Defect, position: int, earlier: "Attempt | None" = None
    ) -> None:
        self.defect, self.position = defect, position
        self.rejected: list[Rejected] = []
        self.failing: Mapping[str, Reproduction] = {}
        self.tests: list[Reproduction] = []
        self.passing: Mapping[str, Reproduction] = {}
        self.held_back: dict[str, Reproduction | None] = {}
        self.evidence: list[Evidence] = []
        self.diff = ""
        if earlier:
            stopped = Rejected(diff=earlier.diff, by=earlier.evidence[-1])
            self.rejected, self.evidence = [*earlier.rejected, stopped], earlier.evidence[:1]
            self.failing, self.held_back = earlier.failing, earlier.held_back
            self.tests = earlier.tests
        self.name = defect.name + ", second attempt" * bool(earlier)

    @property
    def has_failed(self) -> bool:
        return any(each.result is Result.FAILED for each in self.evidence)

    def note(self, evidence: Evidence) -> Output[Evidence]:
        self.evidence.append(evidence)
        log.info("%s, %s: %s. %s", self.name, evidence.step, evidence.result, evidence.detail)
        return Output(evidence)

    def fleet(self, run: Run) -> Fleet:
        return run.fleet.queued_at(self.position).working_on(f"patch {self.name}")

    def writing(self) -> Work:
        key = digest("write", self.defect.key, [it.diff for it in self.rejected])
        return Work(key, f"write · {self.name}")

    def check(self, step: Step, *about: str) -> "Check":
        key = digest(step, self.defect.key, self.diff, *about)
        return Check(key, f"{step} · {self.name}", "".join(about))


@dataclass(frozen=True, eq=False)
class Check(Work):
    about: str


@step("test-fails", "test fails · {attempt.name}")
async def test_fails(run: Run, attempt: Attempt) -> Output[Evidence]:
    members = attempt.defect.members
    attempt.failing, evidence = await failing_tests(run.code, members, run.reproducer())
    tests = filter(assembly.can_join_the_suite, attempt.failing.values())
    attempt.tests = [beside_any_other(run.code.whole.snapshot, each) for each in tests]
    return attempt.note(evidence)


@agent("write")
async def write(run: Run, work: Work, attempt: Attempt) -> Proposal:
    known = run.patch_log().proposed.get(work.key)
    if not (known and fits(run.code.snapshot, known.proposal.diff)):
        members = attempt.defect.members
        proposal = await writer.write(attempt.fleet(run), run.code, members, attempt.rejected)
        run.record(known := ev.PatchProposed(key=work.key, proposal=proposal))
    return known.proposal


@step("parse-gate", "parse gate · {attempt.name}")
async def parse_gate(run: Run, attempt: Attempt, proposal: Output[Proposal]) -> Output[Evidence]:
    """First the edits are vetted, formatted and applied to a copy."""
    reproducer, members = run.reproducer(), attempt.defect.members
    edits = attempt.diff = proposal.value.diff
    try:
        attempt.diff, vetted = await in_sandbox(
            assembly.assemble, reproducer.workshop, edits, attempt.tests
        )
        if vetted.result is Result.HELD:
            tested = list(attempt.failing)
            attempt.trial = await in_sandbox(
                Trial, run.code, reproducer, attempt.diff, members, tested
            )
    except (DoesNotApply, UnavailableError) as problem:
        vetted = Evidence(step=Step.EDITS, result=Result.FAILED, detail=str(problem))
    noted = attempt.note(vetted)
    return noted if attempt.has_failed else attempt.note(await attempt.trial.parse_gate())


@step("test-passes", "test passes · {attempt.name}")
async def test_passes(run: Run, attempt: Attempt) -> Output[Evidence]:
    evidence, attempt.passing = await attempt.trial.tests_pass()
    return attempt.note(evidence)


@step("suite", "suite · {attempt.name}")
async def suite(run: Run, attempt: Attempt) -> Output[Evidence]:
    key = attempt.check(Step.SUITE, run.code.snapshot.id).key
    if known := run.patch_log().checked.get(key):
        return attempt.note(known.evidence)
    evidence = await attempt.trial.suite()
    if evidence.result is not Result.NOT_RUN:  # it may run once something has been installed
        run.record(ev.PatchChecked(key=key, evidence=evidence))
    return attempt.note(evidence)


@agent("half-fix-hunt")
async def hunt(run: Run, work: Check, attempt: Attempt) -> Evidence:
    if not (known := run.patch_log().checked.get(work.key)):
        fleet, held_back = attempt.fleet(run).as_judges(), attempt.held_back.get(work.about)
        evidence, test = await attempt.trial.hunt(fleet, work.about, attempt.passing, held_back)
        run.record(known := ev.PatchChecked(key=work.key, evidence=evidence, held_back=test))
    attempt.held_back[work.about] = known.held_back
    return attempt.note(known.evidence).value


@agent("review")
async def review(run: Run, work: Check, attempt: Attempt) -> Evidence:
    if not (known := run.patch_log().checked.get(work.key)):
        evidence = await attempt.trial.review(attempt.fleet(run).as_judges())
        run.record(known := ev.PatchChecked(key=work.key, evidence=evidence))
    return attempt.note(known.evidence).value


@agent("regression-sweep")
async def sweep(run: Run, work: Check, attempt: Attempt) -> Evidence:
    if not (known := run.patch_log().checked.get(work.key)):
        lens = run.catalog.lens_for(Occasion.CHANGE)
        evidence = await attempt.trial.sweep(attempt.fleet(run).as_judges(), lens, run.book)
        known = ev.PatchChecked(key=work.key, evidence=evidence)
        if evidence.result is not Result.NOT_RUN:
            run.record(known)
    return attempt.note(known.evidence).value


@step("patch", "patch · {attempt.defect.name}")
async def conclude(run: Run, attempt: Attempt, proposal: Output[Proposal]) -> Output[Patch]:
    members, written = attempt.defect.members, proposal.value
    patch = Patch.of(
        written,
        attempt.diff,
        attempt.evidence,
        attempt.rejected,
        findings=tuple(each.id for each in members),
        versions=attempt.defect.versions,
        tests=tuple(dict.fromkeys(each.path for each in attempt.tests)),
        snapshot=run.code.snapshot.id,
    )
    earlier = members[0].patch if attempt.defect.state else None
    if not (
        earlier and (earlier.reason, earlier.diff) == (patch.reason, patch.diff) and patch.diff
    ):
        run.record(*(ev.Patched(finding=each.id, patch=patch) for each in members))
    log.info("The patch for %s is %s. %s", attempt.defect.name, patch.state, one_line(patch.reason))
    return Output(patch)
