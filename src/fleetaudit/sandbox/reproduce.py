"""Chooses how a finding is reproduced: by a test in the project's runner, or else by a program."""

import re
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from pathlib import PurePosixPath

from fleetaudit.domain.reproduction import Reproduction, ReproState
from fleetaudit.domain.text import digest
from fleetaudit.sandbox.installed import require_installed
from fleetaudit.sandbox.job import Limits, UnavailableError
from fleetaudit.sandbox.outputs import as_line
from fleetaudit.sandbox.programs import Programs
from fleetaudit.sandbox.recipes import RecipeBook
from fleetaudit.sandbox.runners import Language, Runner
from fleetaudit.sandbox.stand_ins import CAVEAT
from fleetaudit.sandbox.suite_tests import SuiteTest
from fleetaudit.sandbox.suites import Suite, Suites
from fleetaudit.sandbox.workshop import Workshop
from fleetaudit.snapshot.masking import MASK, mask

_STANDS_ALONE = re.compile(r"\bTRIGGER\s*=")
BUILT_IN: dict[str, Language] = {"python": "python", "javascript": "node", "typescript": "node"}
_DEFAULT_LIMITS = Limits()


@dataclass(frozen=True)
class SandboxAccess:
    """How a model may run code against one place, or why it may not."""

    instructions: str = ""
    run: Callable[[str], Reproduction] | None = None
    why_not: str = ""  # nothing can be run; or, where a program can, why the runner cannot
    runner: str = ""  # empty for a stand-alone program
    nearest_test: str = ""

    def outcome(self, best: Reproduction | None) -> Reproduction | None:
        """What to record of a conversation whose best run was this."""
        if not best and self.why_not:
            best = Reproduction(
                runtime="", program="", state=ReproState.not_run, reason=self.why_not
            )
        return best and best.model_copy(update={"lacked_runner": not self.runner})


class Reproducer:
    def __init__(self, workshop: Workshop, limits: Limits = _DEFAULT_LIMITS) -> None:
        """`limits` are for stand-alone programs. Each runner has its own."""
        self.workshop, self.programs = workshop, Programs(workshop, limits)
        runners = [each for each in workshop.definitions if isinstance(each, Runner)]
        self._suites, self._limits = Suites(runners, workshop.snapshot), limits

    def edited(self, edits: Mapping[str, bytes]) -> "Reproducer":
        """For the code with these files changed, as by a patch."""
        other = copy(self)
        other.workshop = self.workshop.edited(edits)
        other.programs = Programs(other.workshop, self._limits)
        return other

    def access(self, file: str, line: int, finding: str) -> SandboxAccess:
        """The first call for a package proves its runner, which may take a whole build."""
        problems = []
        tag = finding[-6:] if re.search(r"[0-9a-f]{6}$", finding) else digest(finding)[:6]
        for suite in self.suites_for(file):
            try:
                require_installed(self.workshop, suite.runner.language, suite.package)
                book = RecipeBook(self.workshop, suite)
                test = SuiteTest(self.workshop, book, book.proof(file), (file, line), tag)
            except (UnavailableError, OSError) as problem:
                problems.append(str(problem))
                continue

            def run(program: str, test: SuiteTest = test) -> Reproduction:
                if _STANDS_ALONE.search(program) and self.programs.runtime_for(file):
                    return self.run(program, file, line)
                return self._guarded(test.run, program, file)

            return SandboxAccess(test.instructions, run, "", suite.runner.id, test.nearest)
        try:
            _require_inside(file)
            runtime, _ = self.programs.prepare(file)
        except (UnavailableError, OSError) as problem:
            return SandboxAccess(why_not=as_line(mask([*problems, str(problem)][0])))
        return SandboxAccess(
            runtime.instructions.rstrip(),
            lambda program: self.run(program, file, line),
            as_line(mask("".join(problems[:1]))),
        )

    def run(self, program: str, file: str, line: int) -> Reproduction:
        """As a stand-alone program."""
        return self._guarded(lambda text: self.programs.run(text, file, line), program, file)

    def rerun(self, stored: Reproduction, file: str, line: int) -> Reproduction:
        """On the code as it is now, where the cited line may have moved."""
        if not stored.path:
            return self.run(stored.program, file, line)

        def run(program: str) -> Reproduction:
            _require_inside(stored.path)
            if not re.fullmatch(r"[0-9a-f]+", stored.tag):  # a ledger may have been imported
                raise UnavailableError("The stored test is malformed.")
            for suite in self.suites_for(file):
                if suite.runner.id == stored.runtime:
                    require_installed(self.workshop, suite.runner.language, suite.package)
                    book = RecipeBook(self.workshop, suite)
                    proof, cited = book.proof(file, current=False), (file, line)
                    test = SuiteTest(self.workshop, book, proof, cited, stored.tag, stored.path)
                    return test.run(program)
            raise UnavailableError(f"{file} is no longer tested with {stored.runtime}.")

        result = self._guarded(run, stored.program, file)
        lacking = [each for each in stored.provided if each not in self.workshop.provisions.named]
        if lacking and result.state is ReproState.inconclusive:
            hint = f"It first ran with {' and '.join(lacking)}: set `services` and `test_env`."
            result = result.model_copy(update={"reason": f"{result.reason} {hint}"})
        if result.path:
            return result
        return stored.model_copy(
            update=result.model_dump(include={"state", "reason", "output", "observed"})
        )

    def suites_for(self, file: str) -> list[Suite]:
        """None if a team has a runtime of its own for such files."""
        own = self.programs.runtime_for(file)
        is_ours = file in self.workshop.snapshot.files and (not own or own.id in BUILT_IN)
        return self._suites.around(file) if is_ours else []

    def _guarded(self, run: Callable[[str], Reproduction], program: str, file: str) -> Reproduction:
        program = program.encode(errors="replace").decode()
        try:
            _require_inside(file)
            result = run(program)
        except (UnavailableError, OSError) as problem:
            runtime = self.programs.runtime_for(file)
            return Reproduction(
                runtime=runtime.id if runtime else "",
                program=program,
                state=ReproState.not_run,
                reason=as_line(mask(str(problem))),
            )
        touched = MASK in result.reason + program or file in self.workshop.tree.with_stand_ins
        if touched and result.state is not ReproState.passes:
            return result.model_copy(update={"reason": f"{result.reason} {CAVEAT}"})
        return result


def _require_inside(file: str) -> None:
    if file.startswith("/") or ".." in PurePosixPath(file).parts or "\0" in file:
        raise UnavailableError(f"{file} is not a path inside the project.")
