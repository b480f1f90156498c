"""The agents' tools. All are bounded and read only the snapshot; their results can be replayed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel, Field, ValidationError

from fleetaudit.agents.schema import tool_definition
from fleetaudit.agents.view import View, spelled
from fleetaudit.background import in_background
from fleetaudit.domain.findings import Trace
from fleetaudit.domain.text import digest
from fleetaudit.gateway.calls import Json
from fleetaudit.library import compile_pattern
from fleetaudit.sandbox.result import Reproduction, ReproState
from fleetaudit.snapshot.shards import Piece

MAX_LINES = 300
MAX_MATCHES = 40
MAX_CHARACTERS = 16_000
MAX_RUNS = 3


class Read(BaseModel):
    """Read up to 300 lines of any file in the repository, tests and docs included."""

    path: str
    start: int = 1
    end: int = 10**9


class Grep(BaseModel):
    """List the lines that match an RE2 regular expression, in code, tests and docs.

    Indentation, and the end of a long line, are left out. A quote does not need them.
    """

    pattern: str
    glob: str = Field(
        "", description="Only files that match, as in *.md (no braces); empty for all."
    )


class FindSymbol(BaseModel):
    """Show the definition of a function, method or type."""

    name: str


class RunReproduction(BaseModel):
    """Run a reproduction program in a sandbox, when the task says how to write one."""

    program: str


LOOKUPS: dict[str, type[Read | Grep | FindSymbol]] = {
    "read": Read,
    "grep": Grep,
    "find_symbol": FindSymbol,
}


@dataclass(frozen=True)
class Result:
    text: str
    anchor: str = ""

    @property
    def digest(self) -> str:
        """Blind to line numbers, so that a shift changes nothing."""
        return digest(re.sub(r"(?m)^\d+\|| \(lines \d+-\d+ of \d+\)$", "", self.text))


class Toolbox:
    """The tools of one conversation, and the record of their use."""

    def __init__(
        self,
        view: View,
        *,
        offers_runs: bool = False,
        run: Callable[[str], Reproduction] | None = None,
    ) -> None:
        self.view, self.offers_runs, self.run = view, offers_runs, run
        self.traces: list[Trace] = []
        self.reproductions: list[Reproduction] = []

    def definitions(self) -> list[Json]:
        runs = {"run_reproduction": RunReproduction} if self.offers_runs else {}
        return [tool_definition(name, shape) for name, shape in {**LOOKUPS, **runs}.items()]

    async def call(self, name: str, arguments: str) -> str:
        shape = RunReproduction if name == "run_reproduction" else LOOKUPS.get(name)
        if shape is None:
            return f"There is no such tool. Use {', '.join(LOOKUPS)}."
        try:
            asked = shape.model_validate_json(arguments)
        except ValidationError as error:
            problem = error.errors()[0]
            return f"Bad arguments: {'.'.join(map(str, problem['loc']))} {problem['msg']}"
        if isinstance(asked, RunReproduction):
            return await self._reproduce(asked.program)
        result = look_up(self.view, asked)
        self.traces.append(
            Trace(
                tool=name,
                arguments=asked.model_dump_json(),
                result=result.digest,
                anchor=result.anchor,
            )
        )
        return result.text

    @property
    def best_reproduction(self) -> Reproduction | None:
        shown = [each for each in self.reproductions if each.state is ReproState.reproduced]
        return next(reversed(shown or self.reproductions), None)

    async def _reproduce(self, program: str) -> str:
        if self.run is None:
            return "Not run: programs cannot be run for this file. Answer from the code."
        if len(self.reproductions) >= MAX_RUNS:
            return f"Not run: you have had your {MAX_RUNS} runs. Answer now."
        outcome = await in_background(self.run, program)
        self.reproductions.append(outcome)
        return f"{outcome.state}: {outcome.reason}\n{outcome.output}"


def still_true(view: View, trace: Trace) -> bool:
    """Whether the tool would give the same result now, wherever the lines have moved to."""
    asked = LOOKUPS[trace.tool].model_validate_json(trace.arguments)
    if look_up(view, asked).digest == trace.result:
        return True
    if not isinstance(asked, Read) or not (path := view.snapshot.resolve(asked.path)):
        return False
    starts = (n for n, line in enumerate(view.lines(path), 1) if line == trace.anchor)
    length = asked.end - max(asked.start, 1)
    shifted = (Read(path=path, start=start, end=start + length) for start in starts)
    return any(look_up(view, each).digest == trace.result for each in shifted)


def look_up(view: View, asked: Read | Grep | FindSymbol) -> Result:
    match asked:
        case Read():
            result = _read(view, asked)
        case Grep():
            result = _grep(view, asked)
        case FindSymbol():
            result = _find_symbol(view, asked.name.strip())
    if len(result.text) <= MAX_CHARACTERS:
        return result
    kept = result.text[:MAX_CHARACTERS].rpartition("\n")[0]
    return Result(f"{kept}\n[cut off; ask for the rest]", result.anchor)


def _read(view: View, asked: Read) -> Result:
    if not (path := view.snapshot.resolve(asked.path)):
        folder = asked.path.strip("./")
        inside = [spelled(path) for path in view.snapshot.files if path.startswith(folder)]
        return Result(
            "\n".join(["No such file." + " These start so:" * bool(inside), *inside[:60]])
        )
    lines, start = view.lines(path), max(asked.start, 1)
    end = min(asked.end, start + MAX_LINES - 1, len(lines))
    if start > end:
        return Result(f"No such lines: the file has {len(lines)}.")
    return Result(view.source([Piece(path, start, end)]), lines[start - 1])


def _grep(view: View, asked: Grep) -> Result:
    try:
        pattern = compile_pattern(asked.pattern)
    except ValueError as error:
        return Result(f"The pattern is {error}")
    glob = re.sub(r"^\*/", "**/", asked.glob.removeprefix("./"))  # models mean any folder by */
    paths = view.paths(glob) if glob else list(view.snapshot.files)
    if not paths:
        return Result("No file matches that glob.")
    matches = list(islice(view.search(pattern, paths), MAX_MATCHES + 1))
    shown, last_path = [], None
    for path, number in matches[:MAX_MATCHES]:
        if path != last_path:
            shown.append(f"=== {spelled(last_path := path)}")
        shown.append(f"{number}|{view.lines(path)[number - 1].strip()[:200]}")
    if len(matches) > MAX_MATCHES:
        shown.append("[more matches; narrow the pattern or the glob]")
    return Result("\n".join(shown) or "No match in any file.")


def _find_symbol(view: View, name: str) -> Result:
    snapshot, dotted = view.snapshot, "." + name.replace("::", ".")
    word = dotted.rpartition(".")[2]
    paths = [path for path, file in snapshot.files.items() if file.language]
    definitions = (
        Piece(path, symbol.start, min(symbol.end, symbol.start + MAX_LINES // 2))
        for path in paths
        if word and word in snapshot.text(path)
        for symbol in snapshot.symbols(path)
        if f".{symbol.name}".endswith(dotted)
    )
    return Result(view.source(islice(definitions, 5)) or "No such definition. Try grep.")
