"""How to run one of a suite's tests: worked out once, proved on an existing test, and kept.

The proof also fills the build cache. Only the project's own tests ever write to that: a model's
test gets a draft of it.
"""

import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from fleetaudit.domain.text import clipped, digest
from fleetaudit.sandbox.drafts import Draft, copy_of, draft_of, remove
from fleetaudit.sandbox.invocation import Invocation, SuiteRun, cache_parts
from fleetaudit.sandbox.job import UnavailableError, Writable
from fleetaudit.sandbox.suites import Suite, filled, new_test_fields
from fleetaudit.sandbox.workshop import Workshop

MAX_SAMPLES = 3
FIRST_BUILD = "Trying one of the project's own tests with %s. A first build can take minutes."
MAX_TRIES = 8
_SCRIPTS = re.compile(r"\.github/workflows/.*|(.*/)?(Makefile|justfile|tox\.ini)")
log = logging.getLogger(__name__)


class Recipe(BaseModel):
    options: tuple[str, ...]
    proved_on: str
    settings: str  # a digest of the runner's definition and the user's provisions
    digests: dict[str, str]  # of the work tree that the cache was built from
    # Files that changed since the cache was first built, and when. Cargo, Maven and Python tell a
    # stale build by dates, and every other file of the work tree has one fixed date.
    changed: dict[str, float]


class Proof(NamedTuple):
    recipe: Recipe
    cache: Path  # never changed again


class Sample(NamedTuple):
    path: str
    name: str
    text: str = ""  # if it is not the project's own


class RecipeBook:
    """Of one suite."""

    def __init__(self, workshop: Workshop, suite: Suite) -> None:
        self._shop, self.suite, self._runner = workshop.unedited, suite, suite.runner
        self._edited = workshop.edits.keys()
        self._folder = workshop.kept / digest(suite.runner.id, suite.package)
        self._settings = digest(suite.runner.model_dump_json(), workshop.provisions)
        self._failure = self._folder / f"failure-{self._settings}.txt"

    @property
    def last_failure(self) -> str:
        return self._failure.read_text() if self._failure.exists() else ""

    def proof(self, file: str, *, current: bool = True) -> Proof:
        """`file` takes the blank test, if one is needed. Unless `current`, an older proof does."""
        if not current and (older := self._latest()) and older.recipe.settings == self._settings:
            return older
        return self._shop.once(self.suite, lambda: self._prove(file))

    def drafted_caches(self, draft: Draft, proof: Proof) -> dict[str, Writable]:
        """Also dates the draft's files, so that whatever is stale in the caches is built again."""
        changed = self._changed_since(proof.recipe)
        self._date(draft, {path: changed[path] for path in changed.keys() - self._edited})
        caches = {}
        for part in cache_parts(self.suite):
            (proof.cache / part).mkdir(exist_ok=True)  # for a module that is new
            caches[part] = draft_of(proof.cache / part, draft.scratch / part)
        return caches

    def _prove(self, file: str) -> Proof:
        digests = self._shop.tree.digests
        self._folder.mkdir(exist_ok=True)
        with FileLock(self._folder / "lock"):
            older = self._latest()
            if older and (older.recipe.digests, older.recipe.settings) == (digests, self._settings):
                self._failure.unlink(missing_ok=True)
                return older
            for stale in filter(Path.is_dir, self._folder.iterdir()):
                if not older or stale != older.cache:  # another audit may be using that one
                    remove(stale)
            if not older:
                log.warning(FIRST_BUILD, self._runner.id)
            cache = self._folder / str(time.time_ns())
            for part in cache_parts(self.suite):
                if older and (older.cache / part).is_dir():
                    copy_of(older.cache / part, cache / part)
                (cache / part).mkdir(parents=True, exist_ok=True)
            try:
                recipe = self._work_out(file, cache, older.recipe if older else None)
            except UnavailableError as problem:
                self._failure.write_text(str(problem))
                remove(cache)
                raise
            self._failure.unlink(missing_ok=True)
            (cache / "recipe.json").write_text(recipe.model_dump_json())
            return Proof(recipe, cache)

    def _work_out(self, file: str, cache: Path, older: Recipe | None) -> Recipe:
        runner, changed = self._runner, self._changed_since(older) if older else {}
        caches = {part: Writable(cache / part) for part in cache_parts(self.suite)}

        def attempt(options: tuple[str, ...], sample: Sample, warming: bool = False) -> SuiteRun:
            with self._shop.draft() as draft:
                self._date(draft, changed)
                if sample.text:
                    draft.write(sample.path, sample.text.encode())
                invocation = Invocation(self.suite, options, sample.path, sample.name)
                run = invocation.start(self._shop, draft, caches, first=True, warming=warming)
            if sample.text:  # the cache now holds a build of other text than the tree's
                changed[sample.path] = time.time()
            return run

        known = [older.options] if older and older.settings == self._settings else []
        script = "".join(re.findall(r'"test":\s*"(.*)"', self.suite.manifest)[:1])
        choices = [*known, *self._hinted(script), *runner.options]
        failures: list[tuple[Sample, SuiteRun]] = []
        for sample in self._samples(file, older):
            tried: list[tuple[str, ...]] = []
            while len(failures) < MAX_TRIES and (left := [c for c in choices if c not in tried]):
                tried.append(options := left[0])
                run = attempt(options, sample)
                if any(case.outcome == "passed" for case in run.cases):
                    if runner.warm:
                        attempt(options, sample, warming=True)
                    return Recipe(
                        options=options,
                        proved_on=sample.path,
                        settings=self._settings,
                        digests=self._shop.tree.digests,
                        changed=changed,
                    )
                if run.ending.exceeded:
                    raise UnavailableError(
                        f"{runner.id} was stopped at its limit of {run.ending.exceeded} on "
                        f"{sample.path}. Raise that limit in a runner file."
                    )
                failures.append((sample, run))
                # What the error advises is the best guess, and the project's scripts the last.
                advised = [options + h for h in self._hints(run.complaint) if h[0] not in options]
                choices = [*advised, *choices, *self._hinted(self._scripts())]
        sample, run = max(failures, key=lambda failure: bool(failure[1].cases))
        said = self._shop.tree.stand_ins.masked(run.complaint, configuration=True)
        raise UnavailableError(
            f"{runner.id} passes no existing test in the sandbox. Make {sample.path} pass offline, "
            f"if need be with the settings `setup`, `services` or `test_env`. "
            f"It said: {_gist(said)}"
        )

    def _samples(self, file: str, older: Recipe | None) -> Iterator[Sample]:
        """Short tests first: they are the likeliest to be quick and to need nothing."""
        read, proved = self._shop.snapshot.text, older.proved_on if older else ""
        tests = sorted(self.suite.tests, key=lambda path: (path != proved, len(read(path))))
        for path in tests[:MAX_SAMPLES]:
            if found := self._runner.test_name.search(read(path)):
                yield Sample(path, found[1])
        if self._runner.blank:
            source = (self._shop.tree.folder / file).read_text(errors="replace")
            fields = new_test_fields(self.suite, file, source, "000000")
            path, blank = (filled(each, fields) for each in (self._runner.path, self._runner.blank))
            yield Sample(path, fields["tag"], f"{source * (path == file)}\n{blank}")

    def _scripts(self) -> str:
        snapshot = self._shop.snapshot
        lines = (n for p in filter(_SCRIPTS.fullmatch, snapshot.files) for n in snapshot.lines(p))
        return "\n".join(sorted((line for line in lines if "test" in line), key=len))

    def _hints(self, text: str) -> list[tuple[str, ...]]:
        """The options that each line gives."""
        pattern = self._runner.hints
        lines = (pattern.finditer(line) for line in text.splitlines()) if pattern else ()
        hints = (tuple(word for found in line for word in found[0].split()) for line in lines)
        return list(dict.fromkeys(filter(None, hints)))

    def _hinted(self, text: str) -> list[tuple[str, ...]]:
        return [usual + hint for hint in self._hints(text) for usual in self._runner.options]

    def _latest(self) -> Proof | None:
        for path in sorted(self._folder.glob("*/recipe.json"), reverse=True):
            with suppress(OSError, ValidationError):
                return Proof(Recipe.model_validate_json(path.read_bytes()), path.parent)
        return None

    def _changed_since(self, recipe: Recipe) -> dict[str, float]:
        now, digests = time.time(), self._shop.tree.digests
        edited = {path: now for path in digests if recipe.digests.get(path) != digests[path]}
        return recipe.changed | edited

    def _date(self, draft: Draft, changed: Mapping[str, float]) -> None:
        for path in changed.keys() & self._shop.tree.digests.keys():
            source = self._shop.tree.folder / path
            (target := draft.write(path, source.read_bytes())).chmod(source.stat().st_mode)
            os.utime(target, (changed[path], changed[path]))


def _gist(text: str) -> str:
    """Python names the error last, and compilers first."""
    errors = re.findall(r"(?im)^\S.*(?:error\b|not found|no module|cannot find).*$", text)
    gist = " ".join(errors[-1:] if "Traceback" in text else errors[:2])
    return clipped(gist or text.strip().rpartition("\n")[2], 300)
