"""A test runner, as data. docs/reproductions.md explains each field."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from fleetaudit.sandbox.job import MEGABYTE, Limits

Language = Literal["python", "node", "go", "rust", "java"]
ReportFormat = Literal["junit", "jest", "mocha", "go", "libtest", "lines"]
_FIRST_BUILD = 10  # times as long as a test may take


class Runner(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    id: Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]*$")]
    language: Language
    suffixes: tuple[str, ...]
    manifests: tuple[str, ...] = Field(min_length=1)  # files that mark a package's folder
    sign: re.Pattern[str] = re.compile("")  # in a manifest or a test, if it uses this runner
    preferred: re.Pattern[str] | None = None  # in a manifest, if it comes before nearer packages
    modules: bool = False  # commands start in the outermost folder with a manifest
    tests: tuple[str, ...]  # globs of test files
    test_name: re.Pattern[str]  # finds a test in such a file; its first group is the name
    blank: str = ""  # a test that passes, to prove the runner on where there is no other
    path: str  # of a new test
    instructions: str

    command: tuple[str, ...] = Field(min_length=1)
    suite: tuple[str, ...] = ()  # the command that runs every test
    launcher: str = ""  # what a person types before the command
    reporting: tuple[str, ...] = ()  # arguments that only the sandbox needs
    extras: dict[str, re.Pattern[str]] = {}  # more of them, each if a manifest matches
    options: tuple[tuple[str, ...], ...] = Field(((),), min_length=1)  # tried in turn
    hints: re.Pattern[str] | None = None  # finds other options in scripts and error messages
    warm: tuple[str, ...] = ()  # a command that fills the build cache
    builds: str = ""  # the folder beside each manifest that is the build cache
    environment: dict[str, str] = {}

    report: ReportFormat
    report_files: str = "report*"
    assertion: re.Pattern[str]  # in a failure's text, if it is a failed assertion

    seconds: float = Field(120, gt=0)
    memory_mb: int = Field(4096, gt=0)
    processes: int = Field(512, gt=0)
    disk_mb: int = Field(2048, gt=0)

    def limits(self, *, first: bool = False) -> Limits:
        scale = _FIRST_BUILD if first else 1
        return Limits(
            seconds=self.seconds * scale,
            memory=self.memory_mb * MEGABYTE,
            scratch=2048 * MEGABYTE,
            processes=self.processes,
            output=16 * MEGABYTE,
            open_files=8192,
            disk=self.disk_mb * MEGABYTE * scale,
        )
