"""Reproductions that are tests in the project's own runner."""

import re
from collections.abc import Container
from pathlib import PurePosixPath

from fleetaudit.domain.reproduction import Reproduction, ReproState
from fleetaudit.sandbox import probes
from fleetaudit.sandbox.grading import Experiment, grade, message, named
from fleetaudit.sandbox.invocation import Invocation, SuiteRun
from fleetaudit.sandbox.outputs import as_block, as_line
from fleetaudit.sandbox.recipes import Proof, RecipeBook
from fleetaudit.sandbox.suites import filled, new_test_fields
from fleetaudit.sandbox.workshop import Workshop
from fleetaudit.snapshot.selection import states_intent

# They would crowd the project's own out of a stack trace.
_FOREIGN_FRAMES = re.compile(
    r'(?m)^(  File "(/|.*site-packages/).*\n(    .*\n)*'
    r"|\s+at (.*(node_modules/|node:)|org\.(junit|apache\.maven|opentest4j)|java\.base/).*\n?"
    r"|\s+\d+: .*\n\s+at /rustc/.*\n)"
)
_REFUSAL = re.compile(r"SyntaxError|error\[E|error TS|COMPILATION ERROR|build failed")
_RULES = """\
It is a test in the project's own suite, and is saved {where}. \
It is run with: {command}
{instructions}
The control uses a nearby input and passes today. The trigger runs the cited line and asserts the \
CORRECT result, so that it fails today and passes once the bug is fixed, however it is fixed. Call \
the project's real code and copy none of it. An exception counts only if the project raises it. \
Restore any global state that you change, since the file will join the suite. There is no network\
{services}, and the time zone is UTC.{variables}"""


class SuiteTest:
    """A test of the code at one place. `path` is given for a test that was written earlier."""

    def __init__(
        self,
        workshop: Workshop,
        book: RecipeBook,
        proof: Proof,
        cited: tuple[str, int],
        tag: str,
        path: str = "",
    ) -> None:
        self._shop, self._book, self._proof, self._tag = workshop, book, proof, tag
        self._suite = suite = book.suite
        (self._file, self._line), self._is_rerun = cited, bool(path)
        self._source = workshop.read(self._file).decode(errors="replace")
        self._fields = new_test_fields(suite, self._file, self._source, tag)
        usual = str(PurePosixPath(filled(suite.runner.path, self._fields)))
        self._appended = usual == self._file
        # A test follows its code to another folder, unless its imports go by where it lies.
        self.path = path if path and "{beside}" in suite.runner.path else usual
        if path and not self._appended:
            self.path = str(PurePosixPath(self.path).with_name(PurePosixPath(path).name))
        self.nearest = "" if self._appended else suite.nearest_test(self._file)
        self._invocation = Invocation(suite, proof.recipe.options, self.path, tag)

    @property
    def instructions(self) -> str:
        services = self._shop.provisions.services
        variables = ", ".join(self._shop.provisions.environment)
        return _RULES.format(
            where=f"at the end of {self.path}" if self._appended else f"as {self.path}",
            command=self._invocation.typed,
            instructions=filled(self._suite.runner.instructions, self._fields).strip(),
            services=(" but localhost, where the project's services run" if services else "")
            + (" (PostgreSQL: port 5432, user postgres)" if "postgres" in services else ""),
            variables=f" These variables are set: {variables}." if variables else "",
        )

    def run(self, program: str) -> Reproduction:
        run, experiment = self._try(program, probing=True)
        if not named(run.cases, self._tag, "control") and self._blames_probe(run):
            run, experiment = self._try(program, probing=False)  # as in a `const fn`
        state, reason = grade(experiment, run.cases, run.marks)
        if run.ending.exceeded:
            state = ReproState.inconclusive
            reason = f"The test was stopped at its limit of {run.ending.exceeded}."
        masked = self._shop.tree.stand_ins.masked
        trigger = named(run.cases, self._tag, "trigger")
        shown = state in (ReproState.reproduced, ReproState.passes)
        details = trigger[0].failure if shown else run.complaint
        details = probes.unprobed(_FOREIGN_FRAMES.sub("", details))
        return Reproduction(
            runtime=self._suite.runner.id,
            program=program,
            state=state,
            reason=as_line(masked(reason)),
            output=as_block(masked(details, configuration=True)),
            observed=as_line(masked(message(trigger[0]))) if trigger else "",
            path=self.path,
            appended=self._appended,
            command=self._invocation.typed,
            tag=self._tag,
            provided=self._shop.provisions.named,
        )

    def _try(self, program: str, *, probing: bool) -> tuple[SuiteRun, Experiment]:
        line, source = self._line if probing else 0, self._source
        if self._appended:  # a copy that the user has put there, and perhaps edited, gives way
            source = re.sub(rf"_{self._tag}\b", "_copied", source)
        first = source.count("\n") + 2 if self._appended else 1
        with self._shop.draft() as draft:
            marks, caches = draft.marks, self._book.drafted_caches(draft, self._proof)
            if self._appended:
                cited = test = probes.probed(self._file, f"{source}\n{program}", marks, line, first)
            else:
                cited = probes.probed(self._file, source, marks, line)
                test = probes.probed(self.path, program, marks, tests_from=first)
            files = ({self._file: cited.text} if cited.marks else {}) | {self.path: test.text}
            for path, text in files.items():
                draft.write(path, text.encode())
            run = self._invocation.start(self._shop, draft, caches)
        package = str(self._suite.package)
        return run, Experiment(
            self._tag,
            f"{self._file}:{self._line}",
            self._suite.runner.assertion,
            cited.marks + test.marks,
            cited.at_top_level,
            self._is_rerun,
            run.ending.status != 0,
            lambda path, number: self._author_of(path, number, first, test.clean_up),
            lambda text: self._shop.tree.lacks(text, package),
        )

    def _blames_probe(self, run: SuiteRun) -> bool:
        """Whether an error names the cited file at a line of its own, and not of the test."""
        name, lines = re.escape(PurePosixPath(self._file).name), self._source.count("\n")
        places = re.findall(rf'{name}(?:", line |:\[?|\()(\d+)', run.complaint)
        return any(int(number) <= lines for number in places) and bool(
            _REFUSAL.search(run.complaint)
        )

    def _author_of(self, path: str, line: int, first: int, clean_up: Container[int]) -> str:
        """Java's frames give only a file's name, and Rust's a path from the package."""
        ending = "/" + path.removeprefix("./")
        if f"/{self.path}".endswith(ending) and line >= first:
            return "clean-up" if line in clean_up else "test"
        files = (each for each in self._shop.tree.digests if f"/{each}".endswith(ending))
        is_own = any(each == self._file or not states_intent(each) for each in files)
        return "project" if is_own else ""  # and not one of the suite's helpers
