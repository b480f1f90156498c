"""Makes a whole patch of a writer's edits: vets them, adds the tests, and formats both."""

from collections.abc import Sequence
from functools import partial

from fleetaudit.codeindex import hunks
from fleetaudit.domain.patches import Evidence, Result, Step
from fleetaudit.domain.reproduction import Reproduction
from fleetaudit.sandbox.formatters import formatted, formatter_for
from fleetaudit.sandbox.job import UnavailableError
from fleetaudit.sandbox.workshop import Workshop
from fleetaudit.snapshot.masking import MASK
from fleetaudit.stages.patch.edits import objections, own_lines_formatted, with_tests


def assemble(shop: Workshop, edits: str, tests: Sequence[Reproduction]) -> tuple[str, Evidence]:
    """`edits` is the writer's diff. The result is the patch's."""
    old = shop.snapshot
    paths, new = hunks.placed(old, edits), hunks.patched(old, edits)
    if objection := next(objections(old, new, paths), ""):
        return edits, Evidence(step=Step.EDITS, result=Result.FAILED, detail=objection)
    texts = {path: new.text(path) for path in paths} | with_tests(new, tests)
    notes = ["It changes no test, build file, hook or dependency."]
    for path, text in texts.items():
        if not (formatter := formatter_for(old, path)):
            continue
        before = old.lines(path) if path in old.files else []
        try:
            texts[path] = own_lines_formatted(
                before, text, partial(formatted, shop, formatter, path)
            )
        except UnavailableError as problem:
            notes.append(f"{path} was not formatted: {str(problem).rstrip('.')}.")
        else:
            notes.append(f"Formatted with {formatter.name}.")
    detail = " ".join(dict.fromkeys(notes))
    return hunks.diff_of(old, texts), Evidence(step=Step.EDITS, result=Result.HELD, detail=detail)


def can_join_the_suite(test: Reproduction) -> bool:
    return bool(test.path) and test.path.isprintable() and MASK not in test.program
