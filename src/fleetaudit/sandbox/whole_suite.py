"""Runs a project's whole suite on edited code, and compares it with a run on the code as it is."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from fleetaudit.domain.text import one_line
from fleetaudit.sandbox.grading import message
from fleetaudit.sandbox.installed import require_installed
from fleetaudit.sandbox.invocation import Invocation, SuiteRun
from fleetaudit.sandbox.job import UnavailableError
from fleetaudit.sandbox.recipes import RecipeBook
from fleetaudit.sandbox.reproduce import Reproducer
from fleetaudit.sandbox.suites import Suite
from fleetaudit.sandbox.workshop import Workshop

AS_A_WHOLE = "the run as a whole"


class Comparison(NamedTuple):
    passed: int
    failing_before: int
    broken: dict[str, str]
    """By name, what became of each test that is worse off."""
    flaky: list[str]
    command: str = ""


def suites_of(reproducer: Reproducer, files: Iterable[str]) -> dict[Suite, str]:
    """For each file that has any, the first that works; with a file that it tests."""
    shop, chosen = reproducer.workshop, dict[Suite, str]()
    for file in files:
        problems = []
        for suite in reproducer.suites_for(file):
            try:
                require_installed(shop, suite.runner.language, suite.package)
                RecipeBook(shop, suite).proof(file)
            except UnavailableError as problem:
                problems.append(problem)
            else:
                chosen.setdefault(suite, file)
                break
        else:
            if problems:
                raise problems[0]
    return chosen


def compare(shop: Workshop, suite: Suite, file: str, new_tests: Sequence[str]) -> Comparison:
    if not suite.runner.suite:
        raise UnavailableError(f"The runner {suite.runner.id} has no `suite` command.")
    proof = RecipeBook(shop, suite).proof(file)
    added = [path for path in new_tests if path.endswith(suite.runner.suffixes)]
    added = [path for path in added if PurePosixPath(path).is_relative_to(suite.package)]

    def run(on: Workshop, more: Sequence[str] = ()) -> SuiteRun:
        files = tuple(dict.fromkeys([*_own_tests(shop, suite), *more]))
        with on.draft() as draft:
            caches = RecipeBook(on, suite).drafted_caches(draft, proof)
            whole = Invocation(suite, proof.recipe.options, files=files)
            return whole.start(on, draft, caches, first=True)

    def baseline(number: int) -> SuiteRun:
        return shop.once((suite, "baseline", number), lambda: _usable(run(shop.unedited), shop))

    found = settled((baseline(number), run(shop, added)) for number in range(2))
    masked = shop.tree.stand_ins.masked
    return found._replace(
        command=Invocation(suite, proof.recipe.options).typed,
        broken={masked(name): one_line(masked(what), 300) for name, what in found.broken.items()},
        flaky=list(map(masked, found.flaky)),
    )


def settled(pairs: Iterator[tuple[SuiteRun, SuiteRun]]) -> Comparison:
    """Each pair is a run without the patch and one with it. A test counts if it is worse twice."""
    before, after = next(pairs)
    worse, again = _worse(before, after), dict[str, str]()
    if worse:
        before, after = next(pairs)
        again = _worse(before, after)
    broken = {name: what for name, what in worse.items() if name in again}
    if AS_A_WHOLE in (*worse, *again) and again and not broken:  # neither run was sound
        broken = worse
    passed, failing = _named(after, "passed").total(), _named(before, "failed", "broken").total()
    return Comparison(passed, failing, broken, [it for it in worse | again if it not in broken])


def _own_tests(shop: Workshop, suite: Suite) -> list[str]:
    """A package inside it has a suite of its own, unless it is run from here."""
    manifests = (PurePosixPath(path) for path in shop.snapshot.files)
    inner = {each.parent for each in manifests if each.name in suite.runner.manifests}
    inner -= {suite.package, *suite.package.parents}
    own = [path for path in suite.tests if inner.isdisjoint(PurePosixPath(path).parents)]
    return own or list(suite.tests)


def _usable(run: SuiteRun, shop: Workshop) -> SuiteRun:
    if run.ending.exceeded:
        raise UnavailableError(f"The suite was stopped at its limit of {run.ending.exceeded}.")
    if not _named(run, "passed"):
        said = one_line(shop.tree.stand_ins.masked(run.complaint, configuration=True), 300)
        raise UnavailableError(f"No test of the whole suite passes even without the patch: {said}")
    return run


def _named(run: SuiteRun, *outcomes: str) -> Counter[str]:
    """Counted, since few runners' names are unique."""
    return Counter(case.name or AS_A_WHOLE for case in run.cases if case.outcome in outcomes)


def _worse(before: SuiteRun, after: SuiteRun) -> dict[str, str]:
    if after.ending.exceeded:
        return {AS_A_WHOLE: f"stopped at its limit of {after.ending.exceeded}"}
    said = {case.name or AS_A_WHOLE: message(case) for case in after.cases if case.failure}
    failing = _named(after, "failed", "broken") - _named(before, "failed", "broken")
    worse = {name: said.get(name, "it fails") for name in failing}
    if not worse and after.ending.status and not (before.ending.status and after.cases):
        worse[AS_A_WHOLE] = after.complaint or "it fails"
    for name in _named(before, "passed") - _named(after, "passed"):
        worse.setdefault(name, "it was skipped, or did not run")
    return worse
