"""What came of running a reproduction."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict


class ReproState(StrEnum):
    reproduced = "reproduced"  # the control passes, the trigger is wrong, the cited line ran
    passes = "passes"  # both are right, and some of the project's code ran
    inconclusive = "inconclusive"  # the program ran and proves nothing
    not_run = "not run"  # this machine cannot run it


class Reproduction(BaseModel):
    model_config = ConfigDict(frozen=True)

    runtime: str
    program: str
    state: ReproState
    reason: str
    output: str = ""  # what each input gave and should give, then what was printed
    observed: str = ""  # what the trigger gave; equal across runs while the behaviour is the same
    lacked_runner: bool = False  # so a test is asked for once there is one
    # The rest is set only for a test in the project's own runner, which `runtime` then names.
    path: str = ""  # where the test belongs
    appended: bool = False  # it goes at the end of that file, which exists
    command: str = ""  # runs it, from the project's root
    tag: str = ""  # in the names of its control and its trigger
    provided: tuple[str, ...] = ()  # the services and variables that it ran with

    def is_named_in(self, text: str) -> bool:
        return f"_{self.tag}" in text
