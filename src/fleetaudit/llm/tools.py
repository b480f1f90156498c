"""The tools of one conversation: lookups in the snapshot, and runs in the sandbox."""

import asyncio
from collections.abc import Callable

from pydantic import ValidationError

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


class Toolbox:
    """The tools of one conversation, and the record of their use."""

    def __init__(self, view: View, *, run: Callable[[str], Reproduction] | None = None) -> None:
        self.view, self.run = view, run
        self.traces: list[Trace] = []
        self.reproductions: list[Reproduction] = []

    def definitions(self) -> list[Json]:
        return [tool_definition(name, shape) for name, shape in LOOKUPS.items()]

    async def call(self, name: str, arguments: str) -> str:
        if not (shape := LOOKUPS.get(name)):
            return f"There is no such tool. Use {', '.join(LOOKUPS)}."
        try:
            asked = shape.model_validate_json(arguments)
        except ValidationError as error:
            problem = error.errors()[0]
            return f"Bad arguments: {'.'.join(map(str, problem['loc']))} {problem['msg']}"
        if is_about_a_dependency(asked):  # untraced, since another machine may lack it
            return await asyncio.to_thread(look_up_installed, self.view, asked)
        result = look_up(self.view, asked)
        self.traces.append(trace_of(self.view, name, asked, result))
        return result.text

    @property
    def best_reproduction(self) -> Reproduction | None:
        shown = [each for each in self.reproductions if each.state is ReproState.reproduced]
        return next(reversed(shown or self.reproductions), None)
