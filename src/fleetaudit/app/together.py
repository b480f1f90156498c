"""Whether patches that were each proven alone still hold as one change. No model is asked."""

import asyncio
from collections.abc import Sequence

from fleetaudit.codeindex import hunks
from fleetaudit.codeindex.codebase import Codebase
from fleetaudit.domain.findings import Finding
from fleetaudit.domain.patches import Evidence, Patch, Result, Step
from fleetaudit.sandbox.reproduce import Reproducer
from fleetaudit.stages.patch.edits import renamed
from fleetaudit.stages.patch.trial import Trial


def prove_together(
    reproducer: Reproducer, patches: Sequence[Patch], findings: Sequence[Finding]
) -> Evidence:
    """On the reproducer's snapshot: the first check that does not hold, or else the suite's.

    `findings` hold those that the patches mend. Raises DoesNotApply.
    """
    base = stacked = reproducer.workshop.snapshot
    for patch in patches:
        stacked = hunks.patched(stacked, patch.diff)
    diff = hunks.diff_of(base, {path: stacked.text(path) for path in stacked.unlike(base).files})
    mended = {id for patch in patches for id in patch.findings}
    members = [each for each in findings if each.id in mended and each.place.file in base.files]
    tests = {path for patch in patches for path in patch.tests}
    tested = {
        each.id: test
        for each in members
        if (test := each.reproduction) and {test.path, renamed(test).path} & tests
    }
    for test in tested.values():  # a patch leaves out a test that only the working tree has
        forms = (test, renamed(test))
        if test.appended and not any(each.is_named_in(stacked.text(test.path)) for each in forms):
            detail = f"Its test is not in {test.path}. If you added it there, commit that first."
            return Evidence(step=Step.TEST_PASSES, result=Result.FAILED, detail=detail)
    trial = Trial(Codebase(base), reproducer, diff, members, list(tested))

    async def checked() -> Evidence:
        evidence, _ = await trial.tests_pass()
        return await trial.suite() if evidence.result is Result.HELD else evidence

    return asyncio.run(checked())
