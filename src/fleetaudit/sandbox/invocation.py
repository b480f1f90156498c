"""Starts a suite's runner on one test or on all, and collects what it reports."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fleetaudit.domain.text import digest
from fleetaudit.sandbox.drafts import Draft
from fleetaudit.sandbox.job import Ending, Writable
from fleetaudit.sandbox.results import CaseResult, read_report, uncoloured
from fleetaudit.sandbox.suites import Suite, filled
from fleetaudit.sandbox.workshop import HARNESS, Workshop

MAX_REPORT_BYTES = 20_000_000
_VARIABLE = re.compile(r"[A-Z_]+=.*")
_EVENT = re.compile(r'(?m)^\{ ?"(Time|ImportPath|type)".*\n?')


class SuiteRun(NamedTuple):
    ending: Ending
    cases: list[CaseResult]
    marks: str

    @property
    def complaint(self) -> str:
        """What the runner had to say, less its events in JSON."""
        failures = [case.failure for case in self.cases if case.failure]
        printed = uncoloured(_EVENT.sub("", self.ending.printed)).strip()
        return "\n".join([*failures, printed]).strip()


class Invocation(NamedTuple):
    suite: Suite
    options: tuple[str, ...]  # arguments, and variables as NAME=value
    test: str = ""  # its file; with none, the whole suite is run
    name: str = ""
    files: tuple[str, ...] = ()  # of the whole suite

    @property
    def typed(self) -> str:
        """What a person would type in the project's root."""
        runner, start = self.suite.runner, self.suite.start
        words = [*self._variables, *runner.launcher.split(), *self._words(self._command, None)]
        return f"cd {shlex.quote(str(start))} && " * bool(start.parts) + shlex.join(words)

    def start(
        self,
        shop: Workshop,
        draft: Draft,
        caches: Mapping[str, Writable],
        *,
        first: bool = False,
        warming: bool = False,
    ) -> SuiteRun:
        suite, runner = self.suite, self.suite.runner
        places = attach(suite, draft, caches)
        environment = environment_of(suite, places)
        variables = [
            f"{word} {environment.get('NODE_OPTIONS', '')}" if "NODE_OPTIONS=" in word else word
            for word in self._variables
        ]
        words = self._words(runner.warm if warming else self._command, places)
        kit, limits = shop.kit(runner.language, str(suite.package)), runner.limits(first=first)
        command = ["env", *variables, *words]
        ending = shop.run(draft, kit, command, limits, str(suite.start), environment)
        built = [caches[part].folder for part, inside in cache_parts(suite).items() if inside]
        reports = [ending.printed]
        if runner.report_files:
            reports = _take(runner.report_files, draft.out, *built)
        cases = [c for text in reports for c in read_report(runner.report, draft.relative(text))]
        return SuiteRun(ending, cases, "".join(_take("marks", draft.out)))

    @property
    def _command(self) -> tuple[str, ...]:
        return self.suite.runner.command if self.test else self.suite.runner.suite

    @property
    def _variables(self) -> list[str]:
        return list(filter(_VARIABLE.fullmatch, self.options))

    def _words(self, command: tuple[str, ...], places: dict[str, str] | None) -> list[str]:
        """Without the sandbox's `places`, the words that only it needs are left out."""
        suite, runner = self.suite, self.suite.runner
        file = PurePosixPath(os.path.relpath(self.test or "all", suite.start))
        fields = (places or {}) | {
            "file": str(file),
            "folder": str(file.parent),
            "dotted": ".".join(file.with_suffix("").parts),
            "class": file.stem,
            "module": os.path.relpath(suite.package, suite.start),
            "name": self.name,
        }
        extras = [word for word, sign in runner.extras.items() if sign.search(suite.manifest)]
        reporting = [*runner.reporting * (command == self._command), *extras] if places else []
        lists = {
            "{options}": [word for word in self.options if word not in self._variables],
            "{files}": [os.path.relpath(each, suite.start) for each in self.files],
            "{reporting}": [filled(word, fields) for word in reporting],
        }
        template = command if "{reporting}" in command else (*command, "{reporting}")
        return [each for word in template for each in lists.get(word, [filled(word, fields)])]


def cache_parts(suite: Suite) -> dict[str, PurePosixPath | None]:
    """Each folder of the build cache, and its place in the tree if the tool insists on one."""
    return {"cache": None} | {digest(each): each / suite.runner.builds for each in suite.modules}


def attach(suite: Suite, draft: Draft, caches: Mapping[str, Writable]) -> dict[str, str]:
    """Gives the draft its caches, and says where a run will find things."""
    for part, inside in cache_parts(suite).items():
        if inside:
            draft.writable[draft.root / inside] = caches[part]
    return {
        "out": str(draft.marks.parent),
        "cache": str(draft.add("cache", caches["cache"])),
        "harness": str(HARNESS),
        "package": str(draft.root / suite.package),
    }


def environment_of(suite: Suite, places: dict[str, str]) -> dict[str, str]:
    return {name: filled(value, places) for name, value in suite.runner.environment.items()}


def _take(pattern: str, *folders: Path) -> list[str]:
    """Reads what a run left and deletes it, so that no later run can find a stale report."""
    texts = []
    for path in (path for folder in folders for path in sorted(folder.glob(pattern))):
        if path.resolve() == path and path.is_file():
            with path.open(errors="replace") as file:
                texts.append(file.read(MAX_REPORT_BYTES))
            path.unlink()
    return texts
