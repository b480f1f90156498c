"""The tools of one conversation: lookups in the snapshot, and runs in the sandbox."""

import asyncio
from collections.abc import Callable

from pydantic import BaseModel, ValidationError

from fleetaudit.codeindex.lookups import (
    LOOKUPS,
    is_about_a_dependency,
    look_up,
    look_up_installed,
    trace_of,
)
from fleetaudit.codeindex.view import View
from fleetaudit.domain.facts import Trace
from fleetaudit.domain.reproduction import Reproduction, ReproState
from fleetaudit.llm.calls import Json
from fleetaudit.llm.schema import tool_definition
from fleetaudit.process.background import in_sandbox

MAX_RUNS = 5  # a test in a compiled language often takes a try or two to build


class RunReproduction(BaseModel):
    """Run a reproduction test or program in a sandbox, when the task says how to write one."""

    program: str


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
        if is_about_a_dependency(asked):  # untraced, since another machine may lack it
            return await asyncio.to_thread(look_up_installed, self.view, asked)
        result = look_up(self.view, asked)
        self.traces.append(trace_of(self.view, name, asked, result))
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
        outcome = await in_sandbox(self.run, program)
        self.reproductions.append(outcome)
        return f"{outcome.state}: {outcome.reason}\n{outcome.output}"
