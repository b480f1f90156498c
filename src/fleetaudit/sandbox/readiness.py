"""What share of the code can be reproduced, and the one step that would raise it.

It builds nothing and runs no test, so a runner that was never proved is taken at its word.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from fleetaudit.domain.text import count
from fleetaudit.sandbox.installed import require_installed
from fleetaudit.sandbox.job import UnavailableError
from fleetaudit.sandbox.outputs import as_line
from fleetaudit.sandbox.programs import NO_RUNTIME
from fleetaudit.sandbox.recipes import RecipeBook
from fleetaudit.sandbox.reproduce import BUILT_IN, Reproducer
from fleetaudit.sandbox.suites import Suite
from fleetaudit.snapshot.masking import mask


@dataclass(frozen=True)
class Readiness:
    lines: dict[str, int]  # by the runner or runtime that can run them
    lines_blocked: dict[str, int]  # by the reason, the most first
    files_blocked: dict[str, int]

    @property
    def share(self) -> float:
        ready = sum(self.lines.values())
        return ready / (ready + sum(self.lines_blocked.values()) or 1)

    @property
    def step(self) -> str:
        """The obstacle before the most code, with its remedy. Writing a runtime comes last."""
        return min(self.lines_blocked, key=lambda why: why.startswith(NO_RUNTIME), default="")

    @property
    def other_obstacles(self) -> dict[str, int]:
        """With their numbers of files. Nobody writes a runtime for a few scripts and templates."""
        lines = sum(self.lines.values()) + sum(self.lines_blocked.values())
        return {
            why: files
            for why, files in self.files_blocked.items()
            if why != self.step
            if not why.startswith(NO_RUNTIME) or self.lines_blocked[why] > lines / 10
        }

    @property
    def is_worth_a_warning(self) -> bool:
        return bool(self.step) and (self.share < 0.5 or not self.step.startswith(NO_RUNTIME))

    @property
    def summary(self) -> str:
        if not self.lines and not self.step:
            return "There is no code here to reproduce bugs in."
        means = f" ({', '.join(self.lines)})" if self.lines else ""
        said = f"Bugs can be reproduced in {int(self.share * 100)}% of the code{means}."
        more = count(self.lines_blocked.get(self.step, 0), "more line")
        return f"{said} For {more}: {self.step}" if self.step else said


class Surveyor:
    def __init__(self, reproducer: Reproducer) -> None:
        self._will_install = bool(reproducer.workshop.provisions.setup)
        self._provided = reproducer.workshop
        self._shop = reproducer.workshop.without_provisions()
        self._plain = Reproducer(self._shop)

    def readiness(self) -> Readiness:
        known: dict[tuple[PurePosixPath, str], tuple[str, str]] = {}
        lines, blocked, files = Counter[str](), Counter[str](), Counter[str]()
        for file in self._shop.snapshot.audited:
            path = PurePosixPath(file.path)
            if (kind := (path.parent, path.suffix)) not in known:
                known[kind] = self._means_for(file.path)
            means, why_not = known[kind]
            if means:
                lines[means] += file.lines
            else:
                blocked[why_not] += file.lines
                files[why_not] += 1
        return Readiness(*(dict(each.most_common()) for each in (lines, blocked, files)))

    def has_runner(self, file: str) -> bool:
        """Whether a runner is there and installed, and so is worth a try."""
        return any(not self._obstacle(suite) for suite in self._plain.suites_for(file))

    def _means_for(self, file: str) -> tuple[str, str]:
        """What would run the file, or else why nothing would."""
        problems = []
        for suite in self._plain.suites_for(file):
            failure = RecipeBook(self._provided, suite).last_failure
            if not (problem := self._obstacle(suite) or (failure and f"Last time, {failure}")):
                return suite.runner.id, ""
            problems.append(problem)
        try:
            runtime, _ = self._plain.programs.prepare(file)
            if runtime.id in BUILT_IN and not self._will_install:
                require_installed(self._shop, BUILT_IN[runtime.id], PurePosixPath(file).parent)
        except (UnavailableError, OSError) as error:
            problems.append(str(error))
        return ("", as_line(mask(problems[0]))) if problems else (f"{runtime.id} programs", "")

    def _obstacle(self, suite: Suite) -> str:
        try:
            self._shop.kit(suite.runner.language, str(suite.package))
            if not self._will_install:
                require_installed(self._shop, suite.runner.language, suite.package)
        except (UnavailableError, OSError) as problem:
            return str(problem)
        return ""
